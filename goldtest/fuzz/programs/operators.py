"""Writes random calls of Relax operators. TVM's type inference refuses those that make no sense."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import Protocol

_UNARY = [
    "nn.relu",
    "abs",
    "negative",
    "square",
    "sign",
    "floor",
    "ceil",
    "round",
    "sigmoid",
    "tanh",
    "nn.silu",
    "nn.gelu",
]
_BINARY = ["add", "add", "add", "subtract", "multiply", "multiply", "maximum", "minimum"]
_REDUCTIONS = ["sum", "sum", "max", "min", "mean", "prod", "variance"]
_DTYPES = ("float32", "float32", "float16", "float64", "int32", "int64", "int8")


class Operands(Protocol):
    """The tensor `x` that a call is to take, and a supply of others."""

    random: Random
    x: str
    shape: tuple[int, ...]
    dtype: str

    def tensor(self, shape: tuple[int, ...]) -> str:
        """An earlier value, a new parameter or a constant, with the dtype of `x`."""

    def indices(self, shape: tuple[int, ...], limit: int) -> str:
        """A constant of indices below `limit`."""


def _axis(on: Operands) -> int:
    return on.random.randrange(-len(on.shape), len(on.shape))


def _axes(on: Operands) -> list[int]:
    rank = len(on.shape)
    chosen = on.random.sample(range(rank), on.random.randint(1, rank))
    return [axis - rank if on.random.random() < 0.3 else axis for axis in chosen]


def _flag(on: Operands) -> bool:
    return on.random.random() < 0.5


def _size(on: Operands) -> int:
    return on.random.choice((1, 2, 2, 3, 4, on.shape[-1] if on.shape else 1))


def _resized(on: Operands, axis: int, length: int) -> tuple[int, ...]:
    shape = list(on.shape)
    shape[axis] = length
    return tuple(shape)


def _broadcast_shape(on: Operands) -> tuple[int, ...]:
    if _flag(on):
        return on.shape
    kept = on.shape[on.random.randint(0, len(on.shape)) :]
    return tuple(length if on.random.random() < 0.7 else 1 for length in kept)


def _binary(on: Operands) -> str:
    operands = on.random.sample([on.x, on.tensor(_broadcast_shape(on))], 2)
    return f"R.{on.random.choice(_BINARY)}({operands[0]}, {operands[1]})"


def _where(on: Operands) -> str:
    other = on.tensor(_broadcast_shape(on))
    return f"R.where(R.less({on.x}, {other}), {on.x}, {on.tensor(on.shape)})"


def _permuted(on: Operands, shape: tuple[int, ...]) -> str:
    """A tensor of this shape that `permute_dims` makes."""
    order = on.random.sample(range(len(shape)), len(shape))
    source = tuple(shape[order.index(axis)] for axis in range(len(shape)))
    if order == sorted(order, reverse=True) and _flag(on):
        return f"R.permute_dims({on.tensor(source)})"
    return f"R.permute_dims({on.tensor(source)}, {order})"


def _matmul(on: Operands) -> str:
    """A product whose right side has one of the forms that passes look for."""
    random, inner = on.random, on.shape[-1]
    batch = random.choice(((), (), (), on.shape[:-2], (2,)))
    shape = (inner,) if random.random() < 0.1 else (*batch, inner, _size(on))
    form = random.choice(("plain", "plain", "permuted", "sum", "product", "taken"))
    if form == "permuted":
        right = _permuted(on, shape)
    elif form == "sum":
        right = f"R.add({on.tensor(shape)}, {on.tensor(shape)})"
    elif form == "product":
        middle = _size(on)
        right = f"R.matmul({on.tensor((*batch, inner, middle))}, {on.tensor((middle, shape[-1]))})"
    elif form == "taken":
        axis = random.randrange(len(shape))
        table = on.tensor((*shape[:axis], 3, *shape[axis + 1 :]))
        right = f"R.take({table}, {on.indices((shape[axis],), 3)}, axis={axis})"
    else:
        right = on.tensor(shape)
    out_dtype = ', out_dtype="float64"' if random.random() < 0.05 else ""
    return f"R.matmul({on.x}, {right}{out_dtype})"


def _parallel_matmuls(on: Operands) -> str:
    products = []
    has_bias, activation = _flag(on), on.random.choice(("", "R.nn.relu", "R.nn.silu"))
    for _ in range(2):
        width = _size(on)
        product = f"R.matmul({on.x}, {on.tensor((on.shape[-1], width))})"
        if has_bias:
            product = f"R.add({product}, {on.tensor(on.random.choice(((width,), (1,))))})"
        products.append(f"{activation}({product})")
    return f"R.concat([{', '.join(products)}], axis=-1)"


def _concat(on: Operands) -> str:
    axis = _axis(on)
    shape = _resized(on, axis, _size(on))
    if _flag(on):
        return f"R.concat([{_permuted(on, on.shape)}, {_permuted(on, shape)}], axis={axis})"
    return f"R.concat([{on.x}, {on.tensor(shape)}], axis={axis})"


def _reshape(on: Operands) -> str:
    count = math.prod(on.shape)
    first = on.random.choice([factor for factor in range(1, count + 1) if count % factor == 0])
    shapes = ((first, count // first), (count,), (1, first, count // first), on.shape[::-1])
    return f"R.reshape({on.x}, {on.random.choice(shapes)})"


def _slice(on: Operands) -> str:
    axis = _axis(on)
    length = on.shape[axis]
    begin, end = sorted(on.random.sample(range(length + 2), 2))
    stride = on.random.choice((1, 1, 2, -1, -2))
    if stride < 0:
        begin, end = end, begin
    if on.random.random() < 0.3:
        begin -= length
    return f"R.strided_slice({on.x}, [{axis}], [{begin}], [{end}], [{stride}])"


def _split(on: Operands) -> str:
    sections = on.random.choice(("2", "3", "[1]", "[1, 2]"))
    return f"R.split({on.x}, {sections}, axis={_axis(on)})[{on.random.randrange(2)}]"


def _take(on: Operands) -> str:
    axis = _axis(on)
    mode = on.random.choice(("fast", "wrap", "clip"))
    limit = on.shape[axis] + (0 if mode == "fast" else 2)
    return f'R.take({on.x}, {on.indices((_size(on),), limit)}, axis={axis}, mode="{mode}")'


def _gather(on: Operands) -> str:
    axis = _axis(on)
    indices = on.indices(_resized(on, axis, _size(on)), on.shape[axis])
    return f"R.gather_elements({on.x}, {indices}, axis={axis})"


def _scatter(on: Operands) -> str:
    axis = _axis(on)
    shape = _resized(on, axis, 1)
    reduction = on.random.choice(("update", "add", "mul", "max", "min"))
    operands = f"{on.x}, {on.indices(shape, on.shape[axis])}, {on.tensor(shape)}"
    return f'R.scatter_elements({operands}, axis={axis}, reduction="{reduction}")'


def _pad(on: Operands) -> str:
    widths = [on.random.choice((0, 0, 1, 2)) for _ in range(2 * len(on.shape))]
    mode = on.random.choice(("constant", "constant", "replicate", "circular"))
    return f'R.nn.pad({on.x}, {widths}, pad_mode="{mode}", pad_value={on.random.randrange(2)}.0)'


def _window(on: Operands, count: int) -> str:
    """The strides, padding and dilation of a window over `count` axes."""

    def numbers(choices: tuple[int, ...], length: int) -> list[int]:
        return [on.random.choice(choices) for _ in range(length)]

    strides, dilation = numbers((1, 1, 2), count), numbers((1, 1, 1, 2), count)
    return f"strides={strides}, padding={numbers((0, 0, 1), 2 * count)}, dilation={dilation}"


def _convolution(on: Operands) -> str:
    count, channels = len(on.shape) - 2, on.shape[1]
    groups = on.random.choice((1, 1, channels))
    kernel = tuple(on.random.choice((1, 2)) for _ in range(count))
    if on.random.random() < 0.2:
        name, weight = f"conv{count}d_transpose", (channels, 2, *kernel)
    else:
        name, weight = f"conv{count}d", (2 * groups, channels // groups, *kernel)
    return f"R.nn.{name}({on.x}, {on.tensor(weight)}, {_window(on, count)}, groups={groups})"


def _pool(on: Operands) -> str:
    count = len(on.shape) - 2
    sizes = [on.random.choice((2, 2, 3)) for _ in range(count)]
    kind = on.random.choice(("max", "avg", "adaptive_avg"))
    if kind == "adaptive_avg":
        return f"R.nn.adaptive_avg_pool{count}d({on.x}, {sizes})"
    options = f"ceil_mode={_flag(on)}, count_include_pad={_flag(on)}"
    return f"R.nn.{kind}_pool{count}d({on.x}, {sizes}, {_window(on, count)}, {options})"


def _normalization(on: Operands) -> str:
    weight = on.tensor(on.shape[-1:])
    if _flag(on):
        return f"R.nn.rms_norm({on.x}, {weight}, axes=[-1])"
    return f"R.nn.layer_norm({on.x}, {weight}, {on.tensor(on.shape[-1:])}, axes=[-1])"


def _reduction(on: Operands) -> str:
    return f"R.{on.random.choice(_REDUCTIONS)}({on.x}, axis={_axes(on)}, keepdims={_flag(on)})"


def _order(on: Operands) -> list[int]:
    return on.random.sample(range(len(on.shape)), len(on.shape))


def _one_of(on: Operands, *names: str) -> str:
    return on.random.choice(names)


# What writes each kind of call, with its weight.
CALLS: tuple[tuple[int, Callable[[Operands], str]], ...] = (
    (6, lambda on: f"R.{_one_of(on, *_UNARY)}({on.x})"),
    (10, _binary),
    (1, _where),
    (8, _matmul),
    (2, _parallel_matmuls),
    (3, _concat),
    (4, _reshape),
    (3, _slice),
    (2, _split),
    (2, _take),
    (1, _gather),
    (1, _scatter),
    (2, _pad),
    (5, _convolution),
    (3, _pool),
    (1, _normalization),
    (4, _reduction),
    (4, lambda on: f"R.permute_dims({on.x}, {_order(on)})"),
    (1, lambda on: f'R.astype({on.x}, "{_one_of(on, *_DTYPES)}")'),
    (1, lambda on: f"R.clip({on.x}, -1, 1)"),
    (1, lambda on: f"R.expand_dims({on.x}, {_axes(on)})"),
    (1, lambda on: f"R.squeeze({on.x})"),
    (1, lambda on: f"R.flip({on.x}, {_axis(on)})"),
    (1, lambda on: f"R.repeat({on.x}, 2, axis={_axis(on)})"),
    (1, lambda on: f"R.tile({on.x}, {[_size(on) for _ in _axes(on)]})"),
    (1, lambda on: f"R.broadcast_to({on.x}, {(_size(on), *on.shape)})"),
    (1, lambda on: f"R.stack([{on.x}, {on.tensor(on.shape)}], axis={_axis(on)})"),
    (1, lambda on: f"R.{_one_of(on, 'tril', 'triu')}({on.x}, {on.random.randint(-1, 1)})"),
    (1, lambda on: f"R.nn.{_one_of(on, 'softmax', 'log_softmax')}({on.x}, axis={_axis(on)})"),
    (1, lambda on: f"R.{_one_of(on, 'argmax', 'argmin')}({on.x}, {_axis(on)}, {_flag(on)})"),
    (1, lambda on: f"R.collapse_sum_to({on.x}, {_broadcast_shape(on)})"),
)


def random_call(on: Operands) -> str:
    """One of CALLS, drawn by its weight."""
    weights = [weight for weight, _ in CALLS]
    _, write = on.random.choices(CALLS, weights)[0]
    return write(on)
