"""Hooks that write down which models a test converts, and how it made those of PyTorch."""

from __future__ import annotations

import copy
import functools
import inspect
import re
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from goldtest.frontends import formats
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.import_hooks import AfterImport
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.recording.frames import caller_of, current_settings, is_library, own_frames
from goldtest.tvmapi.recording.hooks import Recorder
from goldtest.tvmapi.recording.trace import Application, Conversion, Origin, Recipe

_FRONT_END = re.compile(r"tvm\.relax\.frontend\.(?!nn\b)\w+\.")


def watch(recorder: Recorder) -> None:
    """From now on, records each call of a converter. No front end is imported for that."""

    def hook(module: ModuleType) -> None:
        for name, value in list(vars(module).items()):
            is_own = inspect.isfunction(value) and value.__module__ == module.__name__
            if is_own and name.startswith("from_"):
                setattr(module, name, _converter(recorder, value))

    sys.meta_path.insert(0, AfterImport(lambda name: bool(_FRONT_END.match(name)), hook))
    # TVM has imported torch if that is installed.
    if torch := sys.modules.get("torch"):
        torch.export.export = _exporter(recorder, torch.export.export)
        torch.nn.Module.__init__ = _layer_constructor(recorder, torch.nn.Module.__init__)


def _converter(recorder: Recorder, convert: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(convert)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with recorder.paused() as was_paused:  # The passes that it applies are its own affair.
            if was_paused:
                return convert(*args, **kwargs)
            (_, model), *options = (
                inspect.signature(convert).bind(*args, **kwargs).arguments.items()
            )
            defaults = inspect.signature(convert).parameters
            chosen = {name: value for name, value in options if value is not defaults[name].default}
            kept = copy.deepcopy(model) if formats.ONNX.holds(model) else model
            application = Application(
                convert,
                tvm.IRModule(),
                current_settings(),
                tvm.target.Target.current(allow_none=True),
                None,
                tuple(map(caller_of, own_frames())),
                [],
                conversion=Conversion(Recipe(convert, (), chosen), kept),
            )
            recorder.trace.applications.append(application)
            try:
                output = convert(*args, **kwargs)
            except Exception as error:
                application.error = error
                raise
            if modules.is_module(output):
                application.output = output.clone()
                recorder.trace.note_origin(output, Origin(application))
            return output

    return wrapper


def _exporter(recorder: Recorder, export: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(export)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        program = export(*args, **kwargs)
        given = inspect.signature(export).bind(*args, **kwargs).arguments
        recorder.trace.note_recipe(program, Recipe(export, (), dict(given)))
        return program

    return wrapper


def _layer_constructor(recorder: Recorder, initialise: Callable[..., None]) -> Callable[..., None]:
    """Every layer's constructor calls this one, which finds their arguments on the stack."""

    @functools.wraps(initialise)
    def wrapper(layer: Any, /, *args: Any, **kwargs: Any) -> None:
        initialise(layer, *args, **kwargs)
        recipe = Recipe(type(layer), args, kwargs)
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is layer:
            recipe, frame = _call_in(frame, type(layer)), frame.f_back
        if frame and not is_library(frame.f_code.co_filename):
            recorder.trace.note_recipe(layer, recipe)

    return wrapper


def _call_in(frame: FrameType, kind: type) -> Recipe:
    """The call of the constructor that a frame is running, less the arguments that are defaults."""
    names, rest, keywords, values = inspect.getargvalues(frame)
    defaults = {name: p.default for name, p in inspect.signature(kind).parameters.items()}
    named = {n: values[n] for n in names[1:] if values[n] is not defaults.get(n, kind)}
    return Recipe(
        kind, tuple(values.get(rest or "", ())), {**named, **values.get(keywords or "", {})}
    )
