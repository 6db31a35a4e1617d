"""Intrinsics in which threads exchange values: allreduce and warp shuffles."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter.poison import Poisoned, Value, join, split
from goldtest.semantics.interpreter.tir import barriers, buffers
from goldtest.semantics.interpreter.tir.expressions import choose
from goldtest.semantics.interpreter.tir.lanes import Lane, along, negate, take
from goldtest.semantics.interpreter.tir.machine import Handler, KernelState, Machine
from goldtest.semantics.interpreter.tir.statements import store
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported


def _kernel(m: Machine, call: tir.Intrinsic) -> KernelState:
    if m.kernel is None or m.kernel.narrowed:
        raise unsupported(f"{call.name} outside a kernel")
    if m.guard is not True:
        raise unsupported(f"{call.name} under a condition that depends on the data")
    return m.kernel


def _allreduce(m: Machine, call: tir.Intrinsic) -> None:
    kernel, scope = _kernel(m, call), m.reduce_scope
    if scope is None:
        raise unsupported("tvm_thread_allreduce outside a reduce_scope")
    count = len(scope.results)
    outputs, axes = call.args[count + 2 : 2 * count + 2], call.args[2 * count + 2 :]
    groups = buffers.thread_groups(kernel, _thread_names(m, kernel, axes))
    group, rank = np.divmod(np.argsort(groups.ravel()), groups.shape[1])
    _check_all_take_part(m, kernel, groups[group, (rank + 1) % groups.shape[1]])

    wanted = m.evaluate(call.args[count + 1])
    values = [
        choose(m, wanted, m.evaluate(value), m.evaluate(identity), value.type.scalar)
        for value, identity in zip(call.args[1:], scope.identities, strict=False)
    ]
    distance = 1
    while distance < groups.shape[1]:
        partners = groups[group, np.minimum(rank + distance, groups.shape[1] - 1)]
        combines = along(
            (rank % (2 * distance) == 0) & (rank + distance < groups.shape[1]), kernel.axis
        )
        for left, right, value in zip(scope.left, scope.right, values, strict=True):
            m.frame.variables[left] = value
            m.frame.variables[right] = take(value, partners, kernel.axis)
        values = [
            choose(m, combines, m.evaluate(result), value, result.type.scalar)
            for result, value in zip(scope.results, values, strict=True)
        ]
        distance *= 2
    for output, value in zip(outputs, values, strict=True):
        if not isinstance(output, tir.Load):
            raise unsupported("tvm_thread_allreduce into anything but a buffer's element")
        store(m, output.buffer, output.indices, take(value, groups[group, 0], kernel.axis))


def _thread_names(m: Machine, kernel: KernelState, axes: tuple[tir.Expr, ...]) -> frozenset[str]:
    names = {loop.var: loop.thread for loop in kernel.open}
    found = set()
    for axis in axes:
        while isinstance(axis, tir.Var) and axis in m.frame.facts.definitions:
            axis = m.frame.facts.definitions[axis]
        while isinstance(axis, tir.Cast):
            axis = axis.value
        if isinstance(axis, tir.Var) and names.get(axis, "").startswith("threadIdx."):
            found.add(names[axis])
        elif not isinstance(axis, tir.Const):
            raise unsupported("tvm_thread_allreduce over anything but a threadIdx")
    return frozenset(found)


def _check_all_take_part(m: Machine, kernel: KernelState, neighbours: Value) -> None:
    def describe(lane: Lane) -> Faulted:
        text = "this thread reaches an allreduce that another of its group does not reach"
        return m.now().fault(FaultKind.DIVERGENT_BARRIER, text, lane)

    m.check(negate(take(m.mask, neighbours, kernel.axis)), describe)


def _shuffle(m: Machine, call: tir.Intrinsic) -> Value:
    kernel = _kernel(m, call)
    runs, lane = m.mask, kernel.threads % kernel.warp_size
    if call.name.startswith("tvm_warp_shuffle"):
        mask_expr, value_expr, amount_expr, width_expr, _ = call.args
        width = m.integer(width_expr, "the width of a shuffle")
        # The other code generators drop the mask.
        if m.frame.function.target in ("", "cuda", "nvptx"):
            runs = runs & ((m.integer(mask_expr, "the mask of a shuffle") >> lane) & 1 == 1)
    else:
        value_expr, amount_expr = call.args
        width = kernel.warp_size
    if np.any((width < 1) | (kernel.warp_size % np.maximum(width, 1) != 0)):
        raise unsupported(f"a shuffle whose width does not divide a warp of {kernel.warp_size}")
    value, amount = m.evaluate(value_expr), m.integer(amount_expr, "the lane of a shuffle")
    source = kernel.threads - lane + _source_lane(call.name, lane, amount % kernel.warp_size, width)

    exists = source < kernel.threads.size
    source = source * exists
    received = gather(kernel, value, source)
    moment = m.now()

    def describe(lane: Lane) -> Faulted:
        text = "a shuffle involves a thread that is not in its mask, or does not take part"
        return moment.fault(FaultKind.UNINITIALISED, text, lane)

    takes_part = exists & runs & gather(kernel, runs, source)
    missing = m.poison(negate(takes_part), describe)
    if missing is None:
        barriers.exchange(m, kernel, value_expr)
        return received
    return choose(m, takes_part, received, Poisoned(split(received)[0], missing), call.type.scalar)


def _source_lane(name: str, lane: Value, amount: Value, width: Value) -> Value:
    """The lane that each lane reads: its own, where the shuffle would leave its group of `width`.

    Only an xor may read from an earlier group.
    """
    first = lane - lane % width
    if name.endswith("_up"):
        return np.where(lane - amount >= first, lane - amount, lane)
    if name.endswith(("_down", "_xor")):
        source = lane + amount if name.endswith("_down") else lane ^ amount
        return np.where(source < first + width, source, lane)
    return first + amount % width


def _active_mask(m: Machine, call: tir.Intrinsic) -> Value:
    """A bit for each lane of the thread's warp that exists and runs this call."""
    kernel = _kernel(m, call)
    bits = m.mask * (1 << kernel.threads % kernel.warp_size) % 2**32
    warps = np.add.reduceat(bits, kernel.threads.ravel()[:: kernel.warp_size], -kernel.axis - 2)
    return take(warps, kernel.threads.ravel() // kernel.warp_size, kernel.axis)


def gather(kernel: KernelState, value: Value, source: Value) -> Value:
    """What `value` is in the thread `source` of each lane's block."""
    if type(value) is Poisoned:
        return join(gather(kernel, value.value, source), gather(kernel, value.codes, source))
    axis = -kernel.axis - 2
    if np.ndim(value) < -axis or value.shape[axis] == 1:
        return value
    value, source = np.broadcast_arrays(value, source)
    return np.take_along_axis(value, source, axis)


INTRINSICS: dict[str, Handler] = {
    "tvm_thread_allreduce": _allreduce,
    "tvm_warp_activemask": _active_mask,
    "tvm_warp_shuffle_xor": _shuffle,
    **{
        family + direction: _shuffle
        for family in ("tvm_warp_shuffle", "metal.simd_shuffle", "webgpu.subgroup_shuffle")
        for direction in ("", "_up", "_down")
    },
}
