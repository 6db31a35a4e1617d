"""Checks the public functions that the steps changed, and that no line of the case is about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest.case.view import CaseView
from goldtest.checks.exec import questions
from goldtest.checks.findings import Found
from goldtest.checks.shared_runs import runs_of
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Span, Undiagnosed, Verdict, warning
from goldtest.judge import intent, proofs
from goldtest.judge.inputs import InputPlan
from goldtest.judge.intent import StepStretch
from goldtest.judge.question import Question
from goldtest.judge.subject import follow
from goldtest.judge.verdict import Judge, Rules
from goldtest.semantics.outcome import Faulted
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import facts
from goldtest.tvmapi.runtime import signatures


def check(view: CaseView, line: nodes.Exec, called: Sequence[str], job: Job, rules: Rules) -> Found:
    """Compares each with its earlier self, as `job` is run. The line has run those in `called`."""
    if "new_meaning" in view.case.allow or not view.case.steps:
        return
    stretches, _ = intent.stretches(view.steps.first_module, view.steps.stages)
    covered = _covered(view, line, called)
    for stretch in stretches:
        for name in facts.public_names(stretch.before):
            new_name = intent.counterpart(stretch.before, stretch.after, name)
            if new_name is None and name in called:
                continue  # The line has followed it to another name.
            is_lost = intent.loss_of(stretch.before, stretch.after, name) is not None
            if covered is None or (new_name in covered and not is_lost):
                continue
            if intent.interface_change(stretch.before, stretch.after, name):
                raise Failed(proofs.changed_interface(stretch, name, Kind.NUMBERS, line.span))
            if new_name != name or not facts.is_unchanged(stretch.before, stretch.after, name):
                yield from _compare(view, stretch, new_name or name, job, rules, line.span)


def _covered(view: CaseView, own: nodes.Exec, called: Sequence[str]) -> set[str] | None:
    """The output's functions that some line of the case runs or compares. None stands for all."""
    case, output = view.case, view.steps.output
    compared = [word.text for word in case.expect.functions] if case.expect else []
    if (case.golden or case.expect) and not compared:
        return None
    if any(line.driver and line != own for line in case.execs):
        return None
    names = [*compared, *called]
    for line in (line for line in case.execs if not line.driver):
        names += [line.func.text] if line.func else signatures.entries(output)
    return set(names)


def _compare(
    view: CaseView, stretch: StepStretch, name: str, job: Job, rules: Rules, span: Span
) -> Found:
    """Raises Failed if the function computes something else, and warns if that cannot be told."""

    def named(failures: Sequence[Failure]) -> list[Failure]:
        lead = f"the steps also changed '{name}': "
        return [replace(failure, message=lead + failure.message) for failure in failures]

    try:
        subject = follow(stretch.before, stretch.stages, name, span)
        question = Question(subject, questions.bare_specification(view), runs_of(view))
        plan = InputPlan(question)
        own = question.output_job
        if any(isinstance(question.definition_on(inputs), Faulted) for inputs in plan.usual):
            obstacle = "its input is undefined on the generated values"
        else:
            like = replace(job, module=own.module, func=own.func, signature=own.signature)
            Judge(question, plan, replace(like, driver=None), rules).check()
            return
    except Undiagnosed as wrong:
        diagnose = wrong.diagnose
        raise Undiagnosed(named(wrong.failures), lambda: named(diagnose())) from None
    except Failed as wrong:
        raise Failed(*named(wrong.failures)) from None
    except Verdict as verdict:
        obstacle = str(verdict)
    message = f"the steps changed '{name}', but it cannot be compared: {obstacle}"
    yield warning(message, span, f"give it `# EXEC: llvm, func={name}` and an INPUT, or a golden")
