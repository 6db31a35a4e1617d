"""Takes what one test needs out of its file and its suite, as reproducers to try."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace

from goldtest.bug import Bug
from goldtest.failure import Kind
from goldtest.plan.model import PlannedExecution, Unit
from goldtest.plan.roles import INPUT_NAMES
from goldtest.reduce.answers import ModuleText
from goldtest.reduce.directive_line import DirectiveLine, WrittenArgument
from goldtest.reduce.helpers import HelperInliner
from goldtest.reduce.reproducer import Reproducer
from goldtest.syntax import nodes, parser
from goldtest.update.new_file.comments import defused

# A hang is taken to be one after this long, since every trial that still hangs takes that time.
HANG_SECONDS = 5
_MUST_NOT_CRASH = ("VERIFY: well_formed",)
_FOUND_BY_RUNNING = (Kind.NUMBERS, Kind.MEMORY, Kind.REFUTED, Kind.BUILD, Kind.EXECUTION)


class Extraction:
    """The parts of a unit's first test. `limit` is the time limit that a hang has broken."""

    def __init__(self, unit: Unit, bug: Bug, limit: float) -> None:
        assert unit.case is not None
        self._unit = unit
        self._case = unit.case
        self._bug = bug
        self._limit = limit
        folders = [os.path.dirname(os.path.realpath(unit.source.path)), *unit.suite.roots]
        self._inliner = HelperInliner(folders)
        self._code = self._collect_code()

    def reproducers(self, module: ModuleText | None) -> Iterator[Reproducer]:
        """Forms of the test for this input, the simplest first. With None, its code makes it."""
        steps = tuple(self._inliner.unprefixed(step.text) for step in self._case.steps)
        name = self._case.input_name
        code = [source for source, is_input in self._code if not (is_input and module)]
        if module is None and name not in INPUT_NAMES:
            code.append(f"before = {name}\n")
        for check in self._checks():
            directives = tuple(map(self._inliner.unprefixed, (*self._settings(), *check)))
            whole = Reproducer(module.source if module else "", steps, directives, tuple(code))
            whole = replace(whole, files=module.files if module else {})
            unneeded = whole.unneeded_code()
            yield replace(whole, code=tuple(s for at, s in enumerate(code) if at not in unneeded))
            # Code that nothing names may register something. TVMScript does not.
            scripts = {s.source for s in self._case.code if s.kind == "script"}
            with_effects = [
                s for at, s in enumerate(code) if at not in unneeded or s not in scripts
            ]
            if len(with_effects) > len(code) - len(unneeded):
                yield replace(whole, code=tuple(with_effects))

    def bug(self) -> Bug:
        """The bug that the reproducers must show."""
        step = self._bug.step
        return replace(self._bug, step=self._inliner.unprefixed(step)) if step else self._bug

    def _collect_code(self) -> list[tuple[str, bool]]:
        """Each statement but the golden's, and whether it defines the input."""
        case, inliner = self._case, self._inliner
        found = [
            (f"{name} = {_literal(value)}\n", False) for name, value in self._unit.params.items()
        ]
        by_steps = [step.name.text.rpartition(".")[0] for step in case.steps]
        for module in (*self._unit.suite.preload, *filter(None, by_steps)):
            inlined = inliner.imported(module)
            if inlined is None and module in self._unit.suite.preload:
                inlined = [f"import {module}\n"]
            found += [(source, False) for source in inlined or ()]
        golden = case.golden.statements if case.golden else ()
        for statement in case.code:
            if statement not in golden:
                is_input = case.input_name in statement.binds
                found += [(s, is_input) for s in inliner.expanded([defused(statement.source)])]
        found.sort(key=lambda each: not each[0].startswith(("import ", "from ")))
        found.sort(key=lambda each: not each[0].startswith("from __future__"))
        unique = [each for at, each in enumerate(found) if not _is_repeated_import(found, at)]
        return [(inliner.unprefixed(source), is_input) for source, is_input in unique]

    def _settings(self) -> list[str]:
        case = self._case
        lines = []
        if case.config:
            lines.append(f"CONFIG: {', '.join(map(_argument, case.config))}")
        if case.target:
            lines.append(f"TARGET: {self._target(case.target)}")
        if case.allow:
            lines.append(f"ALLOW: {', '.join(sorted(case.allow))}")
        if self._bug.kind is Kind.TIMEOUT:
            lines.append(f"TIMEOUT: {min(self._limit, HANG_SECONDS):g}")
        return lines

    def _checks(self) -> Iterator[tuple[str, ...]]:
        """The directives that may show the failure: with no written reference first."""
        case, subject = self._case, self._unit.tests[0].subject
        if self._bug.step and self._bug.kind not in _FOUND_BY_RUNNING:
            yield _MUST_NOT_CRASH
        if isinstance(subject, PlannedExecution):
            line = self._execution(subject)
            inputs = [self._written(each) for each in case.inputs]
            plain = [replace(each, results=[]).text for each in inputs if each.arguments]
            yield (line, *plain)
            reference = [self._written(case.ref)] if case.ref and not case.has_snapshot else []
            if reference or any(each.results for each in inputs):
                yield (line, *(each.text for each in (*inputs, *reference)))
        elif isinstance(subject, nodes.Emit):
            emit = self._with_target(self._written(subject), subject.target)
            emit.put("prefix", "CODE")
            yield (emit.text, "CODE: {{.}}")
        elif isinstance(subject, nodes.Prove) and subject.implicit:
            yield ("PROVE:",)
        elif subject is not None:
            yield (self._written(subject).text,)
        elif case.verify:
            yield from ((f"VERIFY: {word.text}",) for word in case.verify)

    def _execution(self, execution: PlannedExecution) -> str:
        line = self._with_target(self._written(execution.directive), execution.target)
        line.put("via", execution.via if execution.directive.via else None)
        line.put("vm", execution.vm)
        return line.text

    def _with_target(self, line: DirectiveLine, target: nodes.TargetRef) -> DirectiveLine:
        options = [each for each in line.arguments if each.key]
        line.arguments = [WrittenArgument(None, self._target(target)), *options]
        return line

    def _target(self, ref: nodes.TargetRef) -> str:
        """A target in words that need no PARAM and no goldtest.toml."""
        spec: object = ref.name if ref.quoted else self._unit.params.get(ref.name, ref.name)
        if isinstance(spec, str) and spec in self._unit.suite.targets:
            spec = self._unit.suite.targets[spec].target
        attributes = {a.key.text: a.value.text for a in ref.attributes if a.key}
        if isinstance(spec, Mapping) and "kind" in spec:
            own = {key: _literal(value) for key, value in spec.items() if key != "kind"}
            spec, attributes = spec["kind"], {**own, **attributes}
        if not isinstance(spec, str):
            spec = ref.name
        elif not spec.replace(".", "_").isidentifier():
            spec = _literal(spec)
        listed = ", ".join(f"{key}={value}" for key, value in attributes.items())
        return f"{spec}({listed})" if listed else spec

    def _written(self, directive: nodes.Directive) -> DirectiveLine:
        return DirectiveLine.parse(parser.written(self._unit.source, directive))


def _argument(argument: nodes.Argument) -> str:
    return f"{argument.key.text}={argument.value.text}" if argument.key else argument.value.text


def _literal(value: object) -> str:
    return json.dumps(value) if isinstance(value, str) and value.isascii() else repr(value)


def _is_repeated_import(code: list[tuple[str, bool]], position: int) -> bool:
    return code[position][0].startswith(("import ", "from ")) and code[position] in code[:position]
