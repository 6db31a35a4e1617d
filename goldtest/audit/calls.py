"""Judges one recorded call: each function that it changed is proved, or else tested."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from goldtest.audit.judgements import Judgement, Standing, not_judged, worst
from goldtest.audit.loading import module_of
from goldtest.engine.pipeline import Stage
from goldtest.failure import Failed, Failure, Span, Unsupported
from goldtest.judge import intent, proofs
from goldtest.judge.baseline import Baseline, BaselineReach, CannotJudge
from goldtest.judge.runs import Runs
from goldtest.process.spool import Spool
from goldtest.reduce.causes import Cause, effect_of
from goldtest.semantics import model
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.model import tir, walk
from goldtest.semantics.prover import DEFAULT_PROOF_BUDGET
from goldtest.tvmapi.fuzzing import graphs
from goldtest.tvmapi.host import host
from goldtest.tvmapi.ir import errors, facts, modules, wellformed
from goldtest.tvmapi.passes import builtin_steps, meaning, tracing
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.records import RecordedCall, SavedAnswer

_PROOF_BUDGET = 50_000_000
_REACH = BaselineReach(operations=2_000_000, elements=1 << 22, in_bulk=True)
_LONGEST_PIPELINE = 200
_SPAN = Span("<audit>", 1)


def judge_call(spool: Spool, call: RecordedCall) -> Judgement:
    """The worst that is to be said of any function."""
    if obstacle := obstacle_of(call):
        return not_judged(obstacle)
    try:
        before, after = (module_of(spool, call, each) for each in (call.before, call.after))
    except Exception as error:
        return not_judged(f"TVM cannot load the module: {errors.describe_error(error)}")
    if wellformed.ill_formed(before):
        return not_judged("the input is ill-formed")
    stage = Stage(call.name, after, passes=call.names)
    may_change_meaning = bool(intent.stretches(before, [stage])[1])
    if may_change_meaning:
        # Such a pass often finds nothing to do, so it is judged as any other, but never accused.
        stage = Stage("the pass", after)
    found = [Judgement(Standing.PROVED, "each function that callers reach is unchanged")]
    for judgement in _CallJudge(spool, call, before, stage).judgements():
        if may_change_meaning and _is_change(before, after, judgement):
            return not_judged("it changes the meaning on purpose", judgement.function)
        if judgement.standing is Standing.WRONG:
            return judgement
        found.insert(0, judgement)
    return worst(found)


def _is_change(before: Module, after: Module, judgement: Judgement) -> bool:
    """Whether a function is new, or is seen to take or to give something else."""
    name = judgement.function
    if judgement.standing is Standing.WRONG or name not in modules.function_names(before):
        return True
    return intent.interface_change(before, after, name) is not None


def obstacle_of(record: RecordedCall | SavedAnswer) -> str:
    """Why a record cannot be loaded here. Empty if it can."""
    if record.obstacle or os.path.realpath(record.tvm) == os.path.realpath(host.tvm.__path__[0]):
        return record.obstacle
    return f"goldtest uses another TVM than the program, whose own is {record.tvm}"


class _CallJudge:
    def __init__(self, spool: Spool, call: RecordedCall, before: Module, stage: Stage) -> None:
        self._spool = spool
        self._call = call
        self._before = before
        self._stage = stage
        self._runs = Runs()

    def judgements(self) -> Iterator[Judgement]:
        """One for each entry that has changed, and for each that is new."""
        before, after = self._before, self._stage.module
        selects = meaning.selects_functions(self._call.names)
        followed = []
        for name in _entries(before):
            counterpart = intent.counterpart(before, after, name)
            if counterpart is None and (selects or name not in intent.entry_points(before)):
                continue
            followed.append(counterpart or name)
            if not facts.is_identical(before, after, name):
                yield self._of_entry(name)
        known = {*modules.function_names(before), *facts.reachable(after, followed)}
        for name in sorted({*facts.public_names(after)} - known):
            # A kernel that is split off is launched by name, and judged with its host.
            if getattr(self._runs.model_of(after).functions[name], "convention", "") != "kernel":
                yield not_judged("it adds a function, which has nothing to be compared with", name)

    def _of_entry(self, name: str) -> Judgement:
        """Where a model is out of reach and only its kernels have changed, those are judged."""
        whole = replace(self._of_function(name), function=name)
        if whole.standing is not Standing.NOT_JUDGED:
            return whole
        found = []
        for kernel in facts.only_changed_kernels(self._before, self._stage.module, name):
            found.append(replace(self._of_function(kernel), function=kernel))
            if found[-1].standing is Standing.WRONG:
                return found[-1]
        if not found or worst(found).standing is Standing.NOT_JUDGED:
            return whole
        return Judgement(Standing.TESTED, "each changed kernel is right by itself", name)

    def _of_function(self, name: str) -> Judgement:
        before, after = self._before, self._stage.module
        if change := intent.interface_change(before, after, name):
            return not_judged(f"it changes how a function is called: {change}")
        if signatures.is_packed(before, name):
            return self._of_packed_function(name)
        found = replace(self._compared(before, name, self._stage), start=self._call.before)
        if found.cause and (buffer := _given_by_the_host(self._runs.model_of(after))):
            return not_judged(f"the host allocates {buffer}, which only a kernel can")
        if found.cause and self._stage.step == meaning.LEGALIZE:
            return replace(found, cause=replace(found.cause, context=self._faulty_operator(name)))
        return found

    def _of_packed_function(self, name: str) -> Judgement:
        """Such a function does not say what it takes, so both sides are held to an earlier one."""
        found = self._unpacked(name)
        if found is None:
            return not_judged("the function is packed, and it is not known what it takes")
        digest, earlier, entry = found
        of_output = self._compared(earlier, entry, self._stage)
        if of_output.standing is Standing.NOT_JUDGED:
            return of_output
        of_input = self._compared(earlier, entry, Stage("earlier passes", self._before))
        if of_input.standing is Standing.WRONG:
            return not_judged("an earlier pass has changed the meaning")
        if of_input.standing is Standing.NOT_JUDGED:
            return of_input
        return replace(worst([of_output, of_input]), start=digest)

    def _compared(self, module: Module, name: str, stage: Stage) -> Judgement:
        """Proves that a stage keeps the meaning of a module's function, or else tests that."""
        # A model takes more work than a kernel.
        parts = max(len(facts.reachable(each, [name])) for each in (module, stage.module))
        budget = min(_PROOF_BUDGET * parts, DEFAULT_PROOF_BUDGET)
        claim = proofs.Claim(_SPAN, [name], budget=budget)
        try:
            notes = proofs.prove_steps(module, [stage], claim, self._runs)
            return Judgement(Standing.PROVED, "; ".join(notes))
        except Failed as refuted:
            if refuted.failures[-1].detail != proofs.NEAR_OVERFLOW:
                return self._wrong(refuted.failures[-1], "PROVE:")
            obstacle = "not proved: the results differ on floats that are near overflow"
        except Unsupported as undecided:
            obstacle = str(undecided)
        try:
            failure = Baseline(module, name, _REACH).failure([stage])
        except CannotJudge as reason:
            return not_judged(_without_advice(str(reason)))
        if failure is not None:
            return self._wrong(failure, "EXEC: interp")
        return Judgement(Standing.TESTED, _without_advice(obstacle))

    def _faulty_operator(self, name: str) -> str:
        """The first operator whose legalisation alone is wrong, if there is one."""
        operators = graphs.operators_in(builtin_steps.only(self._before, [name]))
        if len(operators) == 1:
            return operators[0]
        for operator in operators:
            others = [other for other in operators if other != operator]
            alone = replace(self._stage, module=tracing.legalized(self._before, others))
            if self._compared(self._before, name, alone).standing is Standing.WRONG:
                return operator
        return ""

    def _unpacked(self, name: str) -> tuple[str, Module, str] | None:
        """The last module in which a function was not yet packed: its digest, it, and the name."""
        digest: str | None = self._call.before
        for _ in range(_LONGEST_PIPELINE):
            digest = digest and saving.origin_of(self._spool, digest)
            if digest is None:
                return None
            module = module_of(self._spool, self._call, digest)
            entry = intent.counterpart(self._before, module, name)
            if entry is not None and not signatures.is_packed(module, entry):
                return digest, module, entry
        return None

    def _wrong(self, failure: Failure, check: str) -> Judgement:
        effect = effect_of(failure)
        if effect is None or failure.detail == "interface":
            return not_judged(failure.message)
        cause = Cause(self._call.name, effect)
        return Judgement(Standing.WRONG, failure.message, cause=cause, check=check)


def _given_by_the_host(module: model.Module) -> str:
    """The name of shared or local memory that some kernel takes as an argument, if any."""
    for kernel in module.functions.values():
        if isinstance(kernel, tir.PrimFunc) and facts_of(kernel).kernels:
            for stmt in walk.statements(kernel.body):
                if isinstance(stmt, tir.Declare) and stmt.data in kernel.params:
                    if stmt.buffer.scope.startswith(("shared", "local")):
                        return stmt.buffer.name
    return ""


def _entries(module: Module) -> list[str]:
    """The public functions, and the private ones that nothing calls."""
    return sorted({*facts.public_names(module), *intent.uncalled(module)})


def _without_advice(reason: str) -> str:
    """A reason without what it tells the author of a golden file to write."""
    advice = r" \(\w+ in goldtest.toml\)|; if those will do, .*|; give a value|: match it to a .*"
    return re.sub(advice, "", reason)
