"""CHECK lines, and the lines of an EMIT's prefix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest import filecheck
from goldtest.case.view import CaseView
from goldtest.failure import Failed, Failure, Kind, Mistake, mistake
from goldtest.plan import rules
from goldtest.syntax.source import first_odd_character
from goldtest.tvmapi.ir import errors, modules


def check(view: CaseView) -> list[Failure]:
    """Matches the CHECK lines against the printed output."""
    return match(view, "CHECK", printed_output(view))


def printed_output(view: CaseView) -> str:
    output = view.steps.output
    view.monitor.doing("printing the output", view.case.span)
    try:
        return modules.print_module(output)
    except Exception as error:
        message = f"TVM cannot print the output: {errors.describe_error(error)}"
        raise Failed(Failure(Kind.PRINT, message, view.case.span)) from error


def match(
    view: CaseView,
    prefix: str,
    text: str,
    full_lines: bool = False,
    lines: Sequence[filecheck.CheckLine] = (),
) -> list[Failure]:
    """Matches `lines`, or else the case's with this prefix, under its FILECHECK options."""
    case = view.case
    forbidden: list[str] = []
    if case.filecheck and (written := case.filecheck.implicit_not):
        value = view.code.evaluate(written)
        forbidden = [value] if isinstance(value, str) else value
        strings = isinstance(forbidden, list | tuple) and all(isinstance(p, str) for p in forbidden)
        if not strings or not forbidden:
            raise mistake('implicit_not takes patterns, as in ["T.Cast"]', written.span)
        if odd := first_odd_character("".join(forbidden)):
            raise mistake(f"{odd} stands in a pattern", written.span, "retype it in plain ASCII")
    lines = lines or rules.check_lines(case, prefix)
    options_line = case.filecheck.span if case.filecheck else case.span
    view.monitor.doing(f"matching the {prefix} lines", lines[0].span if lines else options_line)
    options = rules.check_options(case, forbidden)
    if full_lines:
        options = replace(options, match_full_lines=True, strict_whitespace=False)

    def placed(failures: Sequence[Failure]) -> list[Failure]:
        return [f if f.span else replace(f, span=options_line) for f in failures]

    try:
        return placed(filecheck.match(lines, text, options, view.code.variables))
    except Mistake as wrong:
        raise Mistake(*placed(wrong.failures)) from wrong
