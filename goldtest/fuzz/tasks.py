"""What a worker does for the fuzzer once the seeds are known: it runs trials, and prints one."""

from __future__ import annotations

from goldtest.fuzz import batches, pipelines, step_texts
from goldtest.fuzz.examiner import cut
from goldtest.fuzz.model import Finding, FuzzSettings, Harvest
from goldtest.fuzz.trials import draw_specimen
from goldtest.reduce.causes import Effect
from goldtest.reduce.reproducer import Reproducer
from goldtest.tvmapi.fuzzing import primitives
from goldtest.tvmapi.shrinking import script_of


def run_trials(settings: FuzzSettings, trials: range, deadline: float) -> Harvest:
    """Runs the trials that can start before `deadline`, a time of `time.time`."""
    bench = step_texts.workbench(settings.aim, settings.code)
    # Made here, the passes are there for each child that takes over after a crash.
    for step in (*pipelines.tir_lowering(False).steps, *pipelines.relax_lowering().steps):
        step_texts.transformation(step)
    return batches.run_batch(settings, bench, batches.Batch(trials, deadline))


def reproducer_of(settings: FuzzSettings, finding: Finding) -> Reproducer | None:
    """A finding as the parts of a golden file. None if TVM cannot print its module."""
    bench = step_texts.workbench(settings.aim, settings.code)
    module = draw_specimen(settings, finding.trial).module
    recipe = finding.recipe
    if recipe.build:
        script = script_of(bench.output(recipe, module), stem=f"trial{finding.trial}")
        lines = [f"EXEC: {recipe.build}"]
        if finding.cause.effect is Effect.HANG:
            lines.append(f"TIMEOUT: {settings.step_seconds * batches.BUILD_FACTOR:g}")
        return script and Reproducer(script[0], (), tuple(lines), files=script[1])
    last = recipe.steps[-1]
    is_misled = recipe.lowering and last in pipelines.BLOCK_PASSES and finding.cause.context
    if is_misled and finding.cause.effect is not Effect.ILL_FORMED:
        run = (*recipe.chosen, pipelines.WHOLE_LOWERING)
    elif primitives.is_primitive(last) or (finding.cause.context and last != pipelines.LEGALIZE):
        run = recipe.steps
    else:
        # The file starts right before the pass, so that reducing cannot take it out of its place.
        module = bench.output(cut(recipe, len(recipe.steps) - 2), module)
        run = (last,)
    script = script_of(module, stem=f"trial{finding.trial}")
    if script is None:
        return None

    directives = []
    if recipe.config:
        directives.append("CONFIG: " + ", ".join(f"{k}={v!r}" for k, v in recipe.config))
    if recipe.target:
        directives.append(f"TARGET: {recipe.target}")
    if finding.cause.effect is Effect.HANG:
        directives.append(f"TIMEOUT: {settings.step_seconds:g}")
    is_about_meaning = finding.cause.effect in (Effect.WRONG, Effect.RACE)
    directives.append("EXEC: interp" if is_about_meaning else "VERIFY: well_formed")
    return Reproducer(script[0], run, tuple(directives), settings.code, script[1])
