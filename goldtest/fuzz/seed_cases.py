"""Reads a suite in a worker: its inputs as seeds, and the bugs that it already expects."""

from __future__ import annotations

import ast
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from goldtest import extensions
from goldtest.case import loading
from goldtest.case.view import CaseView, opened
from goldtest.failure import Verdict
from goldtest.fuzz import batches, pipelines, step_texts
from goldtest.fuzz.examiner import Examiner, StepRefused, Workbench
from goldtest.fuzz.model import Config, FuzzSettings, SeedCase, TrialSteps
from goldtest.fuzz.trials import Specimen, parsed
from goldtest.judge.baseline import Baseline, CannotJudge
from goldtest.plan import rules
from goldtest.plan.model import Case, Options, Unit
from goldtest.process.endings import Limits, Raised, Returned
from goldtest.process.isolate import guarded
from goldtest.reduce.causes import Cause
from goldtest.syntax import nodes
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.fuzzing import primitives
from goldtest.tvmapi.host import host_script
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.runtime import targets

_LONGEST_SOURCE = 6000


@contextlib.contextmanager
def _preloaded(unit: Unit) -> Iterator[CaseView]:
    with opened(unit, Options()) as view:
        loading.preload(unit)
        yield view


def seeds_of(units: Sequence[Unit]) -> list[SeedCase]:
    """The inputs that load, and are small enough to try many times."""
    seeds = []
    for unit in units:
        with contextlib.suppress(Verdict, CannotJudge), _preloaded(unit) as view:
            source = host_script().respelt(modules.print_module(view.code.input))
            # What TVM prints does not always parse back to the module that it was.
            if len(source) > _LONGEST_SOURCE or not difference.equal(
                parsed(source), view.code.input
            ):
                continue
            seeds.append(_with_own_steps(SeedCase(unit.tests[0].id, source), view))
    return seeds


def _with_own_steps(seed: SeedCase, view: CaseView) -> SeedCase:
    """Adds the case's steps, if they are expected to work and need nothing of its file."""
    case = view.case
    if case.raises or case.allow or rules.expects_failure(case):
        return seed
    target = case.target
    if target is not None and (target.attributes or target.name not in targets.kinds()):
        return seed
    config = _plain_config(case)
    own_names = {*view.code.namespace} - {*parse.default_names()}
    if config is None or not all(_stands_alone(step, own_names) for step in case.steps):
        return seed
    texts = tuple(step.text for step in case.steps)
    return replace(seed, steps=texts, config=config, target=target.name if target else "")


def _plain_config(case: Case) -> Config | None:
    """The case's options of passes; None unless they are all its CONFIG has, and are literals."""
    try:
        config = [(a.key.text, ast.literal_eval(a.value.text)) for a in case.config if a.key]
    except ValueError:
        return None
    return tuple(config) if all("." in key for key, _ in config) else None


def _stands_alone(step: nodes.Step, own_names: set[str]) -> bool:
    if any(argument.value.names & own_names for argument in step.arguments or ()):
        return False
    name = step.name.text
    if name in own_names or "MetaSchedule" in name:
        return False
    return name in ("schedule", "dl.ApplyDefaultSchedule") or len(catalog.matching(name)) == 1


def code_for(aim: Sequence[str], units: Sequence[Unit]) -> tuple[str, ...]:
    """The statements with which a file outside the suite finds these steps. Raises Mistake."""
    folders = [os.getcwd()]
    preloads: list[str] = []
    for unit in units:
        folders += [os.path.dirname(unit.source.path), *unit.suite.roots]
        preloads += unit.suite.preload
    folders = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    loaded = {*sys.modules}
    sys.path += folders
    for unit in {unit.suite.preload: unit for unit in units}.values():
        loading.preload(unit)
    for step in aim:
        step_texts.transformation(step)
    files = [getattr(sys.modules[name], "__file__", None) or "" for name in {*sys.modules} - loaded]
    tops = {os.path.dirname(file) for file in files}
    tops |= {os.path.dirname(os.path.dirname(f)) for f in files if f.endswith("__init__.py")}
    code = [f"sys.path.append({folder!r})" for folder in folders if folder in tops]
    if code:
        code.insert(0, "import sys")
    if any(step.partition("(")[0] in extensions.steps for step in aim):
        code += [f"import {name}" for name in dict.fromkeys(preloads)]
    return tuple(code)


def known_causes(unit: Unit, settings: FuzzSettings) -> list[Cause]:
    """The causes that trials would give to an XFAIL case: of its steps, or else of its builds."""
    tracker = batches.Tracker(settings.step_seconds)
    tracker.start(0)

    def examine() -> list[Cause]:
        with contextlib.suppress(Verdict, StepRefused, CannotJudge), _preloaded(unit) as view:
            return _causes_of(view, settings, tracker)
        return []

    ending = guarded(examine, Limits(60, batches.MEMORY_MB))
    if isinstance(ending, Returned):
        return ending.value
    finding = None if isinstance(ending, Raised) else tracker.finding(ending)
    return [finding.cause] if finding else []


def _causes_of(view: CaseView, settings: FuzzSettings, tracker: batches.Tracker) -> list[Cause]:
    case = view.case
    written = [step for step in case.steps if step.text != pipelines.WHOLE_LOWERING]
    own = {}
    for step, action in zip(written, view.steps.actions(written), strict=True):
        if primitives.is_primitive(step.text) and _stands_alone(step, {*view.code.namespace}):
            own[step.text] = step_texts.transformation(step.text)
        else:
            own[_with_schedule_source(step, case)] = step_texts.transformation_of(action)
    chosen = tuple(_with_schedule_source(step, case) for step in written)
    lowering: tuple[str, ...] = ()
    if len(written) < len(case.steps) or all(map(primitives.primitives_in, chosen)):
        source = modules.print_module(view.code.input)
        lowering = Specimen(view.code.input, SeedCase("", source)).lowering().steps
    target = targets.kind_of(view.targets.resolve(case.target)) if case.target else ""
    recipe = TrialSteps(chosen, lowering, _plain_config(case) or (), target)
    bench = Workbench(
        lambda text: own.get(text) or step_texts.transformation(text),
        tracker.before_step,
        settings.aim,
    )
    examiner = Examiner(Baseline(view.code.input), bench)
    with contextlib.suppress(StepRefused, CannotJudge):
        if diagnosis := examiner.examine(recipe):
            return [diagnosis.cause]
    lines = [
        line for line in case.named("EXEC") if isinstance(line, nodes.Exec) and not settings.aim
    ]
    kinds = {each.name for line in lines for each in line.targets}
    causes = []
    for kind in sorted(kinds & {*pipelines.CPU_BUILDS, *pipelines.GPU_BUILDS}):
        with contextlib.suppress(CannotJudge):
            if diagnosis := examiner.examine_build(replace(recipe, lowering=(), build=kind)):
                causes.append(diagnosis.cause)
    return causes


def _with_schedule_source(step: nodes.Step, case: Case) -> str:
    """The step's text, and for `schedule(fn)` the source of `fn`, which names its primitives."""
    if step.name.text != "schedule" or not step.arguments or primitives.primitives_in(step.text):
        return step.text
    name = step.arguments[0].value.text
    return step.text + "".join(s.source for s in case.code if name in s.binds)
