"""Atomic operations. Threads take their turns in the order of their numbers, or against it."""

from __future__ import annotations

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.arithmetic import wrap
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Value, join, split, worst
from goldtest.semantics.interpreter.tir import access, pointers
from goldtest.semantics.interpreter.tir.machine import NODE_COST, Handler, Machine
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.types import VOID, ValueType
from goldtest.semantics.outcome import unsupported

_TWO_ORDERS = "atomic operations were tried in two orders of the threads, among many"


def _atomic(m: Machine, call: tir.Intrinsic) -> Value:
    op, kind = pointers.text(call.args[0]), call.args[-1].type
    _refuse_unknown_order(m, call, op, kind)
    pointer = pointers.pointer(m, call.args[1])
    pointers.require_aligned(m, pointer, kind.bits // 8)
    target = pointers.elements_at(pointer, kind, 0, call.args[1])
    operands = [m.evaluate(arg) for arg in call.args[2:]]
    access.refuse_stray_load(m, operands[-1])
    address = access.touch(m, target, "the atomic operation on", is_store=True, is_atomic=True)
    codes = worst(split(operands[0])[1], split(operands[-1])[1])

    # Transposed, the lanes are in the order of serial loops.
    running = np.broadcast_to(m.mask, m.shape).T
    columns = [address, 0 if codes is None else codes]
    columns += [m.arithmetic.array(split(value)[0], kind) for value in operands]
    cells, codes, *values = (np.broadcast_to(column, m.shape).T[running] for column in columns)
    _refuse_mixed(m, op, pointer.memory, cells)
    old = np.zeros(m.shape, values[0].dtype if not m.symbolic else object)
    old_codes = np.zeros(m.shape, np.int64)
    seen, seen_codes = old.T[running], old_codes.T[running]
    turns = _turns(cells)
    for turn in reversed(turns) if m.execution.reverses_atomics else turns:
        m.execution.spend(10 * NODE_COST)
        before, more = pointer.memory.read(kind, cells[turn])
        seen[turn], seen_codes[turn] = before, 0 if more is None else more
        after = _updated(m, op, kind, before, [value[turn] for value in values])
        left = codes[turn] if op == "exch" else np.maximum(codes[turn], seen_codes[turn])
        pointer.memory.write(kind, cells[turn], after, left if left.any() else None)
    old.T[running], old_codes.T[running] = seen, seen_codes
    return join(old, old_codes)


def _refuse_unknown_order(m: Machine, call: tir.Intrinsic, op: str, kind: ValueType) -> None:
    """Refuses a run whose verdict would hang on the order that is chosen here."""
    is_used = call.type is not VOID or op in ("exch", "cas")
    if m.guard is not True or kind.lanes > 1:
        raise unsupported("an atomic operation on a vector, or under a condition on the data")
    if m.symbolic and (is_used or kind.kind == "float"):
        raise unsupported("an atomic operation whose result depends on the order of threads")
    if is_used and m.frame.facts.has_fences:
        raise unsupported("threads that wait for each other through atomics and fences")
    if is_used:
        m.execution.uses_order_of_atomics = True
        m.execution.note(_TWO_ORDERS)


def _refuse_mixed(m: Machine, op: str, memory: Memory, cells: Array) -> None:
    """Operations of different kinds on one element give a result that depends on their order."""
    if m.kernel is None:
        return
    kinds = m.execution.atomic_kinds.setdefault((m.kernel.facts.loops[0], memory), {})
    for cell in np.unique(cells).tolist():
        if kinds.setdefault(cell, op) != op:
            raise unsupported(f"an atomic {kinds[cell]} and an atomic {op} of one element")


def _turns(cells: Value) -> list[Value]:
    """Splits the lanes into rounds, in each of which no two have the same cell."""
    order = np.argsort(cells, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    by_turn = np.argsort(turn, kind="stable")
    return np.split(order[by_turn], np.flatnonzero(np.diff(turn[by_turn])) + 1)


def _updated(m: Machine, op: str, kind: ValueType, old: Value, operands: list[Value]) -> Value:
    arithmetic = m.arithmetic
    if op == "exch":
        return operands[0]
    if op == "cas":
        matches = arithmetic.binary("eq", kind, old, operands[0])
        return arithmetic.select(matches, operands[1], old, kind)
    result = arithmetic.binary(op, kind, old, operands[0])
    return wrap(result, kind) if kind.is_integer and not arithmetic.is_symbolic(result) else result


INTRINSICS: dict[str, Handler] = {
    GpuOp.ATOMIC.value: _atomic,
    GpuOp.FENCE.value: lambda m, call: None,
}
