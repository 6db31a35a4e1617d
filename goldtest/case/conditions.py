"""Judges REQUIRES, UNSUPPORTED and XFAIL for one test."""

from __future__ import annotations

import importlib.util
import operator
import os
import platform
import re
import sys
from collections.abc import Callable

from goldtest import executors, extensions, filecheck
from goldtest.case.values import as_mistake, evaluate
from goldtest.case.view import CaseView
from goldtest.failure import Mistake, Unsupported, mistake
from goldtest.plan import features
from goldtest.plan.model import PlannedExecution, Test
from goldtest.syntax import nodes
from goldtest.tvmapi import install
from goldtest.tvmapi.runtime import targets
from goldtest.xfail import Expectation

_RELATIONS: dict[str, Callable[[tuple[int, ...], tuple[int, ...]], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ALIASES = {"macos": "darwin", "amd64": "x86_64", "arm64": "aarch64"}


class Conditions:
    """Evaluates a case's conditions for one of its tests, on this machine."""

    def __init__(self, view: CaseView, test: Test) -> None:
        self.view = view
        self.test = test
        self.reasons: dict[str, str] = {}

    def refuse_unsupported(self) -> None:
        """Raises Unsupported if the test is not to run here."""
        for condition in self.view.case.conditions:
            wanted = condition.name == "REQUIRES"
            if condition.name != "XFAIL" and self.holds(condition.expression) != wanted:
                lacking = self._lacking(condition)
                why = self._text(condition.reason) or "; ".join(
                    filter(None, map(self.reasons.get, lacking))
                )
                reason = f"{condition.name}: {condition.text}" + (f" ({why})" if why else "")
                required = [name for name in lacking if name in self.view.options.require]
                raise Unsupported(reason, next(iter(required), ""))
        chosen = self.view.options.targets
        if chosen and self.test.target_ref and not any(map(self._is_target, chosen)):
            reason = f"the targets to run are {', '.join(chosen)}"
            raise Unsupported(reason, self.test.kind or "")

    def expectation(self) -> Expectation | None:
        """How the test is expected to fail, if it is."""
        for condition in self.view.case.conditions:
            if condition.name == "XFAIL" and self.holds(condition.expression):
                reason = self._text(condition.reason) or f"XFAIL: {condition.text}"
                pattern = self._text(condition.match) if condition.match else None
                variables = self.view.code.variables
                if pattern is not None:
                    filecheck.search(pattern, condition.span, "", variables)  # Is it well-formed?
                subject = self.test.subject
                if isinstance(subject, nodes.Prove) and subject.implicit:
                    # The XFAIL was written for the case's own tests, and may not touch its proof.
                    return Expectation(reason, None, condition.span, variables, may_pass=True)
                return Expectation(reason, pattern, condition.span, variables)
        return None

    def holds(self, expression: nodes.Feature | nodes.Logic) -> bool:
        if isinstance(expression, nodes.Feature):
            return self._has(expression)
        operands = (self.holds(operand) for operand in expression.operands)
        if expression.operator == "!":
            return not next(operands)
        return all(operands) if expression.operator == "&&" else any(operands)

    def _lacking(self, condition: nodes.Condition) -> list[str]:
        """The features that are missing and count against the test."""

        def wanted(expression: nodes.Feature | nodes.Logic, sign: bool) -> list[nodes.Feature]:
            if isinstance(expression, nodes.Feature):
                return [expression] if sign and not self._has(expression) else []
            if self.holds(expression) == sign:
                return []
            sign = sign != (expression.operator == "!")
            return [leaf for operand in expression.operands for leaf in wanted(operand, sign)]

        return [leaf.text for leaf in wanted(condition.expression, condition.name == "REQUIRES")]

    def _text(self, value: nodes.Value | None) -> str:
        if value is None:
            return ""
        # The case's code is run only if the value needs it: it may be what cannot run here.
        own = value.names <= self.view.unit.params.keys()
        text = (
            evaluate(value, dict(self.view.unit.params)) if own else self.view.code.evaluate(value)
        )
        if not isinstance(text, str):
            raise mistake(f"this must be a string, not {text!r}", value.span)
        return text

    def _has(self, feature: nodes.Feature) -> bool:
        name, value = feature.name, feature.value
        subject = self.test.subject
        if not feature.operator:
            return self._plain(feature)
        if name in features.VERSIONED:
            have = platform.python_version() if name == "python" else install.version(name)
            wanted = tuple(map(int, value.split(".")))
            release = re.match(r"\d+(\.\d+)*", have or "")
            parts = (*map(int, release[0].split(".")), 0, 0, 0) if release else None
            return parts is not None and _RELATIONS[feature.operator](parts[: len(wanted)], wanted)
        if name == "target":
            return self._is_target(value)
        if name in ("via", "vm"):
            running = isinstance(subject, PlannedExecution)
            return running and value == (getattr(subject, name) or "bytecode")
        if name == "env":
            return bool(os.environ.get(value))
        if name == "module":
            try:
                return importlib.util.find_spec(value) is not None
            except (ImportError, ValueError):
                return False
        if not install.has_global_function(value) and self.view.case.isolated:
            try:  # The file's own code may register it.
                _ = self.view.code.loaded
            except Mistake:
                if any(value in s.source and "register" in s.source for s in self.view.case.code):
                    raise
                return False  # The code may well fail for want of that function.
        return install.has_global_function(value)

    def _plain(self, feature: nodes.Feature) -> bool:
        name, suite = feature.name, self.view.unit.suite
        if name in extensions.features:
            try:
                return bool(extensions.features[name]())
            except BaseException as error:
                raise as_mistake(error, feature.span, {}) from error
        if name in suite.features:
            switch = suite.features[name]
            if isinstance(switch, str):
                self.reasons[name] = f"set {switch}=1 to run it"
                return os.environ.get(switch, "") not in ("", "0")
            return switch
        if name in features.CONSTANTS:
            return name != "false"
        if name == "prove":
            return isinstance(self.test.subject, nodes.Prove)
        if name == "exec":
            return isinstance(self.test.subject, PlannedExecution)
        if name in features.PLATFORMS:
            here = (sys.platform, platform.system().lower(), platform.machine().lower())
            return _ALIASES.get(name, name) in (_ALIASES.get(word, word) for word in here)
        kind = name
        if name in suite.targets:
            target = self.view.targets.resolve(nodes.TargetRef(name, False, (), feature.span))
            kind = "rpc" if suite.targets[name].key else targets.kind_of(target)
        self.reasons[name] = executors.unavailable(kind) or ""
        return not self.reasons[name]

    def _is_target(self, name: str) -> bool:
        ref = self.test.target_ref
        if ref is None:
            return False
        if name == self.test.target or self.test.kind is not None:
            return name in (self.test.target, self.test.kind)
        return self.view.targets.kind_of(ref) == name
