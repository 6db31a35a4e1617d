"""Runs a recipe on a module, and traces a failure to the step that causes it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

from goldtest.bug import general_error
from goldtest.engine.pipeline import Stage
from goldtest.failure import Kind, Span
from goldtest.fuzz import pipelines
from goldtest.fuzz.model import TrialSteps
from goldtest.judge.baseline import Baseline, CannotJudge
from goldtest.judge.stages import first_wrong_stage
from goldtest.judge.verdict import ALL_SETS
from goldtest.reduce.causes import Cause, Effect, effect_of
from goldtest.semantics.model import tir, walk
from goldtest.tvmapi.fuzzing import graphs, primitives, refusals
from goldtest.tvmapi.ir import errors, modules, wellformed
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.passes import catalog, context
from goldtest.tvmapi.runtime import targets
from goldtest.tvmapi.types import Module, Target


class StepRefused(Exception):
    """A step declined its module, as it may."""


@dataclass(frozen=True)
class Diagnosis:
    """A cause, with the fewest steps that show it. The last of them is at fault."""

    cause: Cause
    recipe: TrialSteps
    message: str


@dataclass(frozen=True)
class _Breakdown:
    """The step at `position` of a recipe is the first that goes wrong."""

    position: int
    effect: Effect
    message: str


@dataclass(frozen=True)
class Workbench:
    """How steps are run.

    `resolve` makes a step's text callable. `before_step` hears of each step that is about to run,
    by its recipe and position, and of None when it has returned. `aim` holds the user's own steps.
    """

    resolve: Callable[[str], Callable[[Module], Module]]
    before_step: Callable[[TrialSteps, int | None], None]
    aim: tuple[str, ...] = ()

    def apply(self, recipe: TrialSteps, position: int, module: Module) -> Module:
        """Runs one step of a recipe. Raises what the step raises."""
        step = recipe.steps[position]
        self.before_step(recipe, position)
        try:
            return modules.as_module(self.resolve(step)(module), keep_symbol=True)
        finally:
            self.before_step(recipe, None)

    def output(self, recipe: TrialSteps, module: Module) -> Module:
        """Runs all the steps, unchecked."""
        with environment_of(recipe):
            for position in range(len(recipe.steps)):
                module = self.apply(recipe, position, module.clone())
        return module


@contextmanager
def environment_of(recipe: TrialSteps) -> Iterator[None]:
    """Makes the recipe's PassContext and target the current ones."""
    target = _target_of(recipe.target) if recipe.target else None
    with (
        target or nullcontext(),
        context.pass_context(context.Settings(config=dict(recipe.config))),
    ):
        yield


def _target_of(kind: str) -> Target:
    return targets.make(kind, {}, None, Span("<fuzz>", 1))


def _general_error(error: str) -> str:
    return re.split(r"(?<=\)) is false|: _(?! \w)", general_error(error))[0]


def _only_operation(module: Module) -> str:
    """The outermost operation of a module's one store, such as "T.floordiv". Else empty."""
    kernels = [
        each for each in to_model(module).functions.values() if isinstance(each, tir.PrimFunc)
    ]
    statements = [each for kernel in kernels for each in walk.statements(kernel.body)]
    values = [each.value for each in statements if isinstance(each, tir.Store)]
    if len(values) != 1:
        return ""
    if isinstance(values[0], tir.Binary):
        return f"T.{values[0].op}"
    return (
        f"T.{values[0].name if isinstance(values[0], tir.Intrinsic) else type(values[0]).__name__}"
    )


def culprit_in(recipe: TrialSteps) -> str:
    """The name of what a recipe does last."""
    return f"the build for {recipe.build}" if recipe.build else culprit_of(recipe.steps[-1])


def culprit_of(step: str) -> str:
    """The name of a step's pass, or of its last schedule primitive."""
    called = primitives.primitives_in(step)
    if called:
        return called[-1]
    name = step.partition("(")[0]
    full_names = catalog.matching(name)
    return full_names[0] if len(full_names) == 1 else name


class Examiner:
    """Judges recipes on one module, with the added input sets whose numbers are in `added`."""

    def __init__(self, baseline: Baseline, bench: Workbench, added: range = ALL_SETS) -> None:
        self._baseline = baseline
        self._added = added
        self._bench = bench

    def examine(self, recipe: TrialSteps, made: Sequence[Module] = ()) -> Diagnosis | None:
        """None if all is well. Raises StepRefused or CannotJudge if nothing could be judged.

        `made` are the outputs of the first steps, where those have run already.
        """
        breakdown = self._first_breakdown(recipe, made)
        if breakdown is None:
            return None
        recipe = self._without_needless_steps(cut(recipe, breakdown.position), breakdown.effect)
        cause = Cause(culprit_of(recipe.steps[-1]), breakdown.effect, self._context(recipe))
        if breakdown.effect is Effect.ERROR:
            cause = replace(cause, error=_general_error(breakdown.message))
        return Diagnosis(cause, recipe, breakdown.message)

    def examine_build(self, recipe: TrialSteps) -> Diagnosis | None:
        """Judges the build of an output that `examine` has found right. Raises CannotJudge."""
        output = self._bench.output(recipe, self._baseline.module)
        stages = [Stage(recipe.steps[-1], output)] if recipe.steps else []
        self._bench.before_step(recipe, len(recipe.steps))
        try:
            failure = self._baseline.failure(stages, self._added, _target_of(recipe.build))
        finally:
            self._bench.before_step(recipe, None)
        if failure is None:
            return None
        if failure.step:
            # The lowering had hidden what a step does wrong.
            return self.examine(replace(recipe, build=""))
        if failure.kind in (Kind.BUILD, Kind.EXECUTION):
            error = _general_error(failure.error)
            cause = Cause(culprit_in(recipe), Effect.INVALID_CODE, error=error)
        else:
            culprit = failure.in_build or culprit_in(recipe)
            cause = Cause(culprit, effect_of(failure) or Effect.WRONG, _only_operation(output))
        return Diagnosis(cause, recipe, failure.message)

    def _first_breakdown(
        self, recipe: TrialSteps, made: Sequence[Module] = ()
    ) -> _Breakdown | None:
        """Judges the output of the chosen steps, and then that of the lowering."""
        stages = list(made)
        chosen = len(recipe.chosen)
        with environment_of(recipe):
            # A wrong value outlasts the lowering, so the added input sets are needed only once.
            breakdown = self._judge(recipe, stages, chosen, quick=bool(recipe.lowering))
            if breakdown is not None or not recipe.lowering:
                return breakdown
            try:
                return self._judge(recipe, stages, len(recipe.steps))
            except (StepRefused, CannotJudge):
                if not chosen:
                    raise
                return self._judge(recipe, stages[:chosen], chosen)

    def _run(self, recipe: TrialSteps, stages: list[Module], end: int) -> _Breakdown | None:
        """Appends the output of each step before `end`, until one fails."""
        for position in range(len(stages), end):
            step = recipe.steps[position]
            given = (stages[-1] if stages else self._baseline.module).clone()
            is_watched = step in self._bench.aim
            fingerprint = modules.fingerprint(given) if is_watched else None
            try:
                output = self._bench.apply(recipe, position, given)
            except Exception as error:
                # A primitive that raises leaves the user with no wrong code, however it words it.
                is_schedule = bool(primitives.primitives_in(step)) and not is_watched
                if is_schedule or refusals.is_refusal(error, is_users_step=is_watched):
                    raise StepRefused from None
                return _Breakdown(position, Effect.ERROR, errors.describe_error(error))
            if is_watched and modules.fingerprint(given) != fingerprint:
                return _Breakdown(position, Effect.MUTATION, "the module that it was given changed")
            stages.append(output)
        return None

    def _judge(
        self, recipe: TrialSteps, stages: list[Module], end: int, quick: bool = False
    ) -> _Breakdown | None:
        """Runs the steps before `end`, and finds the first that goes wrong.

        What a step makes of faulty IR is not its own fault, so an earlier fault comes first.
        """
        breakdown = self._run(recipe, stages, end)
        # A step may occur twice, so each stage is named by its position.
        numbered = [Stage(str(position), module) for position, module in enumerate(stages)]
        if stages and wellformed.ill_formed(stages[-1]):
            wrong = first_wrong_stage(numbered, lambda each: not wellformed.ill_formed(each.module))
            position = int(wrong.stage.step)
            reason = wellformed.ill_formed(wrong.stage.module) or ""
            breakdown = _Breakdown(position, Effect.ILL_FORMED, reason)
            numbered = numbered[:position]
        added = range(0) if quick else self._added
        try:
            failure = self._baseline.failure(numbered, added) if numbered else None
        except CannotJudge:
            if breakdown is None:
                raise
            return breakdown
        if failure is None:
            return breakdown
        position = int(failure.step or numbered[-1].step)
        return _Breakdown(position, effect_of(failure) or Effect.WRONG, failure.message)

    def _fails_at_the_end(self, recipe: TrialSteps, effect: Effect | None = None) -> bool:
        try:
            breakdown = self._first_breakdown(recipe)
        except (StepRefused, CannotJudge):
            return False
        if breakdown is None or breakdown.position != len(recipe.steps) - 1:
            return False
        return effect in (None, breakdown.effect)

    def _without_needless_steps(self, recipe: TrialSteps, effect: Effect) -> TrialSteps:
        """Drops the chosen steps and the options that the failure does not need."""
        last = len(recipe.chosen) if recipe.lowering else len(recipe.chosen) - 1
        for position in reversed(range(last)):
            chosen = recipe.chosen[:position] + recipe.chosen[position + 1 :]
            is_optional = primitives.is_primitive(recipe.chosen[position]) or recipe.lowering
            if is_optional and self._fails_at_the_end(replace(recipe, chosen=chosen), effect):
                recipe = replace(recipe, chosen=chosen)
        if recipe.config and self._fails_at_the_end(replace(recipe, config=()), effect):
            return replace(recipe, config=())
        return recipe

    def _context(self, recipe: TrialSteps) -> str:
        """The operator that cannot be legalised, or the step that misled a pass of the lowering."""
        culprit = recipe.steps[-1]
        if culprit == pipelines.LEGALIZE:
            return self._faulty_operator(recipe)
        if not recipe.lowering:
            return ""
        needed = [culprit_of(step) for step in recipe.chosen if step in self._bench.aim]
        if not needed and culprit in pipelines.BLOCK_PASSES:
            names = [culprit_of(step) for step in recipe.chosen]
            needed = [name for name in names if name not in primitives.PLAIN_PRIMITIVES]
        return needed[-1] if needed else ""

    def _faulty_operator(self, recipe: TrialSteps) -> str:
        before = cut(recipe, len(recipe.steps) - 2)
        operators = graphs.operators_in(self._bench.output(before, self._baseline.module))
        for operator in operators:
            others = [other for other in operators if other != operator]
            alone = f"{pipelines.LEGALIZE}(skip_ops={others})"
            if self._fails_at_the_end(
                TrialSteps(before.steps, (alone,), recipe.config, recipe.target)
            ):
                return operator
        return ""


def cut(recipe: TrialSteps, position: int) -> TrialSteps:
    """The recipe up to and with the step at `position`."""
    if position >= len(recipe.steps):
        return recipe
    lowering = recipe.lowering[: max(0, position + 1 - len(recipe.chosen))]
    return replace(recipe, chosen=recipe.chosen[: position + 1], lowering=lowering, build="")
