"""Binds buffers to memory: allocations, declarations and matched regions."""

from __future__ import annotations

import math

import numpy as np

from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import layouts
from goldtest.semantics.interpreter.tir.access import view_of
from goldtest.semantics.interpreter.tir.lanes import along
from goldtest.semantics.interpreter.tir.machine import KernelState, Machine
from goldtest.semantics.interpreter.tir.views import Pointer, View, compact_strides, scalar_bits
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import unsupported

_MOST_BYTES = 1 << 60
_HUGE_BYTES = 1 << 36
# Each lane's copy starts at a multiple of this, so that any type may view it.
_ALIGNMENT = 8
# The argument of a launch that has the bytes of its dynamic shared memory.
_DYNAMIC_SHARED = "tirx.use_dyn_shared_memory"


def allocate(m: Machine, buffer: tir.Buffer) -> None:
    shape, strides, offset = _geometry(m, buffer)
    count = offset + 1
    for extent, stride in zip(shape, strides, strict=True):
        count = count + (extent - 1) * stride
    for extent in shape:
        count = count * (extent > 0)
    if buffer.strides:
        count = np.maximum(count, shape[0] * strides[0])
    count = max(int(np.max(count * m.mask)), 0)
    if buffer.layout is not None:
        count = layouts.span(buffer.layout, count - int(np.max(offset))) + int(np.max(offset))
    size = -(-count * scalar_bits(buffer.type) * buffer.type.lanes // 8)
    if buffer.scope == "shared.dyn":
        given = m.frame.launch.get(_DYNAMIC_SHARED, m.frame.function.dynamic_shared_bytes)
        size = max(size, given)
    data = new_memory(m, buffer.name, size, buffer.scope, m.frame.facts.across_threads.get(buffer))
    data.memory.is_volatile = buffer in m.frame.facts.volatile
    if m.kernel is not None and buffer.scope.startswith("shared"):
        # An allocation in a loop is the same shared memory in each iteration.
        data.memory.reuses = m.kernel.shared.get(buffer)
        m.kernel.shared.setdefault(buffer, data.memory)
    if buffer in m.frame.facts.movable and buffer not in m.execution.privatised:
        data.memory.movable = buffer
    m.frame.variables[buffer] = View(data, buffer.type, shape, strides, offset, True, buffer.layout)


def new_memory(
    m: Machine, name: str, size: int, scope: str, reduced_over: frozenset[str] | None = None
) -> Pointer:
    """Allocates `size` bytes for each lane, or for each group of threads that shares `scope`."""
    copy: Value = 0
    copies = 1
    private = False
    for axis, length in enumerate(reversed(m.shape[:-1])):
        numbers = along(np.arange(length), axis)
        if m.kernel is not None and axis == m.kernel.axis and not m.kernel.narrowed:
            numbers, private = _owners(m.kernel, scope, reduced_over)
        copy = copy + numbers * copies
        copies *= int(np.max(numbers)) + 1
    stride = size if copies == 1 else math.ceil(size / _ALIGNMENT) * _ALIGNMENT
    if stride * copies > _MOST_BYTES:
        raise unsupported(f"an allocation of {stride * copies} bytes")
    memory = Memory(m.execution, name, stride * copies)
    memory.is_huge = size > _HUGE_BYTES
    memory.scope, memory.depth, memory.private_to_thread = scope, len(m.logs), private
    return Pointer(memory, 0 if copies == 1 else copy * stride, size)


def _owners(
    kernel: KernelState, scope: str, reduced_over: frozenset[str] | None
) -> tuple[Value, bool]:
    """Which copy each thread of a block uses, and whether no race on it is possible."""
    in_thread_loop = any(loop.thread.startswith("threadIdx") for loop in kernel.open)
    if scope.startswith("shared") or (scope.startswith("global") and not in_thread_loop):
        return 0, False
    if scope == "warp":
        return kernel.threads // kernel.warp_size, False
    if scope.startswith(("wmma.", "metal.simdgroup")):
        return kernel.threads // kernel.threads_per_matrix, True
    if reduced_over:
        # All threads that take part in a reduction get its result.
        groups = thread_groups(kernel, reduced_over)
        group_of_thread = np.argsort(groups.ravel()) // groups.shape[1]
        return along(group_of_thread, kernel.axis), True
    return kernel.threads, True


def thread_groups(kernel: KernelState, names: frozenset[str]) -> Value:
    """The threads of a block, with one row for those that differ in the axes `names` alone."""
    order = ["threadIdx.z", "threadIdx.y", "threadIdx.x"]
    grid = kernel.threads.reshape([kernel.extents.get(name, 1) for name in order])
    axes = sorted(range(3), key=lambda axis: order[axis] in names)
    members = math.prod(kernel.extents.get(name, 1) for name in names)
    return grid.transpose(axes).reshape(-1, members)


def declare(m: Machine, buffer: tir.Buffer, data: Value, checks_axes: bool = False) -> None:
    """Passes that merge allocations index past the shape of a view, so that is not checked."""
    shape, strides, offset = _geometry(m, buffer)
    if not isinstance(data, Pointer):
        raise unsupported(f"the buffer {buffer.name}, whose data is no known memory")
    checks_axes = checks_axes or m.execution.settings.checks_declarations
    view = View(data, buffer.type, shape, strides, offset, checks_axes, buffer.layout)
    m.frame.variables[buffer] = view


def match(m: Machine, region: tir.MatchBuffer) -> None:
    buffer, source = region.buffer, view_of(m, region.source)
    if buffer.type is not source.element:
        raise unsupported(f"a match_buffer of {source.element} as {buffer.type}")
    if source.layout is not None or buffer.layout is not None:
        raise unsupported(f"a match_buffer with the layout of {region.source.name}")
    starts = [m.integer(start, "the start of a region") for start in region.starts]
    skipped = len(starts) - len(buffer.shape)
    shape = tuple(m.integer(extent, "a shape") for extent in region.extents[skipped:])
    strides = source.strides[skipped:]
    offset = source.offset + source.flat_index(starts)
    declared = (*buffer.shape, buffer.offset, *buffer.strides)
    for expr, value in zip(declared, (*shape, offset, *strides), strict=False):
        if isinstance(expr, tir.Var):
            m.frame.variables[expr] = value
    m.frame.variables[buffer] = View(source.data, buffer.type, shape, strides, offset, True)


def _geometry(m: Machine, buffer: tir.Buffer) -> tuple[tuple[Value, ...], tuple[Value, ...], Value]:
    shape = tuple([m.integer(extent, "a shape") for extent in buffer.shape])
    strides = tuple([m.integer(stride, "a stride") for stride in buffer.strides])
    return shape, strides or compact_strides(shape), m.integer(buffer.offset, "an offset")
