"""Works out what the targets that a case names stand for."""

from __future__ import annotations

from typing import Any

from goldtest import extensions
from goldtest.case.code import CaseCode
from goldtest.executors.names import INTERPRETER
from goldtest.failure import mistake, suggest
from goldtest.memo import Memo
from goldtest.plan.model import Unit
from goldtest.suite import WHY_RESERVED, NamedTarget
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.types import Target


class CaseTargets:
    """Methods raise Mistake for a target that does not exist."""

    def __init__(self, unit: Unit, code: CaseCode) -> None:
        self._unit = unit
        self._code = code
        self._memo = Memo()

    def resolve(self, ref: nodes.TargetRef) -> Target:
        """The tvm Target that `ref` names."""
        return self._memo.once(ref, lambda: self._make(ref))

    def for_build(self, ref: nodes.TargetRef) -> Target:
        """The target of an EXEC or EMIT. Raises Mistake for a processor that LLVM does not know."""
        target = self.resolve(ref)
        # A tag's attributes are TVM's own, and the file cannot fix them.
        if not target.tag and target.attrs.keys() & {"mcpu", "mattr"}:
            devices.refuse_unknown_hardware(target, ref.span)
        return target

    def is_interpreter(self, ref: nodes.TargetRef) -> bool:
        """Whether a target is `interp`, written or held by a name."""
        held = self._held(ref)
        return isinstance(held, str) and held == INTERPRETER

    def kind_of(self, ref: nodes.TargetRef) -> str:
        """The kind of the target that `ref` names, which may be `interp`."""
        return INTERPRETER if self.is_interpreter(ref) else targets.kind_of(self.resolve(ref))

    def table_of(self, ref: nodes.TargetRef) -> NamedTarget | None:
        """The target's table in goldtest.toml, also where a PARAM or a variable holds its name."""
        held = self._held(ref)
        return self._unit.suite.targets.get(held) if isinstance(held, str) else None

    def _held(self, ref: nodes.TargetRef) -> Any:
        """The value of the PARAM or the variable that `ref` names, or else its own text."""
        if ref.name == INTERPRETER and not ref.quoted and INTERPRETER in self._code.namespace:
            raise mistake(WHY_RESERVED, ref.span)
        if ref.quoted or ref.name == INTERPRETER:
            return ref.name
        if ref.name in self._unit.params:
            return self._unit.params[ref.name]
        known = [*self._unit.suite.targets, *extensions.targets, *targets.kinds()]
        if ref.name in known:
            return ref.name
        if ref.name.partition(".")[0] not in self._code.namespace:
            raise mistake(f"unknown target '{ref.name}'", ref.span, suggest(ref.name, known))
        return self._code.evaluate(nodes.Value(ref.name, ref.span))

    def _make(self, ref: nodes.TargetRef) -> Target:
        if self.is_interpreter(ref):
            message = "interp is goldtest's interpreter and no target of TVM's: only EXEC takes it"
            raise mistake(message, ref.span)
        spec, host = self._held(ref), None
        if isinstance(spec, str) and spec in extensions.targets:
            spec = extensions.targets[spec]
        elif table := self.table_of(ref):
            spec, host = table.target, table.host
        attributes = {a.key.text: self._code.evaluate(a.value) for a in ref.attributes if a.key}
        return targets.make(spec, attributes, host, ref.span)
