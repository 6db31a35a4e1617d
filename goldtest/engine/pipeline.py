"""Applies steps to a module, and checks that each leaves it well-formed and unchanged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from goldtest.engine.monitor import PLAIN, Monitor, catching
from goldtest.failure import Block, Failed, Failure, Kind, Span, Verdict, mistake
from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps, catalog, context
from goldtest.tvmapi.types import Module, ModuleOrFunction, Schedule, Target


@dataclass(frozen=True)
class Action:
    """A step that is ready to run. `text` and `span` name it in messages.

    `run` takes a module. It returns a module or a function, or a Schedule if it `schedules`.
    `names` are TVM's names for the pass. `required` names the passes that it is made of, and
    `prerequisites` those that it asks a Sequential to run first.
    """

    text: str
    span: Span
    run: Callable[[Module], ModuleOrFunction | Schedule]
    schedules: bool = False
    names: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()


@dataclass(frozen=True)
class Environment:
    """What steps run under: a PassContext, a current target, and the checks that are off."""

    context: context.Settings = field(default_factory=context.Settings)
    target: Target | None = None
    allow_mutation: bool = False
    allow_ill_formed: bool = False
    allow_free_vars: bool = False


@dataclass(frozen=True)
class Stage:
    """The module after the step `step`. `schedule` is the Schedule that made it, if one did.

    `passes` are TVM's names for the passes that the step is made of.
    """

    step: str
    module: Module
    schedule: Schedule | None = None
    passes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Applied:
    """The stages of the steps that worked. `stop` is the verdict of the next step, if it failed."""

    stages: tuple[Stage, ...]
    notes: tuple[str, ...] = ()
    stop: Verdict | None = None

    def all_stages(self) -> tuple[Stage, ...]:
        """The stages, if every step worked. Raises `stop` otherwise."""
        if self.stop is not None:
            raise self.stop
        return self.stages


def apply_steps(
    actions: Sequence[Action], module: Module, environment: Environment, monitor: Monitor = PLAIN
) -> Applied:
    """Applies the steps in turn, until one fails."""
    stages: list[Stage] = []
    notes: list[str] = []
    for action in actions:
        if action.names and set(action.names) <= set(environment.context.disabled_pass):
            notes.append(f"CONFIG disables the step {action.text}")
            stages.append(Stage(action.text, module))
            continue
        if skipped := _skipped_passes(action, environment.context):
            level = environment.context.opt_level
            notes.append(f"at opt_level={level}, {action.text} skips {', '.join(skipped)}")
        if action.prerequisites:
            notes.append(
                f"{action.text} ran without its required passes, which only a Sequential adds: "
                + ", ".join(action.prerequisites)
            )
        try:
            stages.append(_apply(action, module, environment, monitor))
        except Verdict as verdict:
            return Applied(tuple(stages), tuple(notes), verdict)
        module = stages[-1].module
    return Applied(tuple(stages), tuple(notes))


def _skipped_passes(action: Action, settings: context.Settings) -> list[str]:
    """The passes inside a Sequential that TVM leaves out at the context's opt_level."""
    required = {*action.required, *settings.required_pass}
    below_level = catalog.below_level(action.run, settings.opt_level)
    return [name for name in below_level if name not in required]


def _apply(action: Action, module: Module, environment: Environment, monitor: Monitor) -> Stage:
    """Runs one step. Raises a Verdict."""
    step, span = action.text, action.span
    monitor.doing(f"running {step}", span, step)
    if environment.allow_mutation:
        # The step must at least leave the earlier stages' tables of functions alone.
        given, fingerprint = modules.as_module(module), None
    else:
        given, fingerprint = module, modules.fingerprint(module)
    with (
        catching(monitor, Kind.STEP_RAISED, f"{step} raised ", span, step),
        environment.target or nullcontext(),
        context.pass_context(environment.context, action.required),
    ):
        result = action.run(given)
    schedule = None
    if action.schedules:
        schedule, result = result, builtin_steps.scheduled_module(result)
    if not modules.is_ir(result):
        message = f"{step} returned {type(result).__name__}, not a module"
        hint = "a step returns the new module; for a function of a Schedule, write schedule(fn)"
        raise mistake(message, span, hint)
    output = modules.as_module(result, keep_symbol=True)

    monitor.doing(f"checking the output of {step}", span, step)
    if fingerprint is not None and modules.fingerprint(module) != fingerprint:
        message = f"{step} changed the module that it was given"
        hint = "a step must return a new module; if this is meant, add `# ALLOW: mutation`"
        raise Failed(Failure(Kind.MUTATION, message, span, hint=hint, step=step))
    if not environment.allow_ill_formed:
        if reason := wellformed.ill_formed(output, environment.allow_free_vars):
            message = f"the output of {step} is not well-formed: {reason}"
            hint = "if that is meant, add `# ALLOW: ill_formed` or `# ALLOW: free_vars`"
            blocks = (Block("the output", shown(output)),)
            raise Failed(Failure(Kind.ILL_FORMED, message, span, blocks, hint, step, error=reason))
    return Stage(step, output, schedule, (*action.names, *catalog.inner_names(action.run)))


def shown(module: Module) -> str:
    """Prints a module for a person. TVM's printer may throw, and that must hide no verdict."""
    try:
        return modules.print_module(module)
    except Exception as error:
        return f"(TVM cannot print it: {errors.describe_error(error)})\n"
