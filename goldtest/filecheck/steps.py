"""Arranges check lines into steps, and finds the mistakes that need no input."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from filecheck.ops import Capture, Subst, UOp

from goldtest.failure import Failure, Kind, Mistake, Span, mistake, suggest
from goldtest.filecheck.check import IMPLICIT, CompiledCheck, compile_check
from goldtest.filecheck.lines import CheckLine, MatchOptions
from goldtest.filecheck.numeric import Number
from goldtest.filecheck.pattern import definitions, uses
from goldtest.filecheck.variables import Names, Values, assign, globals_of


class MatchStep(NamedTuple):
    """What must be found next, and what must not stand before it.

    `checks` is one ordered check, or a group of DAG checks, or empty for the end of the input.
    """

    forbidden: tuple[CompiledCheck, ...]
    checks: tuple[CompiledCheck, ...]

    @property
    def kind(self) -> str:
        return self.checks[0].line.kind if self.checks else "END"


def compile_steps(
    lines: Sequence[CheckLine], options: MatchOptions, names: Names
) -> tuple[list[MatchStep], list[Failure]]:
    """The steps and the mistakes. With any mistake, the steps are not fit to run."""
    mistakes: list[Failure] = []

    def compiled(line: CheckLine, anchored: bool) -> CompiledCheck:
        try:
            check = compile_check(line, options, names)
            _check_place(check, anchored, names)
        except Mistake as error:
            mistakes.extend(error.failures)
            return _stand_in(line)
        return check

    implicit = tuple(
        compiled(CheckLine(IMPLICIT, "NOT", pattern, Span("", 0)), False)
        for pattern in options.implicit_not
    )
    steps: list[MatchStep] = []
    forbidden = implicit
    anchored = False
    for line in lines:
        check = compiled(line, anchored)
        if line.kind == "NOT":
            forbidden += (check,)
        elif line.kind != "DAG":
            steps.append(MatchStep(forbidden, (check,)))
            forbidden, anchored = implicit, True
        elif steps and steps[-1].kind == "DAG" and not forbidden:
            steps[-1] = MatchStep(steps[-1].forbidden, (*steps[-1].checks, check))
        else:
            steps.append(MatchStep(forbidden, (check,)))
            forbidden = ()
    if forbidden:
        steps.append(MatchStep(forbidden, ()))
    return steps, mistakes


def _stand_in(line: CheckLine) -> CompiledCheck:
    """Defines what a malformed line meant to, so that later uses are not reported as well."""
    meant = re.findall(r"\[\[(#?)(?:%[^,]*,)? *([$\w]+) *:", line.pattern)
    return CompiledCheck(line, tuple(Capture(sign + name, "", str) for sign, name in meant))


def _check_place(check: CompiledCheck, anchored: bool, names: Names) -> None:
    line = check.line
    if line.kind in ("NEXT", "SAME", "EMPTY") and not anchored:
        message = f"{line.name}: there is no earlier {line.prefix}: line for it to follow"
        raise mistake(message, check.span)
    if line.kind == "LABEL" and not all(_fits_label(uop, names) for uop in check.uops):
        hint = "labels are found before the other checks run; use {{regex}} or a CHECK-SAME line"
        raise mistake(f"{line.name}: a label cannot define or use a variable", check.span, hint)


def _fits_label(uop: UOp, names: Names) -> bool:
    if isinstance(uop, Number) and uop.expression is not None:
        return bool(uop.uses) and all(names.is_constant(key[1:]) for key in uop.uses)
    if isinstance(uop, Subst):
        return names.is_constant(uop.variable)
    return not isinstance(uop, Capture)


def blocks(steps: Sequence[MatchStep]) -> Iterator[Sequence[MatchStep]]:
    """The steps up to and including each label, then the rest."""
    start = 0
    for end, step in enumerate(steps, 1):
        if step.kind == "LABEL" or end == len(steps):
            yield steps[start:end]
            start = end


def undefined_uses(
    steps: Sequence[MatchStep], options: MatchOptions, predefined: Values
) -> list[Failure]:
    """The uses of variables that can have no value yet, whatever the input."""
    known = dict(predefined)
    mistakes: list[Failure] = []
    for block in blocks(steps):
        # A NOT runs after the checks that bound it, so it sees their captures.
        for check in (check for step in block for check in step.checks + step.forbidden):
            mistakes += [
                _undefined(check, key, known) for key in uses(check.uops) if key not in known
            ]
            if check.line.kind != "NOT":
                for key in (key for uop in check.uops for key in definitions(uop)):
                    assign(known, key, "")
        if options.enable_var_scope:
            known = globals_of(known)
    return list(dict.fromkeys(mistakes))


def _undefined(check: CompiledCheck, key: str, known: Values) -> Failure:
    name = key.lstrip("#")
    if name in known:
        problem, hint = "is a string, not an integer", f"write [[{name}]]"
    elif f"#{name}" in known:
        problem, hint = "is numeric", f"write [[#{name}]]"
    else:
        problem = "is not defined"
        hint = suggest(name, {other.lstrip("#") for other in known})
        hint = (
            hint or f"define it first with [[{key}:...]]; for plain brackets use CHECK{{LITERAL}}:"
        )
    message = f"{check.line.name}: the variable '{name}' {problem}"
    return Failure(Kind.MISTAKE, message, check.span, hint=hint)
