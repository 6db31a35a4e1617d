"""Expands a file's cases into units and tests: PARAM rows by targets."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from goldtest.failure import Failure, Mistake, Span, mistake
from goldtest.plan import cases, features, params, rules
from goldtest.plan.model import Case, PlannedExecution, Subject, Test, Unit, target_of
from goldtest.suite import Suite
from goldtest.syntax import nodes, parser


def plan(source: nodes.Source, suite: Suite, shown: str, update: bool = False) -> list[Unit]:
    """Turns a file into its units. Mistakes become ERROR tests.

    `shown` is the file's path in ids. With `update`, a missing golden is no mistake.
    """
    try:
        file = parser.parse(source, suite.comment_words)
        _require_directives(file)
    except Mistake as error:
        return [faulty(source, suite, shown, error.failures)]
    merged, faults = cases.cases(file, update)
    planner = _Planner(source, suite, shown, update)
    units = [faulty(source, suite, shown, faults)] if faults else []
    return units + [unit for one in merged for unit in planner.units(one)]


def faulty(source: nodes.Source, suite: Suite, shown: str, faults: Sequence[Failure]) -> Unit:
    """The one test of a file that is wrong as a whole."""
    span = faults[0].span
    line = span.line if span and span.file == source.path else 1
    return Unit(source, suite, None, (Test(shown, shown, line, None, mistakes=tuple(faults)),))


def _require_directives(file: nodes.File) -> None:
    if file.header or any(section.directives for section in file.sections):
        return
    if faults := [failure for section in file.sections for failure in section.mistakes]:
        if file.layout == "single":  # They are the faults of its one case.
            return
        raise Mistake(*faults)
    hint = (
        "add `# RUN: ...` and a check; a helper module is skipped if its name starts with '_', "
        "if it lies in Inputs/, or if goldtest.toml excludes it"
    )
    raise mistake("the file has no directive", Span(file.source.path, 1), hint)


class _Planner:
    def __init__(self, source: nodes.Source, suite: Suite, shown: str, update: bool) -> None:
        self.source, self.suite, self.shown, self.update = source, suite, shown, update
        self.ids: set[str] = set()
        self.repeats: Counter[str] = Counter()

    def units(self, merged: cases.Merged) -> Iterator[Unit]:
        case = merged.case
        rows: list[dict[str, Any]] = []
        mistakes: list[Failure] = []
        try:
            rows = params.rows(case.param)
        except Mistake as error:
            mistakes += error.failures
        refs = [t for line in case.execs for t in line.targets] + [e.target for e in case.emits]
        names = {self._target(ref, row)[0] for ref in refs for row in rows}
        mistakes += rules.mistakes(merged, self.suite, names)
        has_ir_test = rules.ir_checks(case) or (mistakes and not case.evals)
        subjects: list[Subject] = [None] if has_ir_test else []
        for directive in rules.own_tests(case):
            subjects += _executions(directive) if isinstance(directive, nodes.Exec) else [directive]
        if proof := rules.implicit_proof(case, self.suite):
            subjects.append(proof)
        if mistakes and not (self.update and all(m.updatable for m in mistakes)):
            parts = (self._parts(row, subject) for row in rows or [{}] for subject in subjects)
            ids = tuple(_id(self.shown, case.name, each) for each in parts)
            test = self._test(case, [], mistakes=tuple(mistakes), stands_for=ids)
            yield Unit(self.source, self.suite, case, (test,))
            return
        for row in rows:
            tests = tuple(self._row_test(merged, row, subject) for subject in subjects)
            yield Unit(self.source, self.suite, case, tests, row)

    def _row_test(self, merged: cases.Merged, row: Mapping[str, Any], subject: Subject) -> Test:
        name, kind = None, None
        if ref := target_of(subject):
            name, kind = self._target(ref, row)
        fields = {"subject": subject, "target": name, "kind": kind, "row": params.label(row)}
        return self._test(
            merged.case, self._parts(row, subject), warnings=merged.warnings, **fields
        )

    def _parts(self, row: Mapping[str, Any], subject: Subject) -> list[str]:
        """The words between the brackets of a test's id."""
        parts = [params.label(row)]
        if isinstance(subject, nodes.Emit):
            parts.append(subject.prefix)
        elif isinstance(subject, nodes.Directive):
            parts.append(subject.name.lower())
        elif subject:
            via = subject.via if subject.directive.via else ""
            parts += [self._target(subject.target, row)[0], via, subject.vm or ""]
        return [part for part in parts if part]

    def _test(self, case: Case, parts: Sequence[str], **fields: Any) -> Test:
        plain = name = _id(self.shown, case.name, parts)
        while name in self.ids:
            self.repeats[plain] += 1
            number = str(self.repeats[plain] + 1)
            name = _id(self.shown, case.name, [*parts, number]) if parts else f"{plain}-{number}"
        self.ids.add(name)
        return Test(name, self.shown, case.span.line, case.name, **fields)

    def _target(self, ref: nodes.TargetRef, row: Mapping[str, Any]) -> tuple[str, str | None]:
        """The name that reports show, and the kind if the text gives it away."""
        spec: Any = ref.name if ref.quoted else row.get(ref.name, ref.name)
        name = spec if isinstance(spec, str) else ref.name
        if isinstance(spec, str) and spec in self.suite.targets:
            spec = self.suite.targets[spec].target
        if isinstance(spec, Mapping):
            spec = spec.get("kind")
        return name, spec if spec in features.KINDS else None


def _id(path: str, case: str, parts: Sequence[str]) -> str:
    return f"{path}::{case}[{'-'.join(parts)}]" if parts else f"{path}::{case}"


def _executions(line: nodes.Exec) -> list[PlannedExecution]:
    """One execution for each target, `via` and `vm` of the line."""
    vias = [word.text for word in line.via] or ["jit"]
    vms: list[str | None] = [word.text for word in line.vm]
    choices = itertools.product(line.targets, vias, vms or [None])
    return [PlannedExecution(line, target, via, vm) for target, via, vm in choices]
