"""Plans `goldtest opt`: a file's inputs with the steps to run on them, and none of its checks."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from goldtest.failure import Mistake, Span, UsageError, mistake, suggest
from goldtest.failure_text import shown_path
from goldtest.plan import cases, params
from goldtest.plan.model import Case, Test, Unit
from goldtest.suite import Suite, Suites
from goldtest.syntax import directives, nodes, parser, source
from goldtest.syntax.grammar import DirectiveText

_SHELL_LINE = re.compile(r"\s*RUN:.*(%[sStp]\b|\bgoldtest opt\b)")


def plan(written: str, bodies: Mapping[str, str]) -> list[Unit]:
    """One unit for each row of each case that `written` names: a file, an id or `-`.

    `bodies` are directives that override the file's. Raises UsageError and Mistake.
    """
    overrides = [_directive(name, body) for name, body in bodies.items()]
    path, _, name = (written, "", "") if os.path.lexists(written) else written.partition("::")
    if path == "-":
        text = source.decode(os.path.abspath("<stdin>"), sys.stdin.buffer.read())
    elif os.path.exists(path) and not os.path.isdir(path):
        text = source.read(os.path.abspath(path))
    else:
        raise UsageError(f"no such file: {path}")
    suite = Suites().of(Path(text.path).parent)
    merged, _ = cases.cases(parser.parse(_without_lit(text), suite.comment_words))
    chosen = [one for one in merged if not name or one.case.name == name.partition("[")[0]]
    if not chosen:
        hint = suggest(name, (one.case.name for one in merged))
        raise UsageError(f"{path} has no case '{name}'; {hint}".rstrip("; "))
    units = []
    for one in chosen:
        # Other steps may have a use for the definitions that the case's own leave unused.
        if one.mistakes and not (one.whole and one.case.input_name and "RUN" in bodies):
            raise Mistake(*one.mistakes)
        if not one.case.input_name:
            hint = "it is `Before` or `before`, or else the only TVMScript definition"
            raise mistake("there is no input", one.case.span, hint)
        units += _rows(text, suite, _overridden(one.case, overrides))
    return _named_row(units, name) if "[" in name else units


def steps_of(pipeline: str) -> tuple[nodes.Step, ...]:
    """Parses steps that are written as in RUN. Raises Mistake."""
    run = _directive("RUN", pipeline)
    assert isinstance(run, nodes.Run)
    return run.steps


def _directive(name: str, body: str) -> nodes.Directive:
    line = f"{name}: {body}".replace("\n", " ")
    return directives.directive(name, DirectiveText.at(line, Span("<command line>", 1, 1, 0, line)))


def _without_lit(text: nodes.Source) -> nodes.Source:
    """In a file that lit runs, the comments are lit's and FileCheck's. Only the splits count."""
    lines = text.text.split("\n")
    comments = list(source.comments(text, lines))
    if not any(_SHELL_LINE.match(comment.text) for comment in comments):
        return text
    for comment in comments:
        if comment.text.strip() != parser.SPLIT_MARKER:
            at = comment.span.line - 1
            lines[at] = lines[at].removesuffix(comment.text)
    return replace(text, text="\n".join(lines))


def _overridden(case: Case, overrides: Sequence[nodes.Directive]) -> Case:
    for given in overrides:
        if isinstance(given, nodes.Run):
            case = replace(case, steps=given.steps, raises=None)
        elif isinstance(given, nodes.CurrentTarget):
            case = replace(case, target=given.target)
        elif isinstance(given, nodes.Words):
            case = replace(case, allow=case.allow | {word.text for word in given.words})
        elif isinstance(given, nodes.Config):
            config = {a.key.text: a for a in (*case.config, *given.arguments) if a.key}
            case = replace(case, config=tuple(config.values()))
    return case


def _rows(text: nodes.Source, suite: Suite, case: Case) -> list[Unit]:
    shown = shown_path(text.path)
    units = []
    for row in params.rows(case.param):
        label = params.label(row)
        name = f"{shown}::{case.name}" + (f"[{label}]" if label else "")
        test = Test(name, shown, case.span.line, case.name, row=label)
        units.append(Unit(text, suite, case, (test,), row))
    return units


def _named_row(units: Sequence[Unit], name: str) -> list[Unit]:
    """A test's id has its target after its row, and the target makes no difference here."""
    inside = name.partition("[")[2].removesuffix("]") + "-"
    fitting = [u for u in units if not u.params or inside.startswith(f"{u.tests[0].row}-")]
    if not fitting:
        hint = suggest(name, (unit.tests[0].name for unit in units))
        raise UsageError(f"there is no row '{name}'; {hint}".rstrip("; "))
    return [max(fitting, key=lambda unit: len(unit.tests[0].row))]
