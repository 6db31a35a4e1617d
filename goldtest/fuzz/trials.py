"""Draws the module and the steps of each trial from its number, and runs it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from goldtest.fuzz import pipelines
from goldtest.fuzz.examiner import Diagnosis, Examiner, StepRefused, Workbench
from goldtest.fuzz.model import Finding, FuzzSettings, SeedCase, TrialEnd, TrialSteps
from goldtest.fuzz.programs import elementwise, kernels, loops, operators, variation
from goldtest.judge.baseline import Baseline, CannotJudge
from goldtest.judge.verdict import ALL_SETS
from goldtest.reduce.causes import Effect
from goldtest.tvmapi.fuzzing import gpu_schedules, graphs, primitives
from goldtest.tvmapi.host import host, host_script
from goldtest.tvmapi.ir import modules, wellformed
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing import render
from goldtest.tvmapi.runtime import targets
from goldtest.tvmapi.types import Module

# Consecutive trials share their module, which takes as long to make as a trial does to run.
TRIALS_PER_MODULE = 6
_ATTEMPTS_PER_PRIMITIVE = 4
# Of a module's trials, this one schedules it for a GPU.
_GPU_TURN = TRIALS_PER_MODULE - 1
# A build costs as much as ten other trials on the CPU, and as a hundred for a GPU.
_SHARE_BUILT = 0.1
_SHARE_ELEMENTWISE = 0.15


@dataclass(frozen=True)
class Specimen:
    """The module of some trials. `seed` is the suite's case that it is a variation of.

    One that has a `build` is only built, for that kind of target.
    """

    module: Module
    seed: SeedCase | None = None
    build: str = ""

    @cached_property
    def is_relax(self) -> bool:
        return modules.has_relax(self.module)

    @property
    def has_threads(self) -> bool:
        return self.seed is not None and "Idx." in self.seed.source

    @cached_property
    def can_schedule(self) -> bool:
        return not (self.has_threads or host.lowering) and primitives.can_schedule(self.module)

    def lowering(self, random: Random | None = None) -> pipelines.Lowering:
        if self.is_relax:
            return pipelines.relax_lowering(random)
        return pipelines.tir_lowering(self.has_threads, random)


def parsed(source: str) -> Module:
    """Raises CannotJudge unless the TVMScript is a well-formed module."""
    try:
        with parse.python_module("<fuzz>", source) as namespace:
            module = modules.as_module(render.parse_printed(source, namespace))
    except Exception as error:
        raise CannotJudge(str(error)) from None
    if reason := wellformed.ill_formed(module):
        raise CannotJudge(reason)
    return module


def _builds(settings: FuzzSettings) -> bool:
    """Whether trials run the code generators. Host code needs LLVM."""
    return not settings.aim and targets.has_llvm()


def draw_specimen(settings: FuzzSettings, trial: int) -> Specimen:
    """A variation of a seed, or a new program in a language that a seed has. Raises CannotJudge."""
    random = Random(f"module {settings.seed} {trial // TRIALS_PER_MODULE}")
    seed = random.choice(settings.seeds)
    if _builds(settings) and random.random() < _SHARE_ELEMENTWISE:
        kind = random.choice(random.choice((pipelines.CPU_BUILDS, pipelines.GPU_BUILDS)))
        source = elementwise.random_elementwise(random, kind in pipelines.GPU_BUILDS)
        return Specimen(parsed(source), build=kind)
    if random.random() < (0.6 if settings.aim else 0.3):
        return Specimen(parsed(variation.varied(seed.source, random)), seed)
    if seed.is_relax and random.random() < 0.5:
        return Specimen(graphs.random_graph(random, operators.random_call))
    if all(other.is_relax for other in settings.seeds):
        return Specimen(graphs.random_graph(random, operators.random_call))
    has_blocks = random.random() < 0.65 and not host.lowering
    write = kernels.random_kernel if has_blocks else loops.random_loops
    return Specimen(parsed(host_script().respelt(write(random))))


class TrialSeries:
    """Runs trials in this process, which any of them may end."""

    def __init__(self, settings: FuzzSettings, bench: Workbench) -> None:
        self._settings = settings
        self._bench = bench
        self._group = -1
        self._prepared: tuple[Specimen, Baseline] | None = None

    def run(self, trial: int) -> TrialEnd | Finding | None:
        """None where the trial would only repeat an earlier one of its module."""
        turn = trial % TRIALS_PER_MODULE
        if self._group != trial // TRIALS_PER_MODULE:
            self._group = trial // TRIALS_PER_MODULE
            self._prepared = self._prepare(trial)
        if self._prepared is None:
            return TrialEnd.UNUSABLE if turn == 0 else None
        specimen, baseline = self._prepared
        random = Random(f"steps {self._settings.seed} {trial}")
        try:
            if self._settings.aim:
                recipe, made = self._aimed_recipe(specimen, turn, random)
            else:
                recipe, made = self._recipe(specimen, turn, random)
            if not (recipe.steps or recipe.build):
                return None
            if host.lowering and recipe.lowering:
                # The passes of another TVM's lowering read the current target.
                recipe = replace(recipe, target="cuda")
            # Only a trial on the module as it is gets all the added sets. The others share them.
            added = ALL_SETS[turn::TRIALS_PER_MODULE] if made or turn else ALL_SETS
            examiner = Examiner(baseline, self._bench, added)
            diagnosis = examiner.examine(replace(recipe, build=""), made) if recipe.steps else None
            if diagnosis is None and recipe.build:
                diagnosis = examiner.examine_build(replace(recipe, lowering=(), config=()))
        except StepRefused:
            return TrialEnd.REFUSED
        except CannotJudge:
            return TrialEnd.UNUSABLE
        if diagnosis is None:
            return TrialEnd.PASSED
        if diagnosis.cause.effect is Effect.MUTATION:
            self._group = -1
        if self._is_meant(specimen, diagnosis):
            return TrialEnd.UNUSABLE
        return Finding(trial, diagnosis.cause, diagnosis.recipe, diagnosis.message)

    def _prepare(self, trial: int) -> tuple[Specimen, Baseline] | None:
        try:
            specimen = draw_specimen(self._settings, trial)
            return specimen, Baseline(specimen.module)
        except CannotJudge:
            return None

    def _recipe(
        self, specimen: Specimen, turn: int, random: Random
    ) -> tuple[TrialSteps, list[Module]]:
        """The steps of a trial, and the outputs of those that had to run to be drawn."""
        seed = specimen.seed
        if specimen.build:
            return TrialSteps(build="" if turn else specimen.build), []
        if turn == _GPU_TURN and (specimen.can_schedule or specimen.is_relax):
            return self._gpu_recipe(specimen, random)
        if turn == 0 and seed is not None and seed.steps:
            return TrialSteps(seed.steps, (), seed.config, seed.target), []
        chosen: list[str] = []
        made: list[Module] = []
        if specimen.can_schedule:
            chosen, made = self._schedule(specimen.module, random)
            if not chosen:
                raise StepRefused
        elif turn > (1 if specimen.is_relax or seed else 2):
            return TrialSteps(), []
        elif specimen.is_relax:
            chosen = pipelines.graph_passes(random)
            if turn == 0:
                return TrialSteps(tuple(chosen)), []
            chosen = chosen[:2]
        lowering = specimen.lowering(random)
        build = self._build(specimen.has_threads, random)
        return TrialSteps(tuple(chosen), lowering.steps, lowering.config, build=build), made

    def _build(self, has_threads: bool, random: Random) -> str:
        """The kind of target to build for, which is mostly none."""
        kind = random.choice(pipelines.GPU_BUILDS if has_threads else pipelines.CPU_BUILDS)
        return kind if _builds(self._settings) and random.random() < _SHARE_BUILT else ""

    def _gpu_recipe(self, specimen: Specimen, random: Random) -> tuple[TrialSteps, list[Module]]:
        """Steps that bind threads, and the outputs of those that had to run to be drawn."""
        build = self._build(True, random)
        if specimen.is_relax:
            chosen = (pipelines.LEGALIZE, gpu_schedules.automatic(random))
            return TrialSteps(chosen, target=build or "cuda", build=build), []
        steps: list[str] = []
        made: list[Module] = []
        if random.random() < 0.6:
            for step in gpu_schedules.by_hand(specimen.module, random):
                if not self._tried(step, specimen.module, steps, made) and "bind(sch.get" in step:
                    raise StepRefused
        lowering = pipelines.tir_lowering(True, random)
        if steps:
            return TrialSteps(tuple(steps), lowering.steps, lowering.config, build=build), made
        chosen_step = (gpu_schedules.automatic(random),)
        return TrialSteps(chosen_step, lowering.steps, lowering.config, build or "cuda", build), []

    def _tried(self, step: str, first: Module, steps: list[str], made: list[Module]) -> bool:
        """Appends a primitive to `steps` and its output to `made`, if TVM accepts it."""
        recipe = TrialSteps((*steps, step))
        try:
            made.append(self._bench.apply(recipe, len(steps), made[-1] if made else first))
        except Exception:
            return False
        steps.append(step)
        return True

    def _aimed_recipe(
        self, specimen: Specimen, turn: int, random: Random
    ) -> tuple[TrialSteps, list[Module]]:
        """The user's steps, on the module as it is or after a schedule."""
        aim = self._settings.aim
        chosen: list[str] = []
        made: list[Module] = []
        if turn > 0:
            if not specimen.can_schedule:
                return TrialSteps(), []
            chosen, made = self._schedule(specimen.module, random)
            if not chosen:
                raise StepRefused
        if earlier := pipelines.passes_before(aim[0], specimen.lowering()):
            return TrialSteps(tuple(chosen), earlier + aim), made
        # A block whose regions are untrue computes the right values until it is lowered.
        lowering = specimen.lowering().steps if specimen.can_schedule else ()
        return TrialSteps((*chosen, *aim), lowering), made

    def _schedule(self, module: Module, random: Random) -> tuple[list[str], list[Module]]:
        """Primitives that TVM accepts, with their outputs."""
        steps: list[str] = []
        made: list[Module] = []
        for _ in range(random.choice((1, 2, 2, 3, 3, 4, 5))):
            source = primitives.PrimitiveSource(made[-1] if made else module)
            for _ in range(_ATTEMPTS_PER_PRIMITIVE):
                step = source.draw(random)
                if step is not None and self._tried(step, module, steps, made):
                    break
        return steps, made

    def _is_meant(self, specimen: Specimen, diagnosis: Diagnosis) -> bool:
        """Whether a case's own steps do the same to its own input, which its test accepts."""
        seed, recipe = specimen.seed, diagnosis.recipe
        if seed is None or self._settings.aim or recipe.lowering or recipe.build:
            return False
        if recipe.steps[-1] not in seed.steps or primitives.is_primitive(recipe.steps[-1]):
            return False
        try:
            examiner = Examiner(Baseline(parsed(seed.source)), self._bench)
            return examiner.examine(replace(recipe, chosen=seed.steps)) is not None
        except (StepRefused, CannotJudge):
            return True
