"""Hooks that write down which passes a test makes and applies, and what it compares.

They change no result. They are in place within `with Watcher().hooks`, which must be entered
before the tests are imported, since tests bind TVM's functions by `from ... import`.
"""

from __future__ import annotations

import functools
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CellType, FrameType
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, tirx
from tvm.relax import dpl
from tvm.runtime.script_printer import Scriptable
from tvm.script.parser.core import entry

from goldtest.tvmapi import warmup
from goldtest.tvmapi.ir import modules as ir
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.patches import Patches, Replacement
from goldtest.tvmapi.recording.trace import (
    Application,
    Caller,
    Comparison,
    Definition,
    Ledger,
    Origin,
    Recipe,
    Side,
    handle,
)

_Function = Callable[..., Any]
_PACKAGES = tuple(
    os.path.join(folder, "")
    for folder in (
        os.path.dirname(tvm.__file__),
        os.path.dirname(tvm_ffi.__file__),
        os.path.dirname(os.path.dirname(__file__)),
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    )
)


def is_library(file: str) -> bool:
    """Whether a golden file can import this code, unlike a test's own."""
    return file.startswith((*_PACKAGES, "<frozen"))


def own_frames() -> Iterator[FrameType]:
    """The running code of the tests themselves, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not is_library(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


class Watcher:
    """`preloaded` names the modules that a golden file's worker has without importing them.

    `calls` counts the passes that were applied, also while the watcher was paused.
    """

    def __init__(self) -> None:
        catalog.catalog()  # It must hold the factories themselves, not their wrappers.
        warmup.warm_up()
        self.preloaded = frozenset(sys.modules)
        self.ledger = Ledger()
        self.calls = 0
        self.hooks = Patches(self._replacements)
        self._busy = False

    @contextmanager
    def paused(self) -> Iterator[None]:
        was, self._busy = self._busy, True
        try:
            yield
        finally:
            self._busy = was

    def _replacements(self) -> list[Replacement]:
        after = self._after
        modules = {n: m for n, m in sys.modules.items() if n.partition(".")[0] == "tvm"}
        wrappers = {
            entry.parse: after(entry.parse, self._parsed),
            tvm.ir.save_json: after(tvm.ir.save_json, self._serialised),
            tvm.ir.assert_structural_equal: after(tvm.ir.assert_structural_equal, self._asserted),
        }
        for module in modules.values():
            wrappers.update({f: self._factory(f) for f in vars(module).values() if _is_factory(f)})
        found: list[Replacement] = [
            (module, name, wrappers[value])
            for module in dict.fromkeys(modules.values())
            for name, value in vars(module).items()
            if inspect.isfunction(value) and value in wrappers
        ]
        for base in (tvm.transform.Pass, dpl.DFPattern, relax.transform.FusionPattern):
            built = (c for c in _family(base) if "__init__" in vars(c))
            found += [(c, "__init__", self._constructor(c.__init__)) for c in built]
        found.append((tvm.transform.Pass, "__call__", self._apply(tvm.transform.Pass.__call__)))
        from_func = after(tirx.IndexMap.from_func, self._mapped)
        found.append((tirx.IndexMap, "from_func", staticmethod(from_func)))
        observers: list[tuple[Any, str, _Function]] = [
            (tvm.IRModule, "__getitem__", self._selected),
            (tvm.ir.BaseFunc, "with_attr", self._attributed),
            (tvm.ir.BaseFunc, "without_attr", self._attributed),
            (Scriptable, "script", self._printed),
            (tvm_ffi, "structural_equal", self._asked),
            # What pickle and `copy` go through.
            (tvm_ffi.core, "_OBJECT_TO_JSON_GRAPH_STR", self._serialised),
        ]
        for owner, name, observer in observers:
            if vars(owner).get(name):
                found.append((owner, name, after(vars(owner)[name], observer)))
        return found

    def _after(self, function: _Function, observe: _Function) -> _Function:
        """`function`, which then tells `observe` its result and its arguments."""

        @functools.wraps(function, updated=())
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if not self._busy:
                with self.paused():
                    observe(result, *args, **kwargs)
            return result

        return wrapper

    def _factory(self, factory: _Function, decorates: Recipe | None = None) -> _Function:
        @functools.wraps(factory)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            recipe = Recipe(factory, _copied(args), _copied(kwargs))
            made = factory(*args, **kwargs)
            if decorates:
                recipe = Recipe(decorates.factory, (*args, *decorates.args), decorates.kwargs)
            if catalog.is_pass(made) or catalog.is_pass_class(made):
                self.ledger.note_recipe(made, recipe)
            if catalog.is_pass_class(made):
                made.__init__ = self._constructor(made.__init__)
            # As in `module_pass(opt_level=0)`, which has yet to be given its function.
            waits = factory.__name__.endswith("_pass") and inspect.isfunction(made)
            return self._factory(made, recipe) if waits else made

        return wrapper

    def _constructor(self, initialise: _Function) -> _Function:
        def note(_: None, made: Any, /, *args: Any, **kwargs: Any) -> None:
            self.ledger.note_recipe(made, Recipe(type(made), _copied(args), _copied(kwargs)))

        return self._after(initialise, note)

    def _apply(self, call: _Function) -> _Function:
        @functools.wraps(call)
        def wrapper(pass_: Any, mod: Any) -> Any:
            self.calls += 1
            if self._busy or not ir.is_module(mod):
                return call(pass_, mod)
            with self.paused():  # The passes that this one applies are its own affair.
                origin = self.ledger.origin(mod)
                target = tvm.target.Target.current(allow_none=True)
                previous = origin.application if origin else None
                callers = () if previous else tuple(map(_caller, own_frames()))
                cells = list(self._cells(pass_, {}))
                application = Application(
                    pass_, mod.clone(), _settings(), target, previous, callers, cells
                )
                self.ledger.applications.append(application)
                try:
                    output = call(pass_, mod)
                except Exception as error:
                    application.error = error
                    raise
                application.output = output.clone()
                self.ledger.note_origin(output, Origin(application))
            return output

        return wrapper

    def _cells(self, value: Any, seen: dict[int, Any]) -> Iterator[tuple[CellType, Any]]:
        """The enclosed variables of the test's own functions that went into a value."""
        if inspect.ismodule(value) or (key := handle(value)) in seen:
            return
        seen[key] = value
        parts: list[Any] = []
        if recipe := self.ledger.recipe(value):
            parts = [recipe.factory, recipe.args, recipe.kwargs]
        elif isinstance(value, list | tuple | dict):
            parts = list(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, functools.partial):
            parts = [value.func, value.args, value.keywords]
        elif inspect.isclass(value):
            parts = list(filter(inspect.isfunction, vars(value).values()))
        elif inspect.isfunction(value) and not is_library(value.__code__.co_filename):
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # The cell is still empty.
                    parts.append(cell.cell_contents)
                    yield cell, parts[-1]
        for part in parts:
            yield from self._cells(part, seen)

    def _parsed(self, value: Any, program: Any, *_: Any, **__: Any) -> None:
        frame = next(own_frames(), None)
        if frame and ir.is_ir(value) and hasattr(program, "__name__"):
            kept = value.clone() if ir.is_module(value) else value
            self.ledger.note_definition(Definition(kept, program.__name__, _caller(frame)))

    def _mapped(self, index_map: Any, /, *args: Any, **kwargs: Any) -> None:
        self.ledger.note_recipe(index_map, Recipe(tirx.IndexMap.from_func, args, kwargs))

    def _selected(self, function: Any, mod: Any, key: Any) -> None:
        origin = self.ledger.noted_origin(mod)
        name = str(getattr(key, "name_hint", key))
        output = origin.application.output if origin else None
        if origin and output is not None and name in ir.function_names(output):
            if output[name].same_as(function):
                self.ledger.note_origin(function, Origin(origin.application, name))

    def _attributed(self, result: Any, function: Any, *args: Any, **_: Any) -> None:
        keys = list(args[0]) if args and isinstance(args[0], dict) else list(args[:1])
        if keys == ["global_symbol"] and (origin := self.ledger.origin(function)):
            self.ledger.note_origin(result, Origin(origin.application, origin.function, True))

    def _printed(self, text: str, value: Any, *_: Any, **__: Any) -> None:
        if _called_by_test():
            self._serialised(text, value)

    def _serialised(self, text: str, value: Any, *_: Any, **__: Any) -> None:
        if origin := self.ledger.origin(value):
            origin.application.serialised = True

    def _asserted(self, _: None, lhs: Any, rhs: Any, map_free_vars: bool = False) -> None:
        self._compared((lhs, rhs), map_free_vars, asserts=True)

    def _asked(
        self, equal: bool, lhs: Any, rhs: Any, map_free_vars: bool = False, *_: Any, **__: Any
    ) -> None:
        if equal and _called_by_test():
            self._compared((lhs, rhs), map_free_vars, asserts=False)

    def _compared(self, values: tuple[Any, Any], free_vars: bool, asserts: bool) -> None:
        if callers := tuple(map(_caller, own_frames())):
            left, right = (
                Side(v.clone() if ir.is_module(v) else v, self.ledger.origin(v)) for v in values
            )
            comparison = Comparison((left, right), bool(free_vars), callers, asserts)
            self.ledger.comparisons.append(comparison)


def _caller(frame: FrameType) -> Caller:
    return Caller((frame.f_code.co_filename, frame.f_lineno), {**frame.f_globals, **frame.f_locals})


def _copied(value: Any) -> Any:
    """Some factories convert the items of their arguments in place."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return type(value)(map(_copied, value)) if type(value) in (list, tuple) else value


def _called_by_test() -> bool:
    """For an observer: whether the function that it observes was called by no library."""
    return not is_library(sys._getframe(3).f_code.co_filename)


def _is_factory(value: Any) -> bool:
    if not inspect.isfunction(value) or not value.__module__.startswith("tvm."):
        return False
    home = "transform" in value.__module__ or "pipeline" in value.__module__
    name = value.__name__
    return home and (name[0].isupper() or (name[0] != "_" and name.endswith(("_pass", "pipeline"))))


def _family(base: Any) -> list[Any]:
    members = (member for child in base.__subclasses__() for member in _family(child))
    return list(dict.fromkeys([base, *members]))


def _settings() -> Settings:
    current = tvm.transform.PassContext.current()
    return Settings(
        opt_level=int(current.opt_level),
        required_pass=tuple(map(str, current.required_pass)),
        disabled_pass=tuple(map(str, current.disabled_pass)),
        instruments=tuple(current.instruments),
        config={str(key): value for key, value in current.config.items()},
    )
