"""Compares one test's runs with their references, and gives its verdict."""

from __future__ import annotations

from dataclasses import replace

from goldtest.checks.exec import result_types, showing, snapshot, vacuity
from goldtest.checks.exec.cause import CauseSearch
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.jobs import INPUT_MODULE
from goldtest.checks.exec.reference import Trial
from goldtest.checks.exec.rounding import Rounding, Ruling
from goldtest.failure import Failed, Failure, Undiagnosed
from goldtest.numeric.compare import Compared, Pair, compare
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome

_FEW_ELEMENTS = 16


class Judge:
    """Checks the runs of one test in turn, and then that they have checked something."""

    def __init__(self, context: ExecContext) -> None:
        self._context = context
        self._sets: list[InputSet] = []
        self._usual: list[Pair] = []
        self._added: list[Pair] = []
        self._latest: tuple[Pair, ...] = ()

    def agrees(self, trial: Trial, outcome: Outcome) -> bool:
        """Whether a run is right, with nothing recorded."""
        return not outcome.faults and self._compared(trial, outcome)[1].is_excused

    def check(self, trial: Trial, outcome: Outcome) -> None:
        """Compares a run with its reference. Raises Failed if it is wrong."""
        context = self._context
        context.session.doing("comparing the results", context.job.span)
        compared, ruling = self._compared(trial, outcome)
        if not self._sets:
            if failures := result_types.changed_types(context, compared.pairs):
                raise Failed(*failures)
        self._sets.append(trial.inputs)
        self._latest = compared.pairs
        (self._added if trial.inputs.probe else self._usual).extend(compared.pairs)
        if ruling.is_excused and not outcome.faults:
            if ruling.text and not trial.inputs.probe:
                context.session.notes.append(ruling.text)
            return
        failures = [fault.failure(context.job.span) for fault in outcome.faults]
        updatable = trial.source == snapshot.SOURCE and not outcome.faults
        failures += [replace(failure, updatable=updatable) for failure in compared.failures]
        failures = self._with_inputs(trial.inputs, failures, ruling.text)
        raise Undiagnosed(failures, lambda: self._with_cause(trial, outcome, failures))

    def _compared(self, trial: Trial, outcome: Outcome) -> tuple[Compared, Ruling]:
        compared = compare(outcome, trial.reference, self._context.tolerance, trial.source)
        if compared.differs_in_values_alone and not outcome.faults:
            return compared, Rounding(self._context, trial, outcome).rule(compared.wrong)
        return compared, Ruling(not compared.failures)

    def doubtful(self, trial: Trial) -> list[list[str]]:
        """Groups of buffers whose generated values may have hidden a missing write just now."""
        if self._context.job.signature.relax:
            return []
        outputs, small = [], []
        for pair in self._latest:
            if pair.label not in trial.inputs.left_out or pair.label in trial.inputs.choices:
                continue
            if pair.want.origin != "unchanged":
                if (trial.inputs.values[pair.label] == pair.actual).any():
                    outputs.append(pair.label)
            elif trial.source == INPUT_MODULE and pair.actual.size <= _FEW_ELEMENTS:
                # So few elements may all have been written with the values that they had.
                small.append([pair.label])
        return [outputs, *small] if outputs else small

    def conclude(self) -> None:
        """Raises Mistake if nothing could have failed, and warns of what could not."""
        vacuity.refuse_empty(self._context, self._usual)
        vacuity.warn_of_gaps(self._context, self._sets, self._usual, self._added)

    def _with_inputs(self, inputs: InputSet, failures: list[Failure], hint: str) -> list[Failure]:
        """Adds to the last failure which inputs it was found with."""
        context = self._context
        if gone := inputs.left_out - {*context.job.signature.parameters, *context.callee.fixed}:
            hint = f"if the steps bound {', '.join(sorted(gone))}, give INPUT the same value"
        elif inputs.probe and not hint:
            hint = "if the function is not meant for such inputs, give INPUT those that it is for"
        *others, last = failures
        blocks = (*last.blocks, showing.inputs_block(context, inputs))
        return [*others, replace(last, blocks=blocks, hint=hint)]

    def _with_cause(self, trial: Trial, wrong: Outcome, failures: list[Failure]) -> list[Failure]:
        """Looks for the cause of the `wrong` run, and adds it to the last failure."""
        rounding = Rounding(self._context, trial, wrong)

        def is_right(outcome: Outcome) -> bool:
            compared = compare(outcome, trial.reference, self._context.tolerance, trial.source)
            if outcome.faults or not compared.differs_in_values_alone:
                return not outcome.faults and not compared.failures
            return all(map(rounding.is_other_than_the_failure, compared.wrong))

        blame = CauseSearch(self._context, trial, is_right).blame()
        *others, last = failures
        blocks = (*last.blocks[:-1], *blame.as_blocks(), last.blocks[-1])
        return [*others, replace(last, blocks=blocks, step=blame.step)]
