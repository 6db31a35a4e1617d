"""The differences from the reference that CUDA is documented to make."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest import executors
from goldtest.executors.base import Job
from goldtest.judge.question import Question
from goldtest.judge.runs import Runs
from goldtest.numeric import noise
from goldtest.numeric.agreement import Results
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import Array, is_float
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.tolerance import Tolerance

_ERROR_PATTERNS = range(1, 7)


def saturated(
    question: Question, job: Job, inputs: InputSet, pair: Pair, given: Tolerance
) -> Array:
    """The elements that are what the input gives if its casts to float8 saturate."""
    defining, found = question.defining_job, None
    floats = question.runs.landmarks_of(defining.module).floats
    if job.kind == "cuda" and any(dtype.itemsize == 1 for dtype in floats):
        found = question.runs.like_cuda(defining, inputs.values, 0, wide=False).get(pair.label)
    if found is None or (found.shape, found.dtype) != (pair.actual.shape, pair.actual.dtype):
        return np.zeros(pair.actual.shape, bool)
    return ~replace(pair, expected=found).missed(given)


def approximation_errors(runs: Runs, job: Job, inputs: InputSet) -> Results:
    """How far a real GPU's fast functions may move each result. A stand-in's are exact."""
    if not executors.is_on_real_cuda(job):
        return {}
    exact = runs.like_cuda(job, inputs.values, 0, wide=True)
    errors = {name: np.zeros(each.shape) for name, each in exact.items() if is_float(each.dtype)}
    if not errors:
        return {}
    for pattern in _ERROR_PATTERNS:
        for name, moved in runs.like_cuda(job, inputs.values, pattern, wide=True).items():
            if name in errors and moved.shape == errors[name].shape:
                errors[name] = np.maximum(errors[name], noise.distance(moved, exact[name]))
    return errors
