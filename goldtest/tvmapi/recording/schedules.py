"""Hooks that write down what a test does with its Schedules."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

import tvm
from tvm import s_tir

from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import errors
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.recording.frames import caller_of, current_settings, is_library, own_frames
from goldtest.tvmapi.recording.trace import (
    Application,
    Origin,
    RoundTrip,
    ScheduleCall,
    ScheduleLog,
    Scheduling,
    TensorIntrinsic,
    Trace,
    handle,
)
from goldtest.tvmapi.types import Function, Module, Schedule
from goldtest.tvmapi.watching.schedules import is_primitive

_Function = Callable[..., Any]


def is_random_variable(value: Any) -> bool:
    """Whether a method's result stands for a block, a loop or a sampled number."""
    return isinstance(value, s_tir.schedule.SBlockRV | s_tir.schedule.LoopRV | tvm.ir.Var)


def _primitives(schedule: Schedule) -> tuple[str, ...]:
    """The primitives in a schedule's trace, which also has those that C++ applied."""
    kinds = (str(instruction.kind.name) for instruction in schedule.trace.insts)
    return tuple(kind for kind in kinds if not kind.startswith("Get"))


def deviation(function: _Function, application: Application) -> str | None:
    """How `schedule(function)` differs from what the test's Schedule did; None if it does not."""
    done = application.pass_
    schedule = builtin_steps.new_schedule(done.log.start.given.clone())
    raised = None
    try:
        function(schedule)
    except Exception as error:
        raised = error
    if type(raised) is not type(application.error):
        return f"raises {errors.describe_error(raised) if raised else 'nothing'}"
    if _primitives(schedule) != done.primitives:
        return "applies other primitives"
    is_random = done.log.seed is None and any(p.startswith("Sample") for p in done.primitives)
    if not is_random and not difference.equal(schedule.mod, done.module):
        return "gives another module"
    return None


class ScheduleWatcher:
    """Adds the tests' Schedules to a trace. `paused` is the recorder's.

    `primitives` counts the primitives that were called, also while the recorder was paused.
    """

    def __init__(self, trace: Trace, paused: Callable[[], AbstractContextManager[bool]]) -> None:
        self.primitives = 0
        self._trace = trace
        self._paused = paused

    def replacements(self) -> list[Replacement]:
        """The hooks."""
        kind = s_tir.Schedule
        found: list[Replacement] = [
            (kind, name, self._method(name, member))
            for name, member in vars(kind).items()
            if inspect.isfunction(member) and not name.startswith("_")
        ]
        found.append((kind, "__init__", self._constructor(kind.__init__)))
        found.append((kind, "mod", property(self._module(kind.mod.fget))))
        register = self._register(s_tir.TensorIntrin.register)
        found.append((s_tir.TensorIntrin, "register", staticmethod(register)))
        with suppress(ImportError, AttributeError):
            testing = importlib.import_module("tvm.s_tir.schedule.testing")
            verify = self._round_trip(testing.verify_trace_roundtrip)
            found.append((testing, "verify_trace_roundtrip", verify))
        return found

    def finished(self) -> list[Application]:
        """The test's schedules as they stand at its end, less those that applied nothing."""
        logs = [log for log in self._trace.schedules.values() if _primitives(log.schedule)]
        return [_snapshot(log, (sys.maxsize,) * len(log.frames)) for log in logs]

    def _constructor(self, initialise: _Function) -> _Function:
        @functools.wraps(initialise)
        def wrapper(schedule: Schedule, mod: Any, **options: Any) -> None:
            # A Schedule that a library makes is that library's doing, as in a dlight rule.
            by_test = not is_library(sys._getframe(1).f_code.co_filename)
            with self._paused() as was_paused:
                initialise(schedule, mod, **options)
                if by_test and not was_paused:
                    self._begin(schedule, mod, options.get("seed"))

        return wrapper

    def _begin(self, schedule: Schedule, mod: Any, seed: int | None) -> None:
        given = schedule.mod.clone()
        origin = self._trace.origin(mod)
        previous = None
        if origin and difference.equal(origin.application.output, given):
            previous = origin.application
        frames = tuple(own_frames())
        target = tvm.target.Target.current(allow_none=True)
        callers = tuple(map(caller_of, frames))
        start = Application(None, given, current_settings(), target, previous, callers, [])
        self._trace.schedules[handle(schedule)] = ScheduleLog(schedule, start, frames, seed)

    def _method(self, name: str, method: _Function) -> _Function:
        @functools.wraps(method)
        def wrapper(schedule: Schedule, /, *args: Any, **kwargs: Any) -> Any:
            if is_primitive(name):
                self.primitives += 1
            log = self._trace.schedules.get(handle(schedule))
            with self._paused() as was_paused:
                if was_paused or log is None:
                    return method(schedule, *args, **kwargs)
                lines = _lines(log)
                try:
                    result = method(schedule, *args, **kwargs)
                except Exception as error:
                    log.calls.append(ScheduleCall(name, args, kwargs, None, lines, failed=True))
                    failed = replace(_snapshot(log, lines), output=None, error=error)
                    self._trace.applications.append(failed)
                    raise
            if name == "copy":
                twin = replace(log, schedule=result, calls=list(log.calls), latest=None)
                self._trace.schedules[handle(result)] = twin
            else:
                log.calls.append(ScheduleCall(name, args, kwargs, result, lines, failed=False))
            return result

        return wrapper

    def _module(self, getter: _Function) -> _Function:
        def wrapper(schedule: Schedule) -> Module:
            module = getter(schedule)
            with self._paused() as was_paused:
                if not was_paused and (application := self._current(schedule)):
                    self._trace.note_origin(module, Origin(application))
            return module

        return wrapper

    def _current(self, schedule: Schedule) -> Application | None:
        """What a test's schedule has done so far; None if it has applied no primitive."""
        log = self._trace.schedules.get(handle(schedule))
        primitives = _primitives(schedule) if log else ()
        if log is None or not primitives:
            return None
        if log.latest is None or log.latest.pass_.primitives != primitives:
            log.latest = _snapshot(log, _lines(log))
            self._trace.applications.append(log.latest)
        return log.latest

    def _round_trip(self, verify: _Function) -> _Function:
        @functools.wraps(verify)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            with self._paused() as was_paused:
                result = verify(*args, **kwargs)
                if was_paused:
                    return result
                bound = inspect.signature(verify).bind(*args, **kwargs)
                bound.apply_defaults()
                formats = bound.arguments.get("text_format", "json")
                formats = (formats,) if isinstance(formats, str) else tuple(formats)
                application = self._current(bound.args[0])
                if application and (frame := next(own_frames(), None)):
                    trip = RoundTrip(application, formats, caller_of(frame).site)
                    self._trace.round_trips.append(trip)
            return result

        return wrapper

    def _register(self, register: _Function) -> _Function:
        @functools.wraps(register)
        def wrapper(name: str, desc: Function, impl: Function, override: bool = False) -> Any:
            result = register(name, desc, impl, override)
            frame = sys._getframe(1)
            library = frame.f_globals["__name__"] if is_library(frame.f_code.co_filename) else ""
            with self._paused() as was_paused:
                if library or not was_paused:
                    self._trace.intrinsics[name] = TensorIntrinsic(desc, impl, library)
            return result

        return wrapper


def _lines(log: ScheduleLog) -> tuple[int, ...]:
    running = list(own_frames())
    return tuple(frame.f_lineno if frame in running else 0 for frame in log.frames)


def _snapshot(log: ScheduleLog, lines: tuple[int, ...]) -> Application:
    module = log.schedule.mod.clone()
    python = ""
    with suppress(Exception):
        python = "".join(f"{line}\n" for line in log.schedule.trace.as_python())
    done = Scheduling(log, tuple(log.calls), _primitives(log.schedule), module, lines, python)
    return replace(log.start, pass_=done, output=module)
