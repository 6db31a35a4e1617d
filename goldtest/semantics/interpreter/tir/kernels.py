"""Runs the blocks and threads of a kernel, all in step unless they wait for each other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.implied_barriers import SHARED_SCOPES, why_not_implied
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import barriers, buffers, loops, scheduler
from goldtest.semantics.interpreter.tir.facts import KernelFacts
from goldtest.semantics.interpreter.tir.lanes import along, both, take
from goldtest.semantics.interpreter.tir.machine import MOST_LANES, KernelState, Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering
from goldtest.semantics.interpreter.tir.races import Numbered
from goldtest.semantics.interpreter.tir.views import narrowed
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.gpu import CLUSTER_THREADS
from goldtest.semantics.outcome import unsupported

_BLOCKS = ("blockIdx.x", "blockIdx.y", "blockIdx.z")
_THREADS = ("threadIdx.x", "threadIdx.y", "threadIdx.z")


def run_thread_loop(m: Machine, loop: tir.For) -> None:
    """Launches a kernel at its outermost thread loop. An inner one only names a thread's index.

    So a statement runs in every thread of the kernel, whichever loops are around it.
    """
    kernel = m.kernel
    if kernel is None:
        _launch(m, loop)
        return
    if kernel.narrowed or loop.thread not in kernel.indices:
        raise unsupported(f"a loop over {loop.thread} in this place")
    plan = loops.iterations(m, loop)
    if loop.kind == "launch" and loop.thread in m.frame.launch:
        plan = loops.Iterations(0, 1, kernel.extents[loop.thread], kernel.extents[loop.thread])
    if plan.most > kernel.extents[loop.thread]:
        raise unsupported(f"an extent of {loop.thread} that changes within its kernel")
    outer = kernel.open
    kernel.open = (*outer, loop)
    loops.run_body(m, loop, plan, kernel.indices[loop.thread])
    kernel.open = outer


def _launch(m: Machine, loop: tir.For) -> None:
    facts = m.frame.facts.kernels[loop]
    extents = _extents(m, facts)
    blocks = math.prod(extents.get(name, 1) for name in _BLOCKS)
    threads = math.prod(extents.get(name, 1) for name in _THREADS)
    if not threads:
        return
    if threads > MOST_LANES:
        raise unsupported(f"a block of {threads} threads")
    sides = [extents.get(name, 1) for name in CLUSTER_THREADS]
    cluster = math.prod(sides)
    if not cluster or any(extents.get(name, 1) % n for name, n in zip(_BLOCKS, sides, strict=True)):
        raise unsupported(f"a grid that is not made of clusters of {cluster} blocks")
    if facts.needs_ordering and m.axes:
        raise unsupported("a kernel with tiles or waits in a parallel loop")
    width = max(MOST_LANES // (m.lanes * threads * cluster), 1) * cluster
    accesses: list[Numbered] = []
    mask, jumped, ordering = m.mask, m.jumped, m.ordering
    m.racing += 1
    for first in range(0, blocks, width):
        numbers = along(np.arange(first, min(first + width, blocks)), m.axes)
        kernel = m.kernel = _state(m, facts, extents, numbers, threads)
        m.mask, m.jumped, m.ordering = mask, {}, None
        if facts.needs_ordering:
            m.ordering = Ordering.of_kernel(threads, len(numbers), cluster)
            m.ordering.unfenced = [] if m.frame.facts.has_bulk_copies else None
        with loops.side_by_side(m, len(numbers), threads) as log:
            for buffer in facts.own:
                buffers.allocate(m, buffer)
            for view in facts.views:
                m.execute(view)
            (scheduler.run if facts.has_waits else run_thread_loop)(m, loop)
            barriers.end_of_kernel(m, kernel)
        if m.logs:
            m.logs[-1].absorb(log)
        owners = numbers // cluster if facts.needs_ordering else numbers
        accesses += [(access, owners) for access in log.accesses.values()]
    m.racing -= 1
    m.kernel, m.mask, m.jumped, m.ordering = None, mask, jumped, ordering
    if m.execution.settings.races and blocks > 1:
        barriers.check_races(m, accesses, "is in another block than")


def _extents(m: Machine, facts: KernelFacts) -> dict[str, int]:
    extents: dict[str, int] = {}
    for loop in facts.loops:
        if loop.thread not in (*_BLOCKS, *_THREADS, *CLUSTER_THREADS):
            raise unsupported(f"the thread {loop.thread}")
        if loop.thread in m.frame.launch:
            extent = m.frame.launch[loop.thread]
        else:
            _bind_early(m, loop.extent)
            extent = loops.iterations(m, loop).most
        extents[loop.thread] = max(extent, extents.get(loop.thread, 0))
    return extents


def _bind_early(m: Machine, expr: tir.Expr) -> None:
    """Evaluates the variables of `expr` that are bound only within the kernel."""
    definitions = m.frame.facts.definitions
    for var in walk.subexpressions(expr):
        if isinstance(var, tir.Var) and var not in m.frame.variables and var in definitions:
            _bind_early(m, definitions[var])
            m.frame.variables[var] = m.evaluate(definitions[var])


def _state(
    m: Machine, facts: KernelFacts, extents: dict[str, int], blocks: Array, count: int
) -> KernelState:
    threads = along(np.arange(count), m.axes + 1)
    cluster = math.prod(extents.get(name, 1) for name in CLUSTER_THREADS)
    indices = _digits(threads, _THREADS, extents)
    if cluster == 1:
        indices |= _digits(blocks, (*_BLOCKS, *CLUSTER_THREADS), extents)
    else:
        indices |= _in_clusters(blocks, cluster, extents)
    unsynced = _without_implied_barriers(m, facts.loops[0])
    warp_size, watched = m.frame.function.warp_size, m.execution.settings.races and count > 1
    return KernelState(
        facts, m.axes + 1, threads, warp_size, indices, extents, unsynced, watched=watched
    )


def _digits(numbers: Array, names: Sequence[str], extents: Mapping[str, int]) -> dict[str, Value]:
    """The indices that `numbers` have along some axes, of which the first changes fastest."""
    indices: dict[str, Value] = {}
    for name in names:
        if name in extents:
            indices[name] = numbers % extents[name] if extents[name] > 1 else 0
            numbers = numbers // extents[name]
    return indices


def _in_clusters(blocks: Array, size: int, extents: Mapping[str, int]) -> dict[str, Value]:
    """The indices of blocks that are numbered cluster by cluster."""
    indices = _digits(blocks % size, CLUSTER_THREADS, extents)
    sides = dict(zip(_BLOCKS, CLUSTER_THREADS, strict=True))
    counts = {name: extents.get(name, 1) // extents.get(side, 1) for name, side in sides.items()}
    for name, index in _digits(blocks // size, _BLOCKS, counts).items():
        indices[name] = index * extents.get(sides[name], 1) + indices.get(sides[name], 0)
    return indices


def _without_implied_barriers(m: Machine, kernel: tir.For) -> dict[tuple[str, bool], str]:
    """By scope and volatility, the shared memory that has only written barriers, and why."""
    function, history = m.frame.function, m.execution.settings.barriers
    kinds = itertools.product(SHARED_SCOPES, (False, True))
    reasons = {kind: why_not_implied(function, kernel, *kind, history) for kind in kinds}
    return {kind: reason for kind, reason in reasons.items() if reason}


@contextmanager
def only_threads(m: Machine, kernel: KernelState, members: Array) -> Iterator[bool]:
    """Narrows the axis of threads to `members`, and gives whether any of them runs.

    What they access meanwhile is not checked for races with the other threads of their block.
    """
    frame, axis = m.frame, kernel.axis
    variables, mask, guard, around = frame.variables, m.mask, m.guard, m.loops
    shape, lanes, watched = m.shape, m.lanes, kernel.watched
    m.shape = (*shape[: -axis - 2], len(members), *shape[-axis - 1 :])
    m.lanes = math.prod(m.shape)
    kernel.watched, kernel.narrowed = False, True
    m.mask, m.guard = both(True, take(mask, members, axis)), take(guard, members, axis)
    m.loops = tuple((name, take(value, members, axis)) for name, value in around)
    frame.variables = _Narrowed(variables, members, axis)
    jumped = m.jumped
    m.jumped = {kind: take(waiting, members, axis) for kind, waiting in jumped.items()}
    yield m.mask is not False
    m.jumped = jumped
    frame.variables, m.mask, m.guard, m.loops = variables, mask, guard, around
    m.shape, m.lanes, kernel.watched, kernel.narrowed = shape, lanes, watched, False


class _Narrowed(dict[tir.Var | tir.Buffer, Value]):
    """The variables as some of the threads see them."""

    def __init__(self, variables: dict[tir.Var | tir.Buffer, Value], members: Array, axis: int):
        super().__init__()
        self._variables, self._members, self._axis = variables, members, axis

    def __missing__(self, name: tir.Var | tir.Buffer) -> Value:
        self[name] = narrowed(self._variables[name], self._members, self._axis)
        return self[name]
