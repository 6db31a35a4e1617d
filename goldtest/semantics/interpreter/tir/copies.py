"""The intrinsics of S-TIR that copy memory."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter.tir import access
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.statements import implied_barriers, store
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, UINT8
from goldtest.semantics.outcome import unsupported


def _size(m: Machine, expr: tir.Expr) -> int:
    size = m.integer(expr, "the size of a copy")
    if not isinstance(size, int):
        raise unsupported("a copy whose size differs between iterations")
    m.execution.spend(4 * max(size, 0) * m.lanes)
    return size


def _dma_copy(m: Machine, call: tir.Intrinsic) -> int:
    positions = np.arange(_size(m, call.args[3]))
    value = access.read(m, access.through_pointer(m, call.args[2], UINT8, positions))
    access.write(m, access.through_pointer(m, call.args[1], UINT8, positions), value)
    return 0


def _cp_async(m: Machine, call: tir.Intrinsic) -> None:
    target, target_start, source, source_start, size, *predicate = call.args
    kind = call.type.scalar
    if predicate or kind is not source.type.scalar or kind is not target.type.scalar:
        raise unsupported("cp_async with a predicate, or between buffers of two types")
    positions = np.arange(_size(m, size) * 8 // kind.bits)
    sources = m.integer(source_start, "an address") + positions
    targets = access.through_pointer(
        m, target, kind, m.integer(target_start, "an address") + positions
    )
    with implied_barriers(m, targets.view):
        access.write(m, targets, access.read(m, access.through_pointer(m, source, kind, sources)))


def _ldg32(m: Machine, call: tir.Intrinsic) -> None:
    """Loads an element where a predicate holds, and stores 0 where it does not."""
    target, wanted, load, index = call.args
    if not isinstance(target, tir.Buffer) or len(target.shape) != 1:
        raise unsupported("ldg32 into anything but a flat buffer")
    zero = tir.Const(load.type, 0)
    value = m.evaluate(tir.Select(load.type, tir.Cast(BOOL, wanted), load, zero, lazy=True))
    store(m, target, (index,), value)


INTRINSICS: dict[str, Handler] = {
    "dma_copy": _dma_copy,
    "s_tir.cp_async_raw": _cp_async,
    "s_tir.ldg32": _ldg32,
}
