"""The golden files that may show a wrong call. Each public function is a task for a worker."""

from __future__ import annotations

import re
from dataclasses import replace

from goldtest.audit import steps
from goldtest.audit.judgements import Judgement
from goldtest.audit.loading import module_of
from goldtest.judge import intent
from goldtest.process.spool import Spool
from goldtest.reduce.reproducer import Reproducer
from goldtest.tvmapi import shrinking
from goldtest.tvmapi.ir import wellformed
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.types import Module
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.records import RecordedCall, ScheduleRecipe

_MOST_PARTS = 16
_RETURNS = "def {step}(mod):\n    return Recorded\n"
_LOADS = "{name} = tvm.ir.load_json(Path(__file__).with_name({file!r}).read_text())"


def rerun_on_parts(
    spool: Spool, call: RecordedCall, judgement: Judgement, stem: str
) -> list[Reproducer]:
    """Files that apply the pass to one changed function of a large module."""
    before, after = (module_of(spool, call, each) for each in (call.before, call.after))
    if isinstance(call.recipe, ScheduleRecipe) or not shrinking.is_large(before):
        return []
    changed = shrinking.changed_functions(before, after)
    changed.sort(key=lambda name: name != judgement.function)
    step = steps.reproducer_of(spool, call)
    found: list[Reproducer] = []
    for name in changed:
        part = builtin_steps.only(before, [name])
        if len(found) < _MOST_PARTS and not shrinking.is_large(part):
            found += _applied_to(step, part, _checks(judgement, part, name, after), stem)
    return found


def rerun(spool: Spool, call: RecordedCall, judgement: Judgement, stem: str) -> list[Reproducer]:
    """A file that applies the pass, or the schedule up to the primitive, again."""
    if judgement.start != call.before:
        return []
    start = call.recipe.start if isinstance(call.recipe, ScheduleRecipe) else call.before
    before, after = (module_of(spool, call, each) for each in (start, call.after))
    checks = _checks(judgement, before, judgement.function, after)
    return _applied_to(steps.reproducer_of(spool, call), before, checks, stem)


def printed(spool: Spool, call: RecordedCall, judgement: Judgement, stem: str) -> list[Reproducer]:
    """A file that has the recorded output as TVMScript."""
    before, after = (module_of(spool, call, each) for each in (judgement.start, call.after))
    output = shrinking.script_of(after, stem, name="recorded", bare=False)
    if output is None:
        return []
    step = _step_name(call)
    recorded = Reproducer("", (step,), (), (output[0], _RETURNS.format(step=step)), output[1])
    checks = _checks(judgement, before, judgement.function, after)
    return _applied_to(recorded, before, checks, stem)


def stored(spool: Spool, call: RecordedCall, judgement: Judgement, stem: str) -> list[Reproducer]:
    """A file that loads the input and the recorded output from TVM's JSON."""
    digests = {"before": judgement.start, "Recorded": call.after}
    code, files = ["from pathlib import Path"], {}
    for name, digest in digests.items():
        file = f"{stem}.{digest[:8]}.json"
        code.append(_LOADS.format(name=name, file=file))
        files[file] = saving.json_of(spool, digest)
    before, after = (module_of(spool, call, each) for each in digests.values())
    step = _step_name(call)
    checks = _checks(judgement, before, judgement.function, after)
    return [Reproducer("", (step,), checks, (*code, _RETURNS.format(step=step)), files)]


def _step_name(call: RecordedCall) -> str:
    return "output_of_" + re.sub(r"\W", "_", call.name.rpartition(".")[2])


def _checks(judgement: Judgement, before: Module, name: str, after: Module) -> tuple[str, ...]:
    check = judgement.check
    if intent.entry_points(before) != [name]:
        check += f"{'' if check.endswith(':') else ','} func={name}"
    return (check, "ALLOW: ill_formed") if wellformed.ill_formed(after) else (check,)


def _applied_to(
    step: Reproducer, module: Module, checks: tuple[str, ...], stem: str
) -> list[Reproducer]:
    """The step with an input and checks, unless TVM cannot print the module."""
    script = shrinking.script_of(module, stem)
    if script is None:
        return []
    directives, files = (*step.directives, *checks), {**step.files, **script[1]}
    return [replace(step, module=script[0], directives=directives, files=files)]
