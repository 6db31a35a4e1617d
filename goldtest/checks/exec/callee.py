"""The function that an EXEC line calls, followed through the steps, and its input sets."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from goldtest.case.session import Session
from goldtest.executors.base import Job
from goldtest.failure import Span, mistake, suggest
from goldtest.numeric import inputs, snapshots
from goldtest.numeric.generators import BY_NAME
from goldtest.numeric.pairing import Changed, pair
from goldtest.numeric.signature import Signature
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures


@dataclass(frozen=True)
class Callee:
    """`names` is what the function is called in the output and in the input.

    `signature` is the one that INPUT and REF are written for: the input's, unless the steps made
    the function or changed what it takes. Then it is the output's, and `changed` says how.
    """

    session: Session
    names: tuple[str, ...]
    signature: Signature
    fixed: dict[str, Any]
    changed: str | None
    span: Span

    def job(self, module: Any, target: Any, span: Span) -> Job:
        """For the function as it is in the input or after some step. Raises Changed."""
        present = modules.function_names(module)
        name = next((name for name in self.names if name in present), None)
        if name is None:
            raise Changed(f"it has no function '{self.names[0]}'")
        own = _signature(self.session, module, name)
        renamed = zip(pair(self.signature, own).names, own.parameters.values(), strict=True)
        return Job(module, name, replace(own, parameters=dict(renamed)), target, span)

    @property
    def sets(self) -> list[inputs.InputSet]:
        return self.session.once(("input sets", self.names), self._draw)

    def _draw(self) -> list[inputs.InputSet]:
        session = self.session
        session.doing("making the inputs", self.span)
        generators = {name: made for name, made in BY_NAME.items() if name not in session.namespace}
        stored = session.case.ref is not None and session.case.ref.snapshot
        source = inputs.Source(
            self.signature,
            lambda value, names: session.evaluate(value, {**generators, **names}),
            self.span,
            snapshots.SEED if stored else session.options.seed,
            self.fixed,
            session.unit.params,
        )
        lines: tuple[nodes.Input | None, ...] = session.case.inputs or (None,)
        return [made for number, line in enumerate(lines) for made in source.sets(line, number)]


def find(session: Session, line: nodes.Exec) -> Callee:
    """Raises Mistake."""
    name = _name(session.output, line)
    after = _signature(session, session.output, name)
    old_name = name
    if name not in modules.function_names(session.input):
        candidates = signatures.entries(session.input)
        if (
            line.func
            or len(candidates) != 1
            or candidates[0] in modules.function_names(session.output)
        ):
            return Callee(session, (name,), after, {}, "", line.span)
        old_name = candidates[0]
    before = _signature(session, session.input, old_name)
    try:
        fixed = {**pair(before, after).fixed, **_specialized(session)}
    except Changed as change:
        return Callee(session, (name, old_name), after, {}, str(change), line.span)
    signature = replace(before, result=after.result, bounds={**before.bounds, **after.bounds})
    return Callee(session, (name, old_name), signature, fixed, None, line.span)


def _name(module: Any, line: nodes.Exec) -> str:
    if line.func is not None:
        present = modules.function_names(module)
        if line.func.text not in present:
            message = f"the output has no function '{line.func.text}'"
            raise mistake(message, line.func.span, suggest(line.func.text, present))
        return line.func.text
    candidates = signatures.entries(module)
    if len(candidates) != 1:
        hint = f"add func= with one of: {', '.join(candidates)}" if candidates else ""
        raise mistake("it is not clear which function to execute", line.span, hint)
    return candidates[0]


def _signature(session: Session, module: Any, name: str) -> Signature:
    if signatures.is_packed(module, name):
        for earlier in reversed([session.input, *(stage.module for stage in session.stages)]):
            if name in modules.function_names(earlier) and not signatures.is_packed(earlier, name):
                return signatures.read(earlier, name)
    return signatures.read(module, name)


def _specialized(session: Session) -> dict[str, Any]:
    """What `specialize` bound: the output no longer shows it, and the reference needs it."""
    if "specialize" in session.namespace:
        return {}
    steps = [step for step in session.case.steps if step.name.text == "specialize"]
    arguments = [argument for step in steps for argument in step.arguments or ()]
    return {a.key.text: session.evaluate(a.value) for a in arguments if a.key}
