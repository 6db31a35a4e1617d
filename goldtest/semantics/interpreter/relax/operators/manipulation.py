"""Operators that move elements to places that do not depend on the data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Shape, Tensor, join

#: Takes a shape. Gives the new shape and, for each new axis, where each element goes along it.
IndexMapping = Callable[[Shape], tuple[Shape, tuple[Array, ...]]]


@operator("reshape")
def reshape(x: Tensor, shape: Shape) -> Tensor:
    return x.reshape(shape)


@operator("flatten")
def flatten(x: Tensor) -> Tensor:
    return x.flatten()


@operator("nn.batch_flatten")
def batch_flatten(x: Tensor) -> Tensor:
    return x.reshape((x.shape[0], math.prod(x.shape[1:])))


@operator("broadcast_to")
def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    return x.broadcast_to(shape)


@operator("expand_dims")
def expand_dims(x: Tensor, *, axis: tuple[int, ...]) -> Tensor:
    return x.move(lambda a: np.expand_dims(a, axis))


@operator("squeeze")
def squeeze(x: Tensor, *, axis: tuple[int, ...] | None) -> Tensor:
    """Like PyTorch, and like Relax's type inference, keeps a named axis that is longer than 1."""
    named = range(x.ndim) if axis is None else axis
    return x.move(lambda a: np.squeeze(a, tuple(i for i in named if a.shape[i] == 1)))


@operator("permute_dims")
def permute_dims(x: Tensor, *, axes: Sequence[int] | None) -> Tensor:
    return x.move(lambda a: np.transpose(a, axes))


@operator("flip")
def flip(x: Tensor, *, axis: int | None) -> Tensor:
    return x.move(lambda a: np.flip(a, axis))


@operator("concat")
def concat(tensors: Sequence[Tensor], *, axis: int | None) -> Tensor:
    return join(lambda parts: np.concatenate(parts, axis), tensors)


@operator("stack")
def stack(tensors: Sequence[Tensor], *, axis: int | None) -> Tensor:
    return join(lambda parts: np.stack(parts, axis or 0), tensors)


@operator("split")
def split(
    x: Tensor, *, indices_or_sections: int | Sequence[int], axis: int
) -> Tensor | tuple[Tensor, ...]:
    if isinstance(indices_or_sections, int):
        length = -(-x.shape[axis] // indices_or_sections)
        cuts = [length * section for section in range(1, indices_or_sections)]
    else:
        cuts = [max(cut, 0) for cut in indices_or_sections]
    bounds = zip([0, *cuts], [*cuts, x.shape[axis]], strict=True)
    parts = tuple(x.slice(axis, slice(start, end)) for start, end in bounds)
    return parts[0] if len(parts) == 1 else parts


@operator("repeat")
def repeat(x: Tensor, *, repeats: int, axis: int | None) -> Tensor:
    x.context.charge(x.size * repeats)
    return x.move(lambda a: np.repeat(a, repeats, axis))


@operator("tile")
def tile(x: Tensor, *, repeats: Sequence[int]) -> Tensor:
    x.context.charge(x.size * math.prod(repeats))
    return x.move(lambda a: np.tile(a, repeats))


@operator("meshgrid", indexing=(None, "ij", "xy"))
def meshgrid(tensors: Sequence[Tensor], *, indexing: str | None) -> tuple[Tensor, ...]:
    axes = list(range(len(tensors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = tuple(tensors[axis].size for axis in axes)
    lines = [x.flatten().along([axis], len(axes)) for x, axis in zip(tensors, axes, strict=True)]
    return tuple(line.broadcast_to(shape) for line in lines)


@operator("strided_slice")
def strided_slice(
    x: Tensor,
    axes: Sequence[int],
    begin: Sequence[int],
    end: Sequence[int],
    strides: Sequence[int] | None = None,
    *,
    assume_inbound: bool = False,
) -> Tensor:
    for axis, start, stop, step in zip(axes, begin, end, strides or [1] * len(axes), strict=True):
        length = x.shape[axis]
        x = x.slice(axis, slice(start, stop, step))
        if assume_inbound and x.shape[axis] != len(range(start, stop, step)):
            raise x.context.mismatch(f"assume that {start}:{stop} is within {length} elements")
    return x


@operator("dynamic_strided_slice")
def dynamic_strided_slice(x: Tensor, begin: Tensor, end: Tensor, strides: Tensor) -> Tensor:
    starts, stops, steps = (t.known("a slice's bound").tolist() for t in (begin, end, strides))
    if 0 in steps:
        raise x.context.division_by_zero(strides)
    return strided_slice(x, range(len(starts)), starts, stops, steps)


@operator("slice_scatter")
def slice_scatter(x: Tensor, new: Tensor, start: int, end: int, step: int, *, axis: int) -> Tensor:
    def embed(parts: Sequence[Array]) -> Array:
        result = parts[0].copy()
        np.moveaxis(result, axis, 0)[start:end:step] = np.moveaxis(parts[1], axis, 0)
        return result

    return join(embed, [x, new])


@operator("layout_transform")
def layout_transform(x: Tensor, *, index_map: IndexMapping, pad_value: float | None) -> Tensor:
    shape, places = index_map(x.shape)
    if pad_value is None:
        padding = x.context.unspecified(shape, x.dtype)
    else:
        padding = x.context.full(shape, pad_value, x.dtype)

    def place(parts: Sequence[Array]) -> Array:
        result = parts[0].copy()
        result[places] = parts[1]
        return result

    return join(place, [padding, x])


@operator("nn.pixel_shuffle")
def pixel_shuffle(x: Tensor, *, upscale_factor: int) -> Tensor:
    *batch, channels, height, width = x.shape
    channels //= upscale_factor**2
    blocks = x.reshape((math.prod(batch), channels, upscale_factor, upscale_factor, height, width))
    shape = (*batch, channels, height * upscale_factor, width * upscale_factor)
    return blocks.transpose([0, 1, 4, 2, 5, 3]).reshape(shape)


@operator("nn.pad", pad_mode=("constant", "reflect", "replicate", "circular"))
def pad(x: Tensor, *, pad_width: Sequence[int], pad_value: float, pad_mode: str) -> Tensor:
    for axis, (before, after) in enumerate(zip(pad_width[::2], pad_width[1::2], strict=True)):
        length = x.shape[axis]
        x.context.charge(x.size // max(length, 1) * max(before + length + after, 0))
        places = np.arange(-before, length + after)
        if pad_mode == "constant":
            x = x.take_or(places, axis, x.scalar(pad_value))
        elif pad_mode == "replicate":
            x = x.take(np.clip(places, 0, length - 1), axis)
        elif pad_mode == "circular":
            x = x.take(places % length, axis)
        elif max(before, after) < max(length, 1):
            x = x.take(length - 1 - np.abs(length - 1 - np.abs(places)), axis)
        else:
            raise x.context.unsupported("a reflection that is longer than the axis")
    return x
