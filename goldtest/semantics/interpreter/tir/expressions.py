"""Evaluates expressions other than calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from goldtest.semantics.interpreter import undefined
from goldtest.semantics.interpreter.poison import (
    OVERFLOW,
    Codes,
    Poisoned,
    Value,
    join,
    split,
    worst,
)
from goldtest.semantics.interpreter.tir import access, indirect
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, at, both, negate
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL, INT64, ValueType
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported


def _variable(m: Machine, node: tir.Var) -> Value:
    try:
        return m.frame.variables[node]
    except KeyError:
        raise unsupported(f"the variable {node.name}, which nothing binds") from None


def _unknown(m: Machine, node: tir.Unknown) -> Value:
    raise unsupported(node.name)


def _constant(m: Machine, node: tir.Const) -> Value:
    if node.type.is_integer and node.value >= 0:
        return node.value
    return m.arithmetic.constant(node.value, node.type)


def _binary(m: Machine, node: tir.Binary) -> Value:
    a, b = m.evaluate(node.a), m.evaluate(node.b)
    if node.op in undefined.DIVISIONS and node.a.type.scalar.is_integer:
        _check_division(m, node, node.a.type.scalar, split(a)[0], *split(b))
    if type(a) is not Poisoned and type(b) is not Poisoned:
        return checked_binary(m, node, node.op, node.a.type.scalar, a, b, None)
    if node.op in ("and", "or"):
        return _logical(m, node.op, a, b)
    (a, a_codes), (b, b_codes) = split(a), split(b)
    return checked_binary(m, node, node.op, node.a.type.scalar, a, b, worst(a_codes, b_codes))


def checked_binary(
    m: Machine, node: tir.Expr, op: str, kind: ValueType, a: Value, b: Value, codes: Codes | None
) -> Value:
    """Applies an operator to operands that have the poison `codes`. `node` is for messages."""
    result = m.arithmetic.binary(op, kind, a, b)
    if kind.is_integer:
        if m.symbolic and (m.arithmetic.is_symbolic(a) or m.arithmetic.is_symbolic(b)):
            pass  # A term carries its own conditions.
        elif op in undefined.SHIFTS:
            bad = undefined.is_bad_shift(kind, b)
            codes = add_poison(m, node, codes, bad, FaultKind.BAD_SHIFT, (a, b))
        elif op in undefined.CAN_OVERFLOW and not m.arithmetic.wraps(kind):
            bad = undefined.overflows(op, kind, a, b, result)
            if bad is not False:
                codes = add_poison(m, node, codes, bad, FaultKind.OVERFLOW, (a, b))
                result = result * negate(bad)
    return result if codes is None else join(result, codes)


def _check_division(
    m: Machine, node: tir.Expr, kind: ValueType, a: Value, b: Value, codes: Codes | None
) -> None:
    """Checks a division of integers. `codes` is the poison of the divisor `b`.

    A division traps even if `a` is poison or nothing uses the result, so it is no mere poison.
    """
    if type(b) is int and b > 0:
        return
    binary = m.arithmetic.binary
    is_zero = binary("eq", kind, b, 0)
    operands = walk.operands(node)
    describe = _describer(m, node, FaultKind.DIVISION_BY_ZERO, (a, b), operands[1:])
    m.check(is_zero if codes is None else binary("and", BOOL, is_zero, codes == 0), describe)
    if kind.kind == "int":
        too_large = binary("and", BOOL, binary("eq", kind, a, kind.low), binary("eq", kind, b, -1))
        m.check(too_large, _describer(m, node, FaultKind.OVERFLOW, (a, b), operands))


def add_poison(
    m: Machine,
    node: tir.Expr,
    codes: Codes | None,
    bad: Mask,
    kind: FaultKind,
    operands: Sequence[Value],
) -> Codes | None:
    """`codes`, with new ones for the `bad` lanes that had none."""
    if codes is not None:
        bad = bad & (codes == 0)
    describe = _describer(m, node, kind, operands, walk.operands(node))
    return worst(codes, m.poison(bad, describe, OVERFLOW if kind is FaultKind.OVERFLOW else 0))


def _describer(
    m: Machine,
    node: tir.Expr,
    kind: FaultKind,
    operands: Sequence[Value],
    causes: Sequence[tir.Expr],
) -> Callable[[Lane], Faulted]:
    moment, frame = m.now(), m.frame

    def describe(lane: Lane) -> Faulted:
        values = " and ".join(str(at(operand, lane)) for operand in operands)
        text = f"{walk.show(node)}, of type {node.type}, is applied to {values}"
        return moment.fault(kind, text, lane, depends_on=frame.dependence(*causes))

    return describe


def _logical(m: Machine, op: str, a: Value, b: Value) -> Value:
    """`and` or `or` with poison. A defined operand that decides the result hides the other.

    It does not hide an overflow, as TVM's simplifier takes it that neither operand has one.
    """
    (x, x_codes), (y, y_codes) = split(a), split(b)
    if m.arithmetic.is_symbolic(x) or m.arithmetic.is_symbolic(y):
        terms = access.as_terms(m, a, BOOL), access.as_terms(m, b, BOOL)
        return m.arithmetic.binary(op, BOOL, *terms)
    decided = False
    for value, codes in ((x, x_codes), (y, y_codes)):
        decided = decided | ((value == (op == "or")) & (True if codes is None else codes == 0))
    codes = worst(x_codes, y_codes)
    assert codes is not None
    stays = negate(decided) | (codes & OVERFLOW != 0)
    return join(m.arithmetic.binary(op, BOOL, x, y), codes * stays)


def _cast(m: Machine, node: tir.Cast) -> Value:
    value, codes = split(m.evaluate(node.value))
    source, target = node.value.type.scalar, node.type.scalar
    if source.kind == "float" and target.is_integer and not m.arithmetic.is_symbolic(value):
        bad = undefined.is_bad_cast(value, target)
        codes = add_poison(m, node, codes, bad, FaultKind.BAD_CAST, (value,))
    return join(m.arithmetic.cast(value, source, target), codes)


@contextmanager
def where(m: Machine, condition: Value) -> Iterator[bool]:
    """Runs only the lanes in which a defined condition holds. Gives whether there may be any."""
    mask, guard = m.mask, m.guard
    if m.symbolic and m.arithmetic.is_symbolic(condition):
        m.guard = m.arithmetic.binary("and", BOOL, guard, condition)
    else:
        m.mask = both(mask, condition)
    yield m.mask is not False
    m.guard = guard
    m.restore(mask)


def _select(m: Machine, node: tir.Select) -> Value:
    kind = node.type.scalar
    if not node.lazy:
        condition = m.evaluate(node.condition)
        m.record_branch(node.condition, split(condition)[0])
        return choose(m, condition, m.evaluate(node.then), m.evaluate(node.otherwise), kind)
    # Where the condition is poison, so is the result, whichever side is evaluated.
    condition = m.evaluate(node.condition)
    holds, codes = split(condition)
    m.record_branch(node.condition, holds)
    sides = []
    for side, runs in (
        (node.then, holds),
        (node.otherwise, m.arithmetic.call("not", BOOL, [holds])),
    ):
        if codes is not None:
            runs = m.arithmetic.binary("and", BOOL, runs, codes == 0)
        with where(m, runs) as any_runs:
            if any_runs:
                sides.append(m.evaluate(side))
    if len(sides) == 2:
        return choose(m, condition, sides[0], sides[1], kind)
    value, value_codes = split(sides[0] if sides else m.arithmetic.constant(0, kind))
    return join(value, worst(codes, value_codes))


def choose(m: Machine, condition: Value, a: Value, b: Value, kind: ValueType) -> Value:
    """Selects between values that may be poison. That of the other side is dropped."""
    condition, codes = split(condition)
    if m.arithmetic.is_symbolic(condition):
        a, b = access.as_terms(m, a, kind), access.as_terms(m, b, kind)
    if kind.kind == "handle" and (np.ndim(condition) or m.arithmetic.is_symbolic(condition)):
        raise unsupported("a choice between pointers")
    (a, a_codes), (b, b_codes) = split(a), split(b)
    if a_codes is not None or b_codes is not None:
        a_codes, b_codes = (0 if side is None else side for side in (a_codes, b_codes))
        codes = worst(codes, np.where(condition, a_codes, b_codes)[()])
    return join(m.arithmetic.select(condition, a, b, kind), codes)


def _load(m: Machine, node: tir.Load) -> Value:
    target = access.elements(m, node.buffer, node.indices)
    read = indirect.read if indirect.is_indirect(m, target) else access.read
    if node.predicate is None:
        return read(m, target)
    kind = node.type.scalar
    wanted = m.defined(node.predicate, "a predicate")
    zero = value = m.arithmetic.constant(0, kind)
    with where(m, wanted) as any_runs:
        if any_runs:
            value = read(m, target)
    moment = m.now()
    text = f"a lane of {node.buffer.name} that the predicate of its load leaves out"
    code = m.execution.origins.add(1, lambda _: moment.fault(FaultKind.UNINITIALISED, text, ()))
    return choose(m, wanted, value, Poisoned(zero, code), kind)


def _ramp(m: Machine, node: tir.Ramp) -> Value:
    kind = node.type.scalar
    base, base_codes = split(m.evaluate(node.base))
    stride, stride_codes = split(m.evaluate(node.stride))
    counts = m.arithmetic.cast(np.arange(node.type.lanes), INT64, kind)
    steps, codes = split(checked_binary(m, node, "mul", kind, stride, counts, stride_codes))
    return checked_binary(m, node, "add", kind, base, steps, worst(base_codes, codes))


def vector(m: Machine, expr: tir.Expr) -> tuple[Value, Codes]:
    """The value and the codes of `expr`, as arrays with all its lanes along the last axis."""
    value, codes = split(m.evaluate(expr))
    value = m.arithmetic.array(value, expr.type.scalar)
    zeros = np.zeros(expr.type.lanes, np.int64)
    spread = np.broadcast_arrays(value, zeros if codes is None else zeros + codes)
    return spread[0], spread[1]


def pick_lanes(m: Machine, vectors: Sequence[tir.Expr], indices: Sequence[int]) -> Value:
    """The lanes `indices` of the concatenation of `vectors`."""
    parts = [vector(m, expr) for expr in vectors]
    lead = np.broadcast_shapes(*(value.shape[:-1] for value, _ in parts))
    columns = []
    for arrays in zip(*parts, strict=True):
        whole = [np.broadcast_to(array, (*lead, array.shape[-1])) for array in arrays]
        if any(array.dtype == object for array in whole):
            whole = [m.arithmetic.stored(array, vectors[0].type.scalar) for array in whole]
        columns.append(np.concatenate(whole, axis=-1)[..., list(indices)])
    if columns[0].shape == (1,):
        value = m.arithmetic.loaded(columns[0][0], vectors[0].type.scalar)
        return join(value, columns[1][0])
    return join(columns[0], columns[1])


def _let(m: Machine, node: tir.Let) -> Value:
    m.frame.variables[node.var] = m.evaluate(node.value)
    return m.evaluate(node.body)


HANDLERS: dict[type, Handler] = {
    tir.Var: _variable,
    tir.Buffer: lambda m, node: access.view_of(m, node).data,
    tir.Unknown: _unknown,
    tir.Const: _constant,
    tir.Text: lambda m, node: node.value,
    tir.Binary: _binary,
    tir.Cast: _cast,
    tir.Select: _select,
    tir.Load: _load,
    tir.Ramp: _ramp,
    tir.Broadcast: lambda m, node: m.evaluate(node.value),
    tir.Shuffle: lambda m, node: pick_lanes(m, node.vectors, node.indices),
    tir.Let: _let,
}
