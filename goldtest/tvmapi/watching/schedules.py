"""Records each schedule primitive that changes a module, also inside a pass such as dlight's."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import ModuleType
from typing import Any

from goldtest.tvmapi.types import Module, Node, Schedule
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.journal import Journal, program_place
from goldtest.tvmapi.watching.records import PRIMITIVE, RecordedCall, ScheduleRecipe

_MOST_SCHEDULES = 256
_MOST_OUTPUTS = 16
_NO_PRIMITIVES = ("get", "can_", "show", "copy", "seed", "fork_seed", "work_on", "remove_rv")


def is_primitive(method: str) -> bool:
    """Whether a Schedule's method of this name transforms or samples."""
    return not method.startswith(_NO_PRIMITIVES)


class _Nesting(threading.local):
    is_in_primitive = False


class PrimitiveWatcher:
    """Hooks into the module of a TVM that defines Schedule."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._nesting = _Nesting()
        # Each recent schedule's first module, by its first instruction, which its copies share.
        self._starts: dict[Node, str] = {}
        # Each recent schedule's last recorded module, by the schedule's address.
        self._outputs: dict[int, Module] = {}

    def watch(self, module: ModuleType) -> None:
        for name, member in list(vars(module.Schedule).items()):
            if inspect.isfunction(member) and not name.startswith("_") and is_primitive(name):
                setattr(module.Schedule, name, self._primitive(name, member))

    def _primitive(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def wrapper(schedule: Schedule, /, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if self._nesting.is_in_primitive:
                return method(schedule, *args, **kwargs)
            before = schedule.mod.clone()
            self._nesting.is_in_primitive = True
            try:
                result = method(schedule, *args, **kwargs)
            finally:
                self._nesting.is_in_primitive = False
            self._record(name, schedule, before)
            return result

        return wrapper

    def _record(self, name: str, schedule: Schedule, before: Module) -> None:
        after = schedule.mod.clone()
        if not saving.is_changed(before, after):
            return
        # A primitive that only renames is not recorded, and must leave no gap between the others.
        last = self._outputs.pop(schedule.__chandle__(), None)
        if last is not None and not saving.is_changed(last, before):
            before = last
        _remember(self._outputs, schedule.__chandle__(), after, _MOST_OUTPUTS)
        call = RecordedCall(PRIMITIVE + name, program_place(), names=(name,))
        call = self._journal.with_modules(call, before, after)
        with suppress(Exception):  # Not every schedule has a trace, nor can every trace be printed.
            call = replace(call, recipe=self._recipe(schedule, call.before))
        self._journal.write(call)

    def _recipe(self, schedule: Schedule, before: str) -> ScheduleRecipe:
        trace = schedule.trace
        first = trace.insts[0]
        start = self._starts.pop(first, before)
        _remember(self._starts, first, start, _MOST_SCHEDULES)
        return ScheduleRecipe(start, tuple(map(str, trace.as_python())))


def _remember(recent: dict[Any, Any], key: object, value: object, most: int) -> None:
    """Adds an entry, and drops the oldest if there are too many."""
    recent[key] = value
    if len(recent) > most:
        recent.pop(next(iter(recent)), None)
