"""Writes down what a test did with a Schedule, as the function that `schedule(fn)` runs."""

from __future__ import annotations

import contextlib
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from goldtest.importer import excerpts, modules, statements
from goldtest.importer.model import Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.recording import schedules, to_python
from goldtest.tvmapi.recording.trace import Application, Caller, ScheduleCall, Scheduling, handle
from goldtest.tvmapi.watching.schedules import is_primitive
from goldtest.update.new_file.draft import Piece

# These give no random variable and change nothing.
_INSPECTIONS = ("get", "get_sref", "show", "can_decompose_padding")


def step(scope: Scope, application: Application) -> str:
    """The step that repeats a schedule, whose function is added to the scope.

    That has the test's own statements if they do the same, and else the recorded calls.
    Raises Unwritable.
    """
    done = application.pass_
    scope.has_schedule = True
    _add_intrinsics(scope, done)
    for caller, parameter, body in _own_statements(scope, application):
        with contextlib.suppress(Unwritable), scope.attempt():
            piece = _function(scope, done, parameter, body)
            if "self" in excerpts.free_names(piece.source):
                raise Unwritable("it would bring the whole test class along")
            scope.provide(piece.source, caller.scope, caller.site, piece.name)
            return _checked(scope, piece, application)
    if done.python and not any(is_primitive(call.method) for call in done.calls):
        # TVM applied the primitives, as `Trace.apply_to_schedule` does.
        return _checked(scope, _function(scope, done, "sch", done.python), application)
    body = _CallWriter(scope).body(application) or "pass\n"
    return _checked(scope, _function(scope, done, "sch", body), application)


def has_rival(application: Application, is_named: bool) -> bool:
    """Whether an earlier primitive could raise what is expected of a schedule's last call.

    If the expected error `is_named` after its primitive, only the same one could.
    """
    if not application.is_schedule:
        return False
    *earlier, last = application.pass_.calls
    methods = {call.method for call in earlier if not call.failed}
    return last.method in methods if is_named else any(map(is_primitive, methods))


def dropped_calls(chain: Sequence[Application]) -> list[str]:
    """Notes on the calls that raised before a result was read, which the case does not make."""
    read = [each for each in chain if each.is_schedule and each.error is None]
    failed = {call.method for each in read for call in each.pass_.calls if call.failed}
    return [f"not carried over: that a failed {name} changes nothing" for name in sorted(failed)]


def _function(scope: Scope, done: Scheduling, parameter: str, body: str) -> Piece:
    if done.log.seed is not None:
        body = f"{parameter}.seed({done.log.seed})\n{body}"
    name = scope.fresh("primitives")
    return Piece(name, f"def {name}({parameter}):\n" + textwrap.indent(body, "    "))


def _checked(scope: Scope, piece: Piece, application: Application) -> str:
    function = modules.evaluate(scope, piece)
    passes = scope.recorder.calls
    if deviation := schedules.deviation(function, application):
        raise Unwritable(f"with all of TVM's checks on, repeating the calls {deviation}")
    if scope.recorder.calls != passes:
        raise Unwritable("the schedule's statements also run passes")
    scope.add(piece, function)
    return f"schedule({piece.name})"


def _own_statements(scope: Scope, application: Application) -> Iterator[tuple[Caller, str, str]]:
    """Each function that was running when the Schedule was made, its name there, and a body."""
    done, trace = application.pass_, scope.recorder.trace
    compared = {caller.site for each in trace.comparisons for caller in each.callers}
    compared.update(trip.site for trip in trace.round_trips)
    calls = [call for call in _effective(application) if call.method not in _INSPECTIONS]
    for depth, caller in enumerate(application.callers):
        file, start = caller.site
        acting = [c.lines[depth] for c in calls if is_primitive(c.method) or c.failed]
        passage = statements.Passage(
            file=file,
            start=start,
            end=max([done.lines[depth], *acting]),
            acting=frozenset(acting),
            compared=frozenset(line for own, line in compared if own == file),
            raises=application.error is not None,
        )
        for parameter, body in statements.bodies(passage):
            yield caller, parameter, body


def _effective(application: Application) -> list[ScheduleCall]:
    """The calls that worked, and the one whose error is expected."""
    calls = application.pass_.calls
    kept = [call for call in calls if not call.failed]
    return kept if application.error is None else [*kept, calls[-1]]


def _add_intrinsics(scope: Scope, done: Scheduling) -> None:
    """Registers the tensor intrinsics that the calls name, or imports the modules that do."""
    for call in done.calls:
        if call.method != "tensorize":
            continue
        for name in (*call.args, *call.kwargs.values()):
            found = scope.recorder.trace.intrinsics.get(name) if isinstance(name, str) else None
            if found is None or any(piece.name == f"intrinsic {name}" for piece in scope.pieces):
                continue
            if found.library:
                piece = Piece(found.library, f"import {found.library}\n", "import")
            else:
                values = (name, found.description, found.implementation)
                arguments = ", ".join(map(scope.expression, values))
                source = f"tvm.s_tir.TensorIntrin.register({arguments}, override=True)\n"
                piece = Piece(f"intrinsic {name}", source)
            if piece not in scope.pieces:
                scope.pieces.append(piece)


class _CallWriter:
    """Writes recorded calls as statements, with a variable for each block, loop and sample."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._names: dict[int, str] = {}

    def body(self, application: Application) -> str:
        calls = [c for c in _effective(application) if c.failed or c.method not in _INSPECTIONS]
        return "".join(map(self._statement, calls))

    def _statement(self, call: ScheduleCall) -> str:
        arguments = [self._argument(value) for value in call.args]
        arguments += [f"{key}={self._argument(value)}" for key, value in call.kwargs.items()]
        text = f"sch.{call.method}({', '.join(arguments)})\n"
        result = to_python.plain(call.result)
        if schedules.is_random_variable(result):
            return f"{self._name(result)} = {text}"
        if isinstance(result, list | tuple) and result:
            names = ", ".join(map(self._name, result))
            return f"{names} = {text}" if len(result) > 1 else f"({names},) = {text}"
        return text

    def _name(self, value: Any) -> str:
        kind = {"SBlockRV": "block", "LoopRV": "loop"}.get(type(value).__name__, "sample")
        return self._names.setdefault(handle(value), f"{kind}{len(self._names)}")

    def _argument(self, value: Any) -> str:
        value = to_python.plain(value)
        if isinstance(value, list):
            return f"[{', '.join(map(self._argument, value))}]"
        if isinstance(value, tuple):
            items = ", ".join(map(self._argument, value))
            return f"({items},)" if len(value) == 1 else f"({items})"
        return self._names.get(handle(value)) or self._scope.expression(value)
