"""Applies steps to a module, with the standing checks after each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from goldtest.case.resolve import Action, resolve
from goldtest.case.values import Raised, as_mistake, explain, is_slip
from goldtest.failure import Block, Failed, Failure, Kind, mistake
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps, catalog

if TYPE_CHECKING:
    from goldtest.case.session import Session


@dataclass(frozen=True)
class Stage:
    """The module after one step. `schedule` is the Schedule that made it, if one did."""

    step: nodes.Step
    module: Any
    schedule: Any = None


class StepRaised(Failed):
    """A step raised. `text` is what RAISES is matched against."""

    def __init__(self, failure: Failure, step: nodes.Step, text: str) -> None:
        super().__init__(failure)
        self.step = step
        self.text = text


def apply(session: Session, steps: Sequence[nodes.Step], module: Any) -> Iterator[Stage]:
    """Raises Mistake before the first step runs if any of them is wrong."""
    case = session.case
    settings = session.settings
    with session.target(case.target) if case.target else nullcontext():
        actions = []
        for step in steps:
            session.doing(f"making the step {step.text}", step.span, step.text)
            actions.append(resolve(step, session.namespace))
    for step, action in zip(steps, actions, strict=True):
        if action.names and {*action.names} <= {*settings.disabled_pass}:
            session.notes.append(f"CONFIG disables the step {step.text}")
            stage = Stage(step, module)
        else:
            if skipped := catalog.below_level(action.run, settings.opt_level):
                left_out = [
                    n for n in skipped if n not in (*action.required, *settings.required_pass)
                ]
                note = f"at opt_level={settings.opt_level}, {step.text} skips {', '.join(left_out)}"
                session.notes += [note] * bool(left_out)
            stage = _run(session, step, action, module)
        yield stage
        module = stage.module


def _run(session: Session, step: nodes.Step, action: Action, module: Any) -> Stage:
    case = session.case
    session.doing(f"running {step.text}", step.span, step.text)
    before = None if "mutation" in case.allow else modules.fingerprint(module)
    # A step that may change its module must at least leave the earlier stages' tables alone.
    given = module if before is not None else modules.as_module(module)
    target = session.target(case.target) if case.target else nullcontext()
    try:
        with target, session.pass_context(action.required):
            result = action.run(given)
    except Raised as error:
        if is_slip(error, step.span):
            raise as_mistake(error, step.span, session.namespace) from error
        lead = f"{step.text} raised "
        failure = explain(Kind.STEP_RAISED, lead, error, step.span, session.namespace, step.text)
        raise StepRaised(failure, step, errors.describe_error(error)) from error
    schedule = result if action.schedules else None
    result = builtin_steps.scheduled_module(result) if action.schedules else result
    if not modules.is_ir(result):
        message = f"{step.text} returned {type(result).__name__}, not a module"
        hint = "a step returns the new module; for a function of a Schedule, write schedule(fn)"
        raise mistake(message, step.span, hint)
    result = modules.as_module(result, keep_symbol=True)
    session.doing(f"checking the output of {step.text}", step.span, step.text)
    if before is not None and modules.fingerprint(module) != before:
        message = f"{step.text} changed the module that it was given"
        hint = "a step must return a new module; if this is meant, add `# ALLOW: mutation`"
        raise Failed(Failure(Kind.MUTATION, message, step.span, hint=hint, step=step.text))
    if "ill_formed" not in case.allow:
        if reason := wellformed.ill_formed(result, "free_vars" in case.allow):
            message = f"the output of {step.text} is not well-formed: {reason}"
            hint = "if that is meant, add `# ALLOW: ill_formed` or `# ALLOW: free_vars`"
            blocks = (Block("the output", shown(result)),)
            raise Failed(Failure(Kind.ILL_FORMED, message, step.span, blocks, hint, step.text))
    return Stage(step, result, schedule)


def shown(module: Any) -> str:
    """A module for a person to read. TVM's printer may throw, and that must hide no verdict."""
    try:
        return modules.print_module(module)
    except Exception as error:
        return f"(TVM cannot print it: {errors.describe_error(error)})\n"
