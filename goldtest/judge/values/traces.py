"""Runs a Relax function so that all its tensors are seen, and tells which of them agree."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from goldtest.engine.monitor import Monitor
from goldtest.engine.run import Builds, run
from goldtest.executors.base import Job
from goldtest.executors.interpreter import interpret_job
from goldtest.failure import Unsupported
from goldtest.numeric import noise
from goldtest.numeric.dtypes import Array, is_float
from goldtest.semantics.outcome import DEFAULT_BUDGET, Datum, Finished, InterpreterSettings, Site
from goldtest.tvmapi import dataflow
from goldtest.tvmapi.dataflow import Dataflow
from goldtest.tvmapi.ir.to_model import to_model

_MOST_KEPT = 1 << 22
_GLANCE = 256
_FEW = 8
# Showing a tensor reads it twice more.
_BUDGET_FACTOR = 4


@dataclass(frozen=True)
class SeenTensor:
    """`elements` is flat. Of a very large tensor it holds an evenly spaced sample."""

    shape: tuple[int, ...]
    elements: Array

    @staticmethod
    def of(array: Array) -> SeenTensor:
        step = math.ceil(array.size / _MOST_KEPT) | 1
        return SeenTensor(array.shape, array.reshape(-1)[::step].copy())

    @property
    def form(self) -> tuple[tuple[int, ...], bool]:
        """What a step keeps of a tensor's type even if it changes the precision."""
        return self.shape, is_float(self.elements.dtype)


class Tracer:
    """Runs one job with its tensors shown. It builds once, or interprets if there is no target."""

    def __init__(self, job: Job, monitor: Monitor) -> None:
        self.flow = Dataflow(job.module, job.func)
        self._job = replace(job, module=self.flow.showing(by_calls=job.target is not None))
        self._monitor = monitor
        self._builds = Builds()

    def trace(self, arguments: Mapping[str, object], wide: bool = False) -> dict[int, SeenTensor]:
        """Each tensor by the number of its value; in float64 if `wide`. Raises a Verdict."""
        job = self._job
        seen: dict[int, SeenTensor] = {}

        def hear(number: int, array: Array) -> None:
            seen[number] = SeenTensor.of(array)

        def observe(site: Site, name: str, value: Datum) -> None:
            number = dataflow.shown_number(name)
            if number is not None and isinstance(value, np.ndarray):
                hear(number, value)

        if job.target is not None:
            with dataflow.listening(hear):
                run(job, arguments, self._monitor, self._builds)
            return seen
        self._monitor.doing(f"interpreting {job.subject or 'the output'}", job.span, job.step)
        budget = _BUDGET_FACTOR * (DEFAULT_BUDGET if job.budget is None else job.budget)
        settings = InterpreterSettings(budget, races=False, wide=wide, observer=observe)
        if not isinstance(interpret_job(to_model(job.module), job, arguments, settings), Finished):
            raise Unsupported("the interpreter cannot show this module's tensors")
        return seen


class RightTensor:
    """A right tensor, with `moved`, what it becomes when each input moves by a rounding step.

    Another tensor may be off by `margin` times the error that this shows.
    """

    def __init__(self, right: SeenTensor, moved: SeenTensor | None, margin: float) -> None:
        self._margin = margin
        self.tensor = right
        self._moved = moved if moved is not None and moved.form == right.form else right
        self._bounds: tuple[Array, float] | None = None

    def error(self, other: SeenTensor, enough: float = math.inf) -> float:
        """The largest relative error that rounding does not explain; any one that is `enough`."""
        if self.tensor.elements.size != other.elements.size or self.tensor.form[1] != other.form[1]:
            return math.inf
        slack, typical = self._slack_and_size()
        got, right = self._lined_up(other)
        if other.shape != self.tensor.shape:
            slack = np.broadcast_to(slack.max(initial=0), right.shape)
        step = right.size // _GLANCE + 1
        glance = _relative_error(got[::step], right[::step], slack[::step], typical)
        return glance if glance >= enough else _relative_error(got, right, slack, typical)

    def limits(self, share: float) -> Array:
        """For a few elements, the least and the greatest value within the error `share`."""
        slack, typical = self._slack_and_size()
        with np.errstate(all="ignore"):
            right = _some_of(self.tensor.elements)
            room = 2 * (_some_of(slack) + share * (np.abs(right) + typical))
            return np.stack([right - room, right + room])

    def distance(self, other: SeenTensor) -> float:
        """The mean difference from a tensor of the same size."""
        return float(noise.distance(*self._lined_up(other)).mean())

    def _lined_up(self, other: SeenTensor) -> tuple[Array, Array]:
        """The other's elements and its own: sorted if the shapes differ, as in a new layout."""
        got, right = other.elements, self.tensor.elements
        if other.shape == self.tensor.shape:
            return got, right
        return np.sort(got.astype(np.float64)), np.sort(right.astype(np.float64))

    def _slack_and_size(self) -> tuple[Array, float]:
        if self._bounds is None:
            right = self.tensor.elements
            slack = noise.slack([noise.distance(right, self._moved.elements)], right)
            sizes = np.abs(right[:: right.size // (16 * _GLANCE) + 1].astype(np.float64))
            sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
            typical = float(np.median(sizes)) if sizes.size else 1.0
            self._bounds = (self._margin * slack).astype(np.float32), typical
        return self._bounds


class TensorIndex:
    """Rules out at a glance most of the right tensors of one form as equals of another."""

    def __init__(self, tensors: Mapping[int, RightTensor], share: float) -> None:
        self._numbers = np.array(list(tensors))
        self._low, self._high = np.stack([each.limits(share) for each in tensors.values()], 1)
        self._is_finite = np.isfinite(self._low) & np.isfinite(self._high)

    def candidates(self, other: SeenTensor) -> list[int]:
        """The numbers of those that may equal `other`."""
        got = _some_of(other.elements)
        is_near = ((self._low <= got) & (got <= self._high)) | ~self._is_finite
        return list(map(int, self._numbers[is_near.all(axis=1)]))


def _some_of(elements: Array) -> Array:
    """A few evenly spaced elements, as float64."""
    return elements[:: elements.size // _FEW + 1].astype(np.float64)


def _relative_error(got: Array, right: Array, slack: Array, typical: float) -> float:
    with np.errstate(all="ignore"):
        one, other = got.astype(np.float64), right.astype(np.float64)
        same = (one == other) | (np.isnan(one) & np.isnan(other))
        errors = (np.abs(one - other) - slack)[~same] / (np.abs(other[~same]) + typical)
    if not is_float(right.dtype):
        return math.inf if (errors > 0).any() else 0.0
    return float(np.nan_to_num(errors, nan=math.inf).max(initial=0))
