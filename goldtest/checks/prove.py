"""PROVE: wherever the input is defined, the output is defined and gives the same results."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import replace

from goldtest.case.view import CaseView
from goldtest.checks import answers
from goldtest.checks.findings import Found, RunNote
from goldtest.checks.shared_runs import runs_of
from goldtest.failure import Failed, Failure, Kind, Unsupported, Verdict, mistake, suggest
from goldtest.judge import intent, proofs
from goldtest.result import Meaning, MeaningCheck, Result, Status
from goldtest.semantics.prover import DEFAULT_PROOF_BUDGET
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures

# A failure that nobody asked to have proved gets this part of the budget, so as to come quickly.
_QUICK_SHARE = 10
_MAX_SIZES = 10_000


def check(view: CaseView, line: nodes.Prove) -> Found:
    """Says what was proved. An open question fails a PROVE that the file has written."""
    on_steps = bool(view.case.steps) and not (line.implicit and view.case.expects_error)
    open_answers = None
    try:
        yield from map(RunNote, answers.proved(view, line, is_all=not on_steps))
    except proofs.NotProved as undecided:
        open_answers = undecided  # The steps may yet be refuted, which says more.
    try:
        if on_steps:
            yield from map(RunNote, _proved(view, line, _budget(view)))
        if open_answers:
            raise open_answers
    except proofs.NotProved as undecided:
        if line.implicit:
            raise
        message = f"not proved, and no counterexample was found: {undecided.obstacle}"
        hint = "the steps may well be right; check them with EXEC in place of PROVE"
        if undecided is open_answers:
            hint = "TVM may well be right; move that line to a case with no PROVE"
        yield Failure(Kind.UNDECIDED, message, line.span, hint=hint)


def with_meaning(view: CaseView, result: Result) -> Result:
    """Adds what the steps do to the meaning. If that is refuted, no update may accept it."""
    meaning = _meaning_of_output(view)
    if meaning.meaning is not Meaning.REFUTED:
        return replace(result, meaning=meaning)
    failures = [replace(failure, updatable=False) for failure in result.failures]
    hint = "no update accepts this output; if its meaning is to change, add `# ALLOW: new_meaning`"
    if view.options.update:
        message = "not updated: the output computes something else than the input"
        failures.append(Failure(Kind.UPDATE, message, view.case.span))
    failures[-1] = replace(failures[-1], hint=hint)
    status = result.status if result.status.bad else Status.FAIL
    return replace(result, status=status, failures=tuple(failures), proposals=(), meaning=meaning)


def _meaning_of_output(view: CaseView) -> MeaningCheck:
    """What the case's proofs, or else a proof with no options, say of its steps."""
    written = [line for line in view.case.directives if isinstance(line, nodes.Prove)]
    lines = written or [nodes.Prove("PROVE", view.case.span, implicit=True)]
    budget = _budget(view)
    if not (written or view.unit.suite.prove or view.options.update):
        budget //= _QUICK_SHARE
    found = []
    for line in lines:
        try:
            found.append(MeaningCheck(Meaning.PROVED, "; ".join(_proved(view, line, budget))))
        except Failed as refuted:
            return MeaningCheck(Meaning.REFUTED, str(refuted))
        except Verdict as undecided:
            found.insert(0, MeaningCheck(Meaning.UNDECIDED, str(undecided)))
    return found[0]


def _budget(view: CaseView) -> int:
    budget = view.unit.suite.proof_budget
    return DEFAULT_PROOF_BUDGET if budget is None else budget


def _proved(view: CaseView, line: nodes.Prove, budget: int) -> list[str]:
    """Says what was proved, and works it out once for the unit. Raises a Verdict otherwise."""

    def prove() -> list[str]:
        stages = view.steps.stages
        sizes = _given_sizes(view, line, _names(view, line))
        if "new_meaning" in view.case.allow:
            raise Unsupported("not proved: ALLOW says that the steps change the meaning")
        names = [word.text for word in line.functions]
        claim = proofs.Claim(line.span, names, sizes, budget, view.steps.settings)
        if view.code.model:
            if stages[1:]:  # The later steps can still be refuted.
                proofs.prove_steps(stages[0].module, stages[1:], claim, runs_of(view))
            raise proofs.NotProved(f"the prover cannot read {view.code.model.format.noun}")
        return proofs.prove_steps(view.code.input, stages, claim, runs_of(view))

    return view.shared.once(("proof", line.functions, line.sizes, budget), prove)


def _names(view: CaseView, line: nodes.Prove) -> list[str]:
    """The input's functions that the line is about. Raises Mistake for an unknown one."""
    present = modules.function_names(view.steps.first_module)
    for word in line.functions:
        if word.text not in present:
            message = f"the input has no function '{word.text}'"
            raise mistake(message, word.span, suggest(word.text, present))
    return [word.text for word in line.functions] or intent.entry_points(view.steps.first_module)


def _given_sizes(view: CaseView, line: nodes.Prove, names: Sequence[str]) -> dict[str, list[int]]:
    """The values that the line gives to sizes. Raises Mistake."""
    if not line.sizes:
        return {}
    read = (signatures.read(view.steps.first_module, name) for name in names)
    known = {size for signature in read for size in proofs.size_names(signature)}
    sizes = {}
    for argument in line.sizes:
        assert argument.key is not None
        key, value = argument.key, view.code.evaluate(argument.value)
        if key.text not in known:
            message = f"no size or integer parameter is named '{key.text}'"
            raise mistake(message, key.span, suggest(key.text, [*known, "func"]))
        values = (
            list(itertools.islice(value, _MAX_SIZES + 1))
            if isinstance(value, Iterable)
            else [value]
        )
        are_whole = all(isinstance(v, numbers.Integral) and not isinstance(v, bool) for v in values)
        if not are_whole or not 0 < len(values) <= _MAX_SIZES:
            message = (
                f"'{key.text}' takes from 1 to {_MAX_SIZES:,} whole numbers, not {value!r:.60}"
            )
            raise mistake(message, argument.value.span, f"write it as in {key.text}=range(1, 40)")
        sizes[key.text] = [int(v) for v in values]
    return sizes
