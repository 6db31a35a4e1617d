"""Relax's most common operators, as formulas for one element.

The interpreter defines the operators on whole arrays, and a test holds these to that. None of them
uses TVM's legalisation. An operator that is not here is equal only to a call of itself.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import ml_dtypes

from goldtest.semantics.affine.building import (
    ZERO,
    Exprs,
    LazyArray,
    binary,
    cast,
    combined,
    elementwise,
    is_number,
    is_same_extent,
    whole,
)
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import FLOAT32, value_type

Axes = Sequence[int] | None
_FUNCTIONS = "ceil cos erf exp floor log rsqrt sigmoid sin sqrt tan tanh"
_BINARY = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"},
    **{"maximum": "max", "minimum": "min", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
}


def _function(name: str, x: LazyArray) -> LazyArray:
    _require(x.type.kind == "float")
    return _widened(x).call(name).cast(x.type) if name == "erf" else x.call(name)


def _gelu(x: LazyArray) -> LazyArray:
    return x * (_function("erf", x * math.sqrt(0.5)) * 0.5 + 0.5)


def _gelu_tanh(x: LazyArray) -> LazyArray:
    inner = x * math.sqrt(2 / math.pi) * (x * 0.044715 * x + 1)
    return x * 0.5 * (_function("tanh", inner) + 1)


def _where(condition: LazyArray, a: LazyArray, b: LazyArray) -> LazyArray:
    _require(condition.type.kind == "bool" and a.type is b.type)
    return elementwise(lambda c, x, y: tir.Select(x.type, c, x, y, False), condition, a, b)


def _fold(name: str, x: LazyArray, *, axis: Axes, keepdims: bool = True) -> LazyArray:
    kind = x.type
    _require(kind.kind != "bool")
    most = kind.high if kind.is_integer else float(ml_dtypes.finfo(kind.dtype).max)
    start = {"add": 0, "mul": 1, "min": most, "max": kind.low if kind.is_integer else -most}[name]
    return x.reduce(name, range(x.ndim) if axis is None else axis, start, keepdims)


def _mean(x: LazyArray, *, axis: Axes, keepdims: bool = True) -> LazyArray:
    _require(x.type.kind == "float")
    count = _product(x.shape if axis is None else [x.shape[each] for each in axis])
    divisor = (
        tir.Const(x.type, count.value) if isinstance(count, tir.Const) else cast(count, x.type)
    )
    return _fold("add", x, axis=axis, keepdims=keepdims) / x.like((), lambda _: divisor)


def _softmax(x: LazyArray, *, axis: int) -> LazyArray:
    powers = _function("exp", x - _fold("max", x, axis=[axis]))
    return powers / _fold("add", powers, axis=[axis])


def _layer_norm(
    x: LazyArray,
    gamma: LazyArray,
    beta: LazyArray,
    *,
    axes: list[int],
    epsilon: float,
    center: bool,
    scale: bool,
) -> LazyArray:
    _require(center and scale and _are_sorted(axes, x.ndim))
    deviation = _widened(x) - _mean(_widened(x), axis=axes)
    normal = deviation * (_mean(deviation * deviation, axis=axes) + epsilon).call("rsqrt")
    return normal.cast(x.type) * gamma.along(axes, x.ndim) + beta.along(axes, x.ndim)


def _rms_norm(x: LazyArray, weight: LazyArray, *, axes: list[int], epsilon: float) -> LazyArray:
    _require(_are_sorted(axes, x.ndim))
    wide = _widened(x)
    scale = (_mean(wide * wide, axis=axes) + epsilon).call("rsqrt")
    return (scale * wide * _widened(weight).along(axes, x.ndim)).cast(x.type)


def _matmul(a: LazyArray, b: LazyArray, *, out_dtype: str | None) -> LazyArray:
    kind = value_type(out_dtype) if out_dtype else a.type
    _require(is_same_extent(a.shape[-1], b.shape[-min(b.ndim, 2)]))
    if a.ndim > 1 and b.ndim > 1:
        a = a.along(range(a.ndim), a.ndim + 1)
        b = b.along([*range(b.ndim - 2), -2, -1], b.ndim + 1)
    elif b.ndim > 1:
        a = a.along([0], 2)
    depth = -2 if b.ndim > 1 else -1
    return _fold("add", a.cast(kind) * b.cast(kind), axis=[depth], keepdims=False)


def _conv(
    x: LazyArray,
    weight: LazyArray,
    *,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str | None,
) -> LazyArray:
    rank, kind = len(strides), value_type(out_dtype) if out_dtype else x.type
    space = "DHW"[-rank:]
    _require(sorted(data_layout) == sorted(out_layout) == sorted("NC" + space))
    _require(sorted(kernel_layout) == sorted("OI" + space) and len(padding) == 2 * rank)
    x = _permute_dims(x, axes=[data_layout.index(axis) for axis in "NC" + space])
    weight = _permute_dims(weight, axes=[kernel_layout.index(axis) for axis in "OI" + space])
    filters, channels, *window = _numbers(weight.shape)
    _require(is_number(x.shape[1], channels * groups) and filters % groups == 0)
    extents = []
    for axis in range(rank):
        room = padding[axis] + padding[axis + rank] - dilation[axis] * (window[axis] - 1) - 1
        steps = binary("floordiv", binary("add", x.shape[2 + axis], room), strides[axis])
        extents.append(binary("add", steps, 1))

    def product(indices: Exprs) -> tir.Expr:
        batch, feature, channel = indices[0], indices[1], indices[2 + rank]
        first = binary("mul", binary("floordiv", feature, filters // groups), channels)
        places, is_inside = [], []
        for axis, offset in enumerate(indices[3 + rank :]):
            corner = binary("sub", binary("mul", indices[2 + axis], strides[axis]), padding[axis])
            places.append(binary("add", corner, binary("mul", offset, dilation[axis])))
            is_inside += [binary("ge", places[-1], 0), binary("lt", places[-1], x.shape[2 + axis])]
        element = x.at([batch, binary("add", first, channel), *places])
        inside = reduce(partial(binary, "and"), is_inside)
        padded = tir.Select(x.type, inside, element, tir.Const(x.type, 0), True)
        return binary(
            "mul", cast(padded, kind), cast(weight.at([feature, *indices[2 + rank :]]), kind)
        )

    products = x.like((x.shape[0], weight.shape[0], *extents, *weight.shape[1:]), product)
    result = _fold("add", products, axis=range(2 + rank, products.ndim), keepdims=False)
    return _permute_dims(result, axes=[("NC" + space).index(axis) for axis in out_layout])


def _permute_dims(x: LazyArray, *, axes: Axes) -> LazyArray:
    order = list(reversed(range(x.ndim))) if axes is None else [axis % x.ndim for axis in axes]
    shape = [x.shape[axis] for axis in order]
    return x.moved(shape, lambda indices: [indices[order.index(a)] for a in range(x.ndim)])


def _reshape(x: LazyArray, shape: Exprs) -> LazyArray:
    """Axes that both shapes begin with are left alone, so that they may have any size."""
    old, new = ([a for a, e in enumerate(s) if not is_number(e, 1)] for s in (x.shape, shape))
    kept = {}
    while old and new and is_same_extent(x.shape[old[0]], shape[new[0]]):
        kept[old[0]] = new.pop(0)
        del old[0]
    counts = _product([x.shape[a] for a in old]), _product([shape[a] for a in new])
    x.body.append(tir.Assert(0, binary("eq", *counts), "the number of elements stays"))

    def source(indices: Exprs) -> Exprs:
        found = [indices[kept[axis]] if axis in kept else ZERO for axis in range(x.ndim)]
        position: tir.Expr = ZERO
        for axis in new:
            position = binary("add", binary("mul", position, shape[axis]), indices[axis])
        for axis in reversed(old):
            found[axis] = (
                position if axis == old[0] else binary("floormod", position, x.shape[axis])
            )
            position = binary("floordiv", position, x.shape[axis])
        return found

    return x.moved(shape, source)


def _expand_dims(x: LazyArray, *, axis: Sequence[int]) -> LazyArray:
    ndim = x.ndim + len(axis)
    return x.along([a for a in range(ndim) if a not in axis and a - ndim not in axis], ndim)


def _squeeze(x: LazyArray, *, axis: Axes) -> LazyArray:
    named = range(x.ndim) if axis is None else [each % x.ndim for each in axis]
    _numbers([x.shape[each] for each in named])
    return _reshape(x, [e for a, e in enumerate(x.shape) if a not in named or not is_number(e, 1)])


def _broadcast_to(x: LazyArray, shape: Exprs) -> LazyArray:
    return elementwise(lambda element, _: element, x, x.like(shape, lambda _: ZERO))


def _slice(x: LazyArray, axis: int, start: int, extent: int, step: int = 1) -> LazyArray:
    def source(indices: Exprs) -> Exprs:
        return _with(indices, axis, binary("add", binary("mul", indices[axis], step), start))

    return x.moved(_with(x.shape, axis, whole(extent)), source)


def _split(
    x: LazyArray, *, indices_or_sections: int | Sequence[int], axis: int
) -> tuple[LazyArray, ...]:
    (length,), cuts = _numbers([x.shape[axis]]), indices_or_sections
    if isinstance(cuts, int):
        cuts = [-(-length // cuts) * section for section in range(1, cuts)]
    bounds = [0, *cuts, length]
    _require(bounds == sorted(bounds))
    return tuple(_slice(x, axis, start, end - start) for start, end in itertools.pairwise(bounds))


def _strided_slice(
    x: LazyArray,
    axes: Exprs,
    begin: Exprs,
    end: Exprs,
    strides: Exprs = (),
    *,
    assume_inbound: bool,
) -> LazyArray:
    steps = _numbers(strides) or [1] * len(axes)
    for axis, *span in zip(_numbers(axes), _numbers(begin), _numbers(end), steps, strict=True):
        (length,) = _numbers([x.shape[axis]])
        _require(span[2] > 0 and (not assume_inbound or 0 <= span[0] <= span[1] <= length))
        chosen = range(length)[slice(*span)]
        x = _slice(x, axis, chosen.start, len(chosen), chosen.step)
    return x


def _concat(parts: Sequence[LazyArray], *, axis: int | None) -> LazyArray:
    _require(axis is not None)
    return reduce(partial(_join, axis or 0), parts)


def _join(axis: int, a: LazyArray, b: LazyArray) -> LazyArray:
    others = zip(_with(a.shape, axis, ZERO), _with(b.shape, axis, ZERO), strict=True)
    _require(a.type is b.type and all(is_same_extent(*pair) for pair in others))

    def element(indices: Exprs) -> tir.Expr:
        past = binary("sub", indices[axis], a.shape[axis])
        second = b.at(_with(indices, axis, past))
        return tir.Select(second.type, binary("lt", past, 0), a.at(indices), second, True)

    return a.like(_with(a.shape, axis, binary("add", a.shape[axis], b.shape[axis])), element)


def _take(x: LazyArray, places: LazyArray, *, axis: int | None, mode: str) -> LazyArray:
    _require(mode == "fast" and axis is not None and isinstance(places, LazyArray))
    first = (axis or 0) % x.ndim
    end = first + places.ndim
    shape = (*x.shape[:first], *places.shape, *x.shape[first + 1 :])
    return x.moved(shape, lambda i: [*i[:first], places.at(i[first:end]), *i[end:]])


def _widened(x: LazyArray) -> LazyArray:
    _require(x.type.kind == "float")
    return x.cast(FLOAT32) if x.type.bits < 32 else x


def _with(items: Exprs, axis: int, item: tir.Expr) -> list[tir.Expr]:
    changed = list(items)
    changed[axis] = item
    return changed


def _product(extents: Exprs) -> tir.Expr:
    known = math.prod(int(extent.value) for extent in extents if isinstance(extent, tir.Const))
    symbolic = [extent for extent in extents if not isinstance(extent, tir.Const)]
    return reduce(partial(binary, "mul"), symbolic, whole(known))


def _numbers(exprs: Exprs) -> list[int]:
    _require(all(isinstance(expr, tir.Const) for expr in exprs))
    return [int(expr.value) for expr in exprs if isinstance(expr, tir.Const)]


def _are_sorted(axes: Sequence[int], ndim: int) -> bool:
    return [axis % ndim for axis in axes] == sorted({axis % ndim for axis in axes})


def _require(condition: bool) -> None:
    if not condition:
        raise OutOfReach("a use of an operator for which there is no formula")


Definition = Callable[..., LazyArray | tuple[LazyArray, ...]]
#: Each rounds as the interpreter's definition does, but for those of ROUNDED_TWICE.
FORMULAS: dict[str, Definition] = {
    **{name: partial(_function, name) for name in _FUNCTIONS.split()},
    **{name: partial(combined, primitive) for name, primitive in _BINARY.items()},
    "astype": lambda x, *, dtype: x.cast(value_type(dtype)),
    "broadcast_to": _broadcast_to,
    "concat": _concat,
    "expand_dims": _expand_dims,
    "flatten": lambda x: _reshape(x, [_product(x.shape)]),
    "negative": lambda x: x * -1,
    "nn.relu": lambda x: combined("max", x, 0),
    "nn.silu": lambda x: x * _function("sigmoid", x),
    "permute_dims": _permute_dims,
    "reshape": _reshape,
    "split": _split,
    "square": lambda x: x * x,
    "squeeze": _squeeze,
    "strided_slice": _strided_slice,
    "take": _take,
    "where": _where,
    **dict.fromkeys(("nn.conv1d", "nn.conv2d", "nn.conv3d"), _conv),
    "matmul": _matmul,
    "max": partial(_fold, "max"),
    "mean": _mean,
    "min": partial(_fold, "min"),
    "nn.gelu": _gelu,
    "nn.gelu_tanh": _gelu_tanh,
    "nn.layer_norm": _layer_norm,
    "nn.rms_norm": _rms_norm,
    "nn.softmax": _softmax,
    "prod": partial(_fold, "mul"),
    "sum": partial(_fold, "add"),
}
#: On floats of under 32 bits these go through float32, as libraries of mathematics do.
ROUNDED_TWICE = ("erf", "nn.gelu")
