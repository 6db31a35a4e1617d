"""Asks the prover at which sizes an output may be wrong, so that a run can try them."""

from __future__ import annotations

from collections.abc import Iterator

from goldtest.judge.question import Question
from goldtest.numeric.inputs import InputSet, size_choice
from goldtest.numeric.probes import Probe
from goldtest.semantics.affine.equivalence import AffineQuestion, decide
from goldtest.tvmapi.types import Module

_MOST_DOUBTS = 2
_LARGEST_SIZE = 1 << 16


def size_probes(question: Question, output: Module, usual: InputSet) -> Iterator[Probe]:
    """The smallest open sizes at which the prover cannot show the output to equal the input."""
    runs, job = question.runs, question.input_job
    if not usual.open_sizes or job is None or output is job.module:
        return
    after = runs.model_of(output).with_alias(job.func, question.output_job.func)
    barriers = question.barriers_of(job), question.barriers_of(question.output_job)
    pair = AffineQuestion(runs.model_of(job.module), after, job.func, job.signature, barriers)
    given = {name: [size] for name, size in usual.sizes.items() if name not in usual.open_sizes}
    runs.monitor.doing("looking for sizes to try", job.span)
    try:
        doubts = decide(pair, given, runs.budget // 2)
    except Exception:  # It only proposes sizes, so nothing that stops it is the test's concern.
        return
    if not isinstance(doubts, list):
        return
    for doubt in doubts[:_MOST_DOUBTS]:
        sizes = {name: doubt.sizes[name] for name in usual.open_sizes if name in doubt.sizes}
        if sizes and max(sizes.values()) <= _LARGEST_SIZE:
            choices = {name: size_choice(size) for name, size in sizes.items()}
            yield Probe("sizes that the prover doubts", [choices])
