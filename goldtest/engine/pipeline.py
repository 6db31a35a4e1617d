"""Applies steps to a module, and checks that each leaves it well-formed and unchanged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from goldtest.engine.monitor import PLAIN, CodeRaised, Monitor, catching
from goldtest.failure import Block, Failed, Failure, Kind, Span, Verdict, mistake
from goldtest.frontends.base import FrontEndModel
from goldtest.frontends.formats import ModelFormat
from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps, catalog, context, inner
from goldtest.tvmapi.types import Module, ModuleOrFunction, Schedule, Target


@dataclass(frozen=True)
class Action:
    """A step that is ready to run. `text` and `span` name it in messages.

    `run` takes a module. It returns a module or a function, or a Schedule if it `schedules`.
    `names` are TVM's names for the pass. `required` names the passes that it is made of, and
    `prerequisites` those that it asks a Sequential to run first. One of TVM's converters
    `converts` a kind of model, and a function of the user's may take a model too.
    """

    text: str
    span: Span
    run: Callable[[Module], ModuleOrFunction | Schedule]
    schedules: bool = False
    names: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    converts: ModelFormat | None = None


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

    `passes` are TVM's names for the passes that the step is made of. `inner` has a stage for each
    pass that changed the module inside it, as in a Sequential.
    """

    step: str
    module: Module
    schedule: Schedule | None = None
    passes: tuple[str, ...] = ()
    inner: tuple[Stage, ...] = ()


@dataclass(frozen=True)
class Applied:
    """The stages of the steps that worked. `stop` is the verdict of the next step, if it failed.

    `unfinished` is then what the passes inside that step had made, if any had.
    """

    stages: tuple[Stage, ...]
    notes: tuple[str, ...] = ()
    stop: Verdict | None = None
    unfinished: Stage | None = None

    def all_stages(self) -> tuple[Stage, ...]:
        """The stages, if every step worked. Raises `stop` otherwise."""
        if self.stop is not None:
            raise self.stop
        return self.stages


def apply_steps(
    actions: Sequence[Action], module: Module, environment: Environment, monitor: Monitor = PLAIN
) -> Applied:
    """Applies the steps in turn, until one fails. The first may be given a model."""
    stages: list[Stage] = []
    notes: list[str] = []
    for action in actions:
        _require_fit(action, module)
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
        tree = _pass_tree(action, module, monitor)
        try:
            stages.append(_apply(action, module, environment, monitor, tree))
        except Verdict as verdict:
            made = _inner_stages(tree, None)
            unfinished = Stage(action.text, made[-1].module, inner=made) if made else None
            if isinstance(verdict, CodeRaised) and tree and tree.running:
                _add_cause(verdict, f"inside {action.text}, it was {tree.running} that raised")
            return Applied(tuple(stages), tuple(notes), verdict, unfinished)
        module = stages[-1].module
    return Applied(tuple(stages), tuple(notes))


def _require_fit(action: Action, given: Module | FrontEndModel) -> None:
    """Raises Mistake if a step is known to take something else than it would be given."""
    if not isinstance(given, FrontEndModel):
        if action.converts:
            message = f"{action.text} takes {action.converts.noun}, and is given a module"
            raise mistake(message, action.span, "a converter is the first step of a model")
    elif action.names or action.schedules or action.converts not in (None, given.format):
        message = f"{action.text} cannot take {given.format.noun}"
        raise mistake(message, action.span, f"start RUN with {given.format.converter}")


def _skipped_passes(action: Action, settings: context.Settings) -> list[str]:
    """The passes inside a Sequential that TVM leaves out at the context's opt_level."""
    required = {*action.required, *settings.required_pass}
    below_level = catalog.below_level(action.run, settings.opt_level)
    return [name for name in below_level if name not in required]


def _pass_tree(action: Action, module: Module, monitor: Monitor) -> inner.PassTree | None:
    """What follows the passes inside a step. None for a step that is not looked into."""
    own_name = catalog.own_name(action.run) if catalog.is_pass(action.run) else ""
    if isinstance(module, FrontEndModel):
        return None
    if action.schedules or action.required or any(map(inner.is_leaf, action.names)):
        return None

    def announce(name: str) -> None:
        where = f", in {name}" if name else ""
        monitor.doing(f"running {action.text}{where}", action.span, action.text)

    return inner.PassTree(module, own_name, announce)


def _inner_stages(tree: inner.PassTree | None, output: Module | None) -> tuple[Stage, ...]:
    return tuple(Stage(name, module) for name, module in tree.changes(output)) if tree else ()


def _add_cause(verdict: Verdict, text: str) -> None:
    cause = Block("cause", text, "cause")
    verdict.failures = tuple(replace(f, blocks=(*f.blocks, cause)) for f in verdict.failures)


def _apply(
    action: Action,
    module: Module,
    environment: Environment,
    monitor: Monitor,
    tree: inner.PassTree | None,
) -> Stage:
    """Runs one step. Raises a Verdict."""
    step, span = action.text, action.span
    monitor.doing(f"running {step}", span, step)
    if isinstance(module, FrontEndModel):
        given, fingerprint = module.value, None
    elif environment.allow_mutation:
        # The step must at least leave the earlier stages' tables of functions alone.
        given, fingerprint = modules.as_module(module), None
    else:
        given, fingerprint = module, modules.fingerprint(module)
    settings = environment.context
    if tree is not None:
        settings = replace(settings, instruments=[*settings.instruments, tree.instrument()])
    with (
        catching(monitor, Kind.STEP_RAISED, f"{step} raised ", span, step),
        environment.target or nullcontext(),
        context.pass_context(settings, action.required),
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
        failure = Failure(Kind.MUTATION, message, span, hint=hint, step=step, allowance="mutation")
        raise Failed(failure)
    passes = _inner_stages(tree, output)
    if not environment.allow_ill_formed:
        if reason := wellformed.ill_formed(output, environment.allow_free_vars):
            message = f"the output of {step} is not well-formed: {reason}"
            hint = "if that is meant, add `# ALLOW: ill_formed` or `# ALLOW: free_vars`"
            blocks = (*_ill_formed_pass(passes, environment), Block("the output", shown(output)))
            failure = Failure(Kind.ILL_FORMED, message, span, blocks, hint, step, error=reason)
            raise Failed(replace(failure, allowance="ill_formed"))
    return Stage(step, output, schedule, (*action.names, *catalog.inner_names(action.run)), passes)


def _ill_formed_pass(passes: Sequence[Stage], environment: Environment) -> tuple[Block, ...]:
    """Names the inner pass from which on the module stays ill-formed."""
    first = None
    for stage in reversed(passes):
        if not wellformed.ill_formed(stage.module, environment.allow_free_vars):
            break
        first = stage
    if first is None:
        return ()
    return (Block("cause", f"inside it, that starts with {first.step}", "cause"),)


def shown(module: Module) -> str:
    """Prints a module for a person. TVM's printer may throw, and that must hide no verdict."""
    try:
        return modules.print_module(module)
    except Exception as error:
        return f"(TVM cannot print it: {errors.describe_error(error)})\n"
