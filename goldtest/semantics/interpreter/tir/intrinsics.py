"""Evaluates calls of TVM's operators. This file has those on numbers, and the table of all."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter import directed_rounding, poison
from goldtest.semantics.interpreter.arithmetic import INTEGER_FUNCTIONS
from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS, FLOAT_TESTS
from goldtest.semantics.interpreter.memory import smallest_part
from goldtest.semantics.interpreter.poison import Poisoned, Value, join, split, worst
from goldtest.semantics.interpreter.tir import (
    asynchrony,
    atomics,
    barriers,
    collectives,
    copies,
    host,
    matrices,
    mbarriers,
    named_barriers,
    pointers,
    tensor_maps,
    warps,
)
from goldtest.semantics.interpreter.tir.expressions import add_poison, pick_lanes, vector
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.statements import insist
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL, INT32, INT64, value_type
from goldtest.semantics.outcome import FaultKind, unsupported


def evaluate_intrinsic(m: Machine, call: tir.Intrinsic) -> Value:
    if call.name not in _INTRINSICS:
        raise unsupported(f"the intrinsic {call.name}")
    return _INTRINSICS[call.name](m, call)


def _function(m: Machine, call: tir.Intrinsic) -> Value:
    values, codes = [], None
    for arg in call.args:
        value, more = split(m.evaluate(arg))
        values.append(value)
        codes = worst(codes, more)
    kind = call.args[0].type.scalar
    if call.name == "ldexp":
        values[1] = m.arithmetic.cast(values[1], call.args[1].type.scalar, kind)
    if call.name == "clz" and not m.arithmetic.is_symbolic(values[0]):
        codes = add_poison(m, call, codes, values[0] == 0, FaultKind.BAD_OPERAND, values)
    result = m.arithmetic.call(call.name, kind, values)
    if call.name not in FLOAT_TESTS:
        result = m.arithmetic.cast(result, kind, call.type.scalar)
    return join(result, codes)


def _reinterpret(m: Machine, call: tir.Intrinsic) -> Value:
    source, target = call.args[0].type, call.type
    if target.kind == "handle":
        value = m.evaluate(call.args[0])
        if source.kind != "handle" and not (type(value) is int and value == 0):
            return pointers.pointer(m, call.args[0])
        return value if source.kind == "handle" else None
    if source.bits * source.lanes != target.bits * target.lanes or source.kind == "handle":
        raise unsupported(f"reinterpreting {source} as {target}")
    if source.bits == target.bits:
        value, codes = split(m.evaluate(call.args[0]))
        return join(m.arithmetic.reinterpret(value, source.scalar, target.scalar), codes)
    value, codes = vector(m, call.args[0])
    part = smallest_part(source, target)
    shape = (*value.shape[:-1], target.lanes, target.bits // part.bits)
    parts = m.arithmetic.to_parts(value, source.scalar, part).reshape(shape)
    codes = np.repeat(codes, source.bits // part.bits, axis=-1).reshape(shape).max(axis=-1)
    value = m.arithmetic.from_parts(parts, target.scalar, part)
    if value.shape == (1,):
        return join(m.arithmetic.loaded(value[0], target.scalar), codes[0])
    return join(value, codes)


def _binary(op: str, a: tir.Expr, b: tir.Expr) -> tir.Expr:
    return tir.Binary(a.type, op, a, b)


def _as(name: str, expr: tir.Expr) -> tir.Expr:
    return tir.Cast(value_type(f"{name}x{expr.type.lanes}"), expr)


def _fixed_point_product(x: tir.Expr, y: tir.Expr, left: tir.Expr, right: tir.Expr) -> tir.Expr:
    """`(x << left) * y >> right` in 64 bits, with halves rounded up."""
    one = tir.Const(INT64, 1)
    product = _binary("mul", _binary("shift_left", _as("int64", x), left), _as("int64", y))
    half = _binary("shift_left", one, _binary("sub", right, one))
    return _as("int32", _binary("shift_right", _binary("add", product, half), right))


def _q_multiply_shift(m: Machine, call: tir.Intrinsic) -> Value:
    x, y = call.args[:2]
    q, shift = (_as("int64", arg) for arg in call.args[2:])
    left = _binary("max", shift, tir.Const(INT64, 0))
    right = _binary("add", _binary("sub", left, shift), q)
    return m.evaluate(_fixed_point_product(x, y, left, right))


def _q_multiply_shift_per_axis(m: Machine, call: tir.Intrinsic) -> Value:
    x, y = call.args[:2]
    left, right, q, shifts_left = (_as("int64", arg) for arg in call.args[2:6])
    left = _binary("mul", left, shifts_left)
    return m.evaluate(_fixed_point_product(x, y, left, _binary("add", right, q)))


def _dp4a(m: Machine, call: tir.Intrinsic) -> Value:
    a, b, total = call.args
    products = _binary("mul", _as("int32", a), _as("int32", b))
    for lane in range(4):
        total = _binary("add", total, tir.Shuffle(INT32, (products,), (lane,)))
    return m.evaluate(total)


def _active_lane_mask(m: Machine, call: tir.Intrinsic) -> Value:
    base, limit = (m.integer(arg, "a lane mask") for arg in call.args)
    return base + np.arange(call.type.lanes) < limit


def _part_of_vectors(m: Machine, call: tir.Intrinsic) -> Value:
    first = call.type.lanes if call.name == "vectorhigh" else 0
    return pick_lanes(m, call.args, range(first, first + call.type.lanes))


def _undef(m: Machine, call: tir.Intrinsic) -> Value:
    """Poison that is no fault. An argument says what the value is."""
    code = poison.UNDEF
    if call.args:
        code = m.execution.origins.unknown(m.evaluate(call.args[0]))
    return Poisoned(m.arithmetic.constant(0, call.type.scalar), code)


def _assume(m: Machine, call: tir.Intrinsic) -> Value:
    # `T.assume(A[i] == T.undef())` says that A[i] may be overwritten, and nothing of its value.
    if not any(map(_is_undef, walk.subexpressions(call.args[0]))):
        insist(m, call.args[0], FaultKind.BROKEN_ASSUMPTION)
    return m.arithmetic.constant(True, BOOL)


def _is_undef(expr: tir.Expr) -> bool:
    return isinstance(expr, tir.Intrinsic) and expr.name == "undef"


_WITHOUT_EFFECT = ("prefetch", "start_profile_intrinsic", "end_profile_intrinsic")
_INTRINSICS: dict[str, Handler] = {
    **dict.fromkeys((*FLOAT_FUNCTIONS, *FLOAT_TESTS, *INTEGER_FUNCTIONS, "nextafter"), _function),
    **dict.fromkeys(directed_rounding.NAMES, _function),
    **dict.fromkeys(("vectorlow", "vectorhigh", "vectorcombine"), _part_of_vectors),
    **dict.fromkeys(_WITHOUT_EFFECT, lambda m, call: 0),
    **asynchrony.INTRINSICS,
    **atomics.INTRINSICS,
    **mbarriers.INTRINSICS,
    **named_barriers.INTRINSICS,
    **pointers.INTRINSICS,
    **tensor_maps.INTRINSICS,
    **warps.INTRINSICS,
    **collectives.INTRINSICS,
    **copies.INTRINSICS,
    **host.INTRINSICS,
    **matrices.INTRINSICS,
    "reinterpret": _reinterpret,
    "q_multiply_shift": _q_multiply_shift,
    "q_multiply_shift_per_axis": _q_multiply_shift_per_axis,
    "dp4a": _dp4a,
    "get_active_lane_mask": _active_lane_mask,
    "undef": _undef,
    "assume": _assume,
    "tvm_storage_sync": lambda m, call: barriers.barrier(m, m.evaluate(call.args[0])),
}
