"""Compares one test's runs with their references, and makes sure that this checked something."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.case.session import Session
from goldtest.checks.exec import cause, snapshot
from goldtest.checks.exec.callee import Callee
from goldtest.checks.exec.jobs import INPUT_MODULE
from goldtest.checks.exec.reference import Trial
from goldtest.engine.run import run
from goldtest.executors.base import Job
from goldtest.failure import Block, Failure, Undiagnosed, mistake
from goldtest.numeric.compare import Pair, compare
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance


class Judge:
    """Records the runs of one test, and then gives its verdict."""

    def __init__(self, session: Session, callee: Callee, job: Job, tolerance: Tolerance) -> None:
        self._session = session
        self._callee, self._job, self._tolerance = callee, job, tolerance
        self._pairs: list[Pair] = []
        self._latest: tuple[Pair, ...] = ()
        self._wrong: tuple[Trial, list[Failure]] | None = None

    def agrees(self, trial: Trial, outcome: Outcome) -> bool:
        return not compare(outcome, trial.reference, self._tolerance, trial.source).failures

    def record(self, trial: Trial, outcome: Outcome) -> bool:
        """Compares a run with its reference, and returns whether it is right."""
        self._session.doing("comparing the results", self._job.span)
        comparison = compare(outcome, trial.reference, self._tolerance, trial.source)
        faults = [fault.failure(self._job.span) for fault in outcome.faults]
        updatable = trial.source == snapshot.SOURCE and not faults
        failures = [
            *faults,
            *(replace(failure, updatable=updatable) for failure in comparison.failures),
        ]
        self._latest = comparison.pairs
        self._pairs += comparison.pairs
        if failures:
            self._wrong = trial, failures
        return not failures

    def doubtful(self, trial: Trial) -> list[list[str]]:
        """Groups of buffers whose generated values may have hidden a missing write just now."""
        if self._job.signature.relax:
            return []
        outputs, small = [], []
        for pair in self._latest:
            if pair.label not in trial.inputs.left_out:
                continue
            if pair.want.origin != "unchanged":
                if (trial.inputs.values[pair.label] == pair.actual).any():
                    outputs.append(pair.label)
            elif trial.source == INPUT_MODULE and pair.actual.size <= 16:
                # So few elements may all have been written with the values that they had.
                small.append([pair.label])
        return [outputs, *small] if outputs else small

    def conclude(self) -> None:
        """Raises Failed for what was recorded as wrong, and Mistake if nothing could have been."""
        if self._wrong is not None:
            trial, failures = self._wrong
            failures = self._with_inputs(trial, failures)
            raise Undiagnosed(failures, lambda: self._with_cause(trial, failures))
        span = self._callee.span
        outputs = [pair for pair in self._pairs if pair.want.origin != "unchanged"]
        ref = self._session.case.ref
        if not outputs and self._pairs and (ref is None or ref.snapshot) and not self._arrows():
            hint = "give an INPUT with which it does, or state in a REF that nothing changes"
            if any(pair.actual.size == 0 for pair in self._pairs):
                hint = "add an INPUT in which no tensor is empty"
            raise mistake("the function writes nothing, so this checks nothing", span, hint)
        if not outputs and self._pairs and not self._job.sanitize:
            hint = "give a buffer's value; B=B states that B does not change"
            raise mistake("the reference ignores every output, so it checks nothing", span, hint)
        if not any(pair.actual.size for pair in outputs or self._pairs):
            hint = "add an INPUT whose results are not empty" if outputs else ""
            raise mistake("not one element was compared, so this checks nothing", span, hint)
        for label in dict.fromkeys(pair.label for pair in outputs):
            sets = [pair for pair in outputs if pair.label == label and pair.actual.size]
            if sets and all(map(_is_generated_nan, sets)):
                message = f"the reference for '{label}' is all NaN, so this checks nothing"
                hint = "give inputs in the function's domain, as in INPUT: A=uniform(0, 1)"
                raise mistake(message, sets[0].want.span, hint)

    def _arrows(self) -> bool:
        return any(line.results is not None for line in self._session.case.inputs)

    def _with_inputs(self, trial: Trial, failures: list[Failure]) -> list[Failure]:
        """Adds to the last failure which inputs it was found with."""
        inputs, session = trial.inputs, self._session
        scalars = {n: v for n, v in inputs.values.items() if isinstance(v, int | float)}
        facts = [f"{name}={value}" for name, value in {**inputs.sizes, **scalars}.items()]
        if inputs.line is not None:
            facts.insert(0, f"INPUT on line {inputs.line.span.line}")
        if session.case.has_snapshot:
            facts.append("the snapshot's fixed seed")
        else:
            facts.append(f"seed {session.options.seed}")
        hint = ""
        if gone := inputs.left_out - {*self._job.signature.parameters, *self._callee.fixed}:
            hint = f"if the steps bound {', '.join(sorted(gone))}, give INPUT the same value"
        *others, last = failures
        blocks = (*last.blocks, Block("inputs", ", ".join(facts)))
        return [*others, replace(last, blocks=blocks, hint=hint)]

    def _with_cause(self, trial: Trial, failures: list[Failure]) -> list[Failure]:
        """Looks for the cause, and adds it to the last failure, above the inputs."""
        session = self._session

        def is_right(job: Job) -> bool:
            outcome = run(job, trial.inputs.values, session.monitor, session.builds)
            return not outcome.faults and self.agrees(trial, outcome)

        blame = cause.find(self._callee, self._job, session.stages, trial.source, is_right)
        *others, last = failures
        blocks = list(last.blocks)
        if blame.text:
            blocks.insert(-1, Block("cause", blame.text))
        return [*others, replace(last, blocks=tuple(blocks), step=blame.step)]


def _is_generated_nan(pair: Pair) -> bool:
    floats = pair.want.generated and is_float(pair.expected.dtype)
    return floats and bool(np.isnan(pair.expected).all())
