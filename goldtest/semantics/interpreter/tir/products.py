"""The product of matrices whose elements lie along the lanes of a vector."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter.poison import Value, join, split, worst
from goldtest.semantics.interpreter.tir.expressions import checked_binary
from goldtest.semantics.interpreter.tir.lanes import vector_lanes
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import ValueType


def converted(m: Machine, value: Value, source: ValueType, target: ValueType) -> Value:
    plain, codes = split(value)
    return join(m.arithmetic.cast(plain, source, target), codes)


def combined(m: Machine, node: tir.Expr, op: str, kind: ValueType, a: Value, b: Value) -> Value:
    """Applies an operator to values that may be poison. `node` is for messages."""
    (a, a_codes), (b, b_codes) = split(a), split(b)
    return checked_binary(m, node, op, kind, a, b, worst(a_codes, b_codes))


def multiply_add(
    m: Machine,
    node: tir.Expr,
    kind: ValueType,
    matrices: tuple[Value, Value, Value],
    sizes: tuple[int, int, int],
) -> Value:
    """A @ B + C, summed in order. All are row-major; `sizes` are the rows, columns and depth."""
    (a, b, total), (rows, columns, depth) = matrices, sizes
    row, column = np.divmod(np.arange(rows * columns), columns)
    m.execution.spend(4 * rows * columns * depth * m.lanes)
    for k in range(depth):
        factors = vector_lanes(a, row * depth + k), vector_lanes(b, k * columns + column)
        total = combined(m, node, "add", kind, total, combined(m, node, "mul", kind, *factors))
    return total
