"""Hooks that write down which passes a test makes and applies, and what it compares.

They change no result. They are in place within `with Recorder().hooks`, which must be entered
before the tests are imported, since tests bind TVM's functions by `from ... import`.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CellType
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, tirx
from tvm.relax import dpl
from tvm.runtime.script_printer import Scriptable
from tvm.script.parser.core import entry

from goldtest.tvmapi import warmup
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.patches import Patches, Replacement
from goldtest.tvmapi.recording.frames import caller_of, current_settings, is_library, own_frames
from goldtest.tvmapi.recording.schedules import ScheduleWatcher
from goldtest.tvmapi.recording.trace import (
    Application,
    Comparison,
    Definition,
    Origin,
    Recipe,
    Side,
    Trace,
    handle,
)
from goldtest.tvmapi.types import Module, Node, Pass

_Function = Callable[..., Any]


class Recorder:
    """Fills `trace` while its `hooks` are in place.

    `preloaded` names the modules that a golden file's worker has without importing them.

    `calls` counts the passes that were applied, also while the recorder was paused.
    """

    def __init__(self) -> None:
        catalog.catalog()  # It must hold the factories themselves, not their wrappers.
        warmup.warm_up()
        self.preloaded = frozenset(sys.modules)
        self.trace = Trace()
        self.calls = 0
        self.schedules = ScheduleWatcher(self.trace, self.paused)
        self.hooks = Patches(self._replacements)
        self._paused = False

    @contextmanager
    def paused(self) -> Iterator[bool]:
        """Records nothing within the block, and says whether that was so already."""
        was, self._paused = self._paused, True
        try:
            yield was
        finally:
            self._paused = was

    def _replacements(self) -> list[Replacement]:
        after = self._after
        # This imports a module that binds a comparison, so it comes first.
        for_schedules = self.schedules.replacements()
        loaded = {n: m for n, m in sys.modules.items() if n.partition(".")[0] == "tvm"}
        wrappers = {
            entry.parse: after(entry.parse, self._parsed),
            tvm.ir.save_json: after(tvm.ir.save_json, self._serialised),
            tvm.ir.assert_structural_equal: after(tvm.ir.assert_structural_equal, self._asserted),
        }
        for module in loaded.values():
            wrappers.update({f: self._factory(f) for f in vars(module).values() if _is_factory(f)})
        found: list[Replacement] = [
            (module, name, wrappers[value])
            for module in dict.fromkeys(loaded.values())
            for name, value in vars(module).items()
            if inspect.isfunction(value) and value in wrappers
        ]
        for base in (tvm.transform.Pass, dpl.DFPattern, relax.transform.FusionPattern):
            built = (c for c in _class_and_subclasses(base) if "__init__" in vars(c))
            found += [(c, "__init__", self._constructor(c.__init__)) for c in built]
        found.append((tvm.transform.Pass, "__call__", self._apply(tvm.transform.Pass.__call__)))
        from_func = after(tirx.IndexMap.from_func, self._mapped)
        found.append((tirx.IndexMap, "from_func", staticmethod(from_func)))
        observers: list[tuple[Any, str, _Function]] = [
            (tvm.IRModule, "__getitem__", self._selected),
            (tvm.ir.BaseFunc, "with_attr", self._attributed),
            (tvm.ir.BaseFunc, "without_attr", self._attributed),
            (Scriptable, "script", self._printed),
            (tvm_ffi, "structural_equal", self._queried),
            # What pickle and `copy` go through.
            (tvm_ffi.core, "_OBJECT_TO_JSON_GRAPH_STR", self._serialised),
        ]
        for owner, name, observer in observers:
            if vars(owner).get(name):
                found.append((owner, name, after(vars(owner)[name], observer)))
        return [*found, *for_schedules]

    def _after(self, function: _Function, observe: _Function) -> _Function:
        """`function`, which then tells `observe` its result and its arguments."""

        @functools.wraps(function, updated=())
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if not self._paused:
                with self.paused():
                    observe(result, *args, **kwargs)
            return result

        return wrapper

    def _factory(self, factory: _Function, decorates: Recipe | None = None) -> _Function:
        """Wraps a pass factory, so that each pass is recorded with its arguments."""

        @functools.wraps(factory)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            recipe = Recipe(factory, _copied(args), _copied(kwargs))
            made = factory(*args, **kwargs)
            if decorates:
                recipe = Recipe(decorates.factory, (*args, *decorates.args), decorates.kwargs)
            if catalog.is_pass(made) or catalog.is_pass_class(made):
                self.trace.note_recipe(made, recipe)
            if catalog.is_pass_class(made):
                made.__init__ = self._constructor(made.__init__)
            # As in `module_pass(opt_level=0)`, which has yet to be given its function.
            waits = factory.__name__.endswith("_pass") and inspect.isfunction(made)
            return self._factory(made, recipe) if waits else made

        return wrapper

    def _constructor(self, initialise: _Function) -> _Function:
        """Wraps an `__init__`, so that each instance is recorded with its arguments."""

        def note(_: None, made: Any, /, *args: Any, **kwargs: Any) -> None:
            self.trace.note_recipe(made, Recipe(type(made), _copied(args), _copied(kwargs)))

        return self._after(initialise, note)

    def _apply(self, call: _Function) -> _Function:
        """Wraps `Pass.__call__`, so that each application is recorded."""

        @functools.wraps(call)
        def wrapper(pass_: Pass, mod: Module) -> Any:
            self.calls += 1
            if self._paused or not modules.is_module(mod):
                return call(pass_, mod)
            with self.paused():  # The passes that this one applies are its own affair.
                origin = self.trace.origin(mod)
                target = tvm.target.Target.current(allow_none=True)
                previous = origin.application if origin else None
                callers = () if previous else tuple(map(caller_of, own_frames()))
                cells = list(self._cells(pass_, {}))
                application = Application(
                    pass_, mod.clone(), current_settings(), target, previous, callers, cells
                )
                self.trace.applications.append(application)
                try:
                    output = call(pass_, mod)
                except Exception as error:
                    application.error = error
                    raise
                application.output = output.clone()
                self.trace.note_origin(output, Origin(application))
            return output

        return wrapper

    def _cells(self, value: Any, seen: dict[int, Any]) -> Iterator[tuple[CellType, Any]]:
        """The enclosed variables of the test's own functions that went into a value."""
        if inspect.ismodule(value) or (key := handle(value)) in seen:
            return
        seen[key] = value
        parts: list[Any] = []
        if recipe := self.trace.recipe(value):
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
        if frame and modules.is_ir(value) and hasattr(program, "__name__"):
            kept = value.clone() if modules.is_module(value) else value
            self.trace.note_definition(Definition(kept, program.__name__, caller_of(frame)))

    def _mapped(self, index_map: Node, /, *args: Any, **kwargs: Any) -> None:
        self.trace.note_recipe(index_map, Recipe(tirx.IndexMap.from_func, args, kwargs))

    def _selected(self, function: Any, mod: Module, key: Any) -> None:
        origin = self.trace.noted_origin(mod)
        name = str(getattr(key, "name_hint", key))
        output = origin.application.output if origin else None
        if origin and output is not None and name in modules.function_names(output):
            if output[name].same_as(function):
                self.trace.note_origin(function, Origin(origin.application, name))

    def _attributed(self, result: Any, function: Any, *args: Any, **_: Any) -> None:
        keys = list(args[0]) if args and isinstance(args[0], dict) else list(args[:1])
        if keys == ["global_symbol"] and (origin := self.trace.origin(function)):
            self.trace.note_origin(result, Origin(origin.application, origin.function, True))

    def _printed(self, text: str, value: Any, *_: Any, **__: Any) -> None:
        if _called_by_test():
            self._serialised(text, value)

    def _serialised(self, text: str, value: Any, *_: Any, **__: Any) -> None:
        if origin := self.trace.origin(value):
            origin.application.serialised = True

    def _asserted(self, _: None, lhs: Node, rhs: Node, map_free_vars: bool = False) -> None:
        self._compared((lhs, rhs), map_free_vars, asserts=True)

    def _queried(
        self, equal: bool, lhs: Node, rhs: Node, map_free_vars: bool = False, *_: Any, **__: Any
    ) -> None:
        if equal and _called_by_test():
            self._compared((lhs, rhs), map_free_vars, asserts=False)

    def _compared(self, values: tuple[Node, Node], free_vars: bool, asserts: bool) -> None:
        if callers := tuple(map(caller_of, own_frames())):
            left, right = (
                Side(v.clone() if modules.is_module(v) else v, self.trace.origin(v)) for v in values
            )
            comparison = Comparison((left, right), bool(free_vars), callers, asserts)
            self.trace.comparisons.append(comparison)


def _copied(value: Any) -> Any:
    """Copies nested containers, whose items some factories convert in place."""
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


def _class_and_subclasses(base: Any) -> list[Any]:
    members = (member for child in base.__subclasses__() for member in _class_and_subclasses(child))
    return list(dict.fromkeys([base, *members]))
