"""Resizing and sampling of images. Resizing follows ONNX, and sampling follows PyTorch."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.operators.layouts import (
    from_layout,
    spatial_axes,
    to_layout,
)
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Shape, Tensor, matrix_product, select

_MODES = ("half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn")
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


@operator(
    "image.resize2d",
    "image.resize3d",
    method=("nearest_neighbor", "linear", "cubic"),
    coordinate_transformation_mode=_MODES,
    rounding_method=("", *_ROUNDINGS),
)
def resize(
    x: Tensor,
    size: Shape,
    *,
    roi: Sequence[float],
    layout: str,
    method: str,
    coordinate_transformation_mode: str,
    rounding_method: str,
    cubic_alpha: float,
    cubic_exclude: int,
    extrapolation_value: float,
    out_dtype: str | None,
) -> Tensor:
    """`roi` and `extrapolation_value` belong to tf_crop_and_resize, which is not defined here."""
    mode = coordinate_transformation_mode
    rounding = rounding_method or ("round" if mode == "align_corners" else "floor")
    plain = "NC" + spatial_axes(len(size))
    dtype = out_dtype or x.dtype
    x = from_layout(x, layout, plain)
    if method != "nearest_neighbor" and not is_float(dtype):
        raise x.context.unsupported("the rounding of an interpolation to integers")
    for axis, count in reversed(list(enumerate(size, start=2))):
        length = x.shape[axis]
        x.context.charge(x.size // max(length, 1) * count)
        if method == "nearest_neighbor":
            x = _nearest(x, axis, count, mode, rounding)
            continue
        sources = _source_coordinates(length, count, mode)
        places, weights = _linear(sources) if method == "linear" else _cubic(sources, cubic_alpha)
        if method == "cubic" and cubic_exclude:
            weights = np.where((places >= 0) & (places < length), weights, 0)
            weights /= weights.sum(axis=-1, keepdims=True)
        x = x if x.dtype == "float64" else x.cast("float32")
        neighbours = x.take(np.clip(places, 0, length - 1), axis)
        factors = x.context.constant(weights, x.dtype).along([axis, axis + 1], x.ndim + 1)
        x = (neighbours * factors).reduce("add", [axis + 1], keepdims=False)
    return to_layout(x.cast(dtype), plain, layout)


@operator("image.affine_grid")
def affine_grid(matrices: Tensor, size: Shape, *, align_corners: bool = True) -> Tensor:
    """The result is laid out as batch, coordinate (x first), space."""
    matrices.context.charge(int(np.prod(size)))
    lines = []
    for count in size:
        centres = 2 * np.arange(count) + 1 - count
        lines.append(centres / (max(count - 1, 1) if align_corners else count))
    points = np.stack([*reversed(np.meshgrid(*lines, indexing="ij")), np.ones(size)])
    columns = matrices.context.constant(points.reshape(len(points), -1), matrices.dtype)
    return matrix_product(matrices, columns).reshape((*matrices.shape[:2], *size))


@operator(
    "image.grid_sample",
    method=("bilinear", "nearest"),
    layout=("NCHW", "NCDHW"),
    padding_mode=("zeros", "border", "reflection"),
)
def grid_sample(
    x: Tensor, grid: Tensor, *, method: str, layout: str, padding_mode: str, align_corners: bool
) -> Tensor:
    """`grid` is laid out as `affine_grid` makes it, and not as TVM's docstring says."""
    points = grid.known("a sampling position").astype(np.float64)[:, ::-1]
    if points.shape[1] != x.ndim - 2 or not np.isfinite(points).all():
        raise x.context.unsupported("a grid that is not finite, or has its coordinates last")
    taps = []
    for axis, length in enumerate(x.shape[2:]):
        sources = _pixel_coordinates(points[:, axis], length, padding_mode, align_corners)
        if method == "nearest":
            taps.append([(np.rint(sources).astype(np.int64), np.ones(sources.shape))])
        else:
            places, weights = _linear(sources)
            taps.append([(places[..., i], weights[..., i]) for i in range(2)])
    result = x.scalar(0)
    for corner in itertools.product(*taps):
        weight = np.prod([weight for _, weight in corner], axis=0)
        pixels = _pixels(x, [place for place, _ in corner])
        result = result + pixels * x.context.constant(weight[:, None], x.dtype)
    return result


def _source_coordinates(length: int, count: int, mode: str, dtype: str = "float64") -> Array:
    """Where in an axis of `length` pixels each of `count` new pixels lies."""
    targets = np.arange(count, dtype=dtype)
    if mode == "align_corners":
        return targets * ((length - 1) / max(count - 1, 1))
    scale = length / max(count, 1)
    if mode == "asymmetric":
        return targets * scale
    if mode == "tf_half_pixel_for_nn":
        return (targets + 0.5) * scale
    if mode == "pytorch_half_pixel" and count == 1:
        return targets
    return (targets + 0.5) * scale - 0.5


def _nearest(x: Tensor, axis: int, count: int, mode: str, rounding: str) -> Tensor:
    length = x.shape[axis]
    exact = np.round(_source_coordinates(length, count, mode), 9)
    rough = _source_coordinates(length, count, mode, "float32")
    places, others = (np.clip(_ROUNDINGS[rounding](s), 0, length - 1) for s in (exact, rough))
    if not np.array_equal(places, others):
        raise x.context.unsupported("a nearest pixel that depends on how its position is rounded")
    return x.take(places.astype(np.int64), axis)


def _linear(sources: Array) -> tuple[Array, Array]:
    """The two pixels around each coordinate, and their weights."""
    places = np.floor(sources)[..., None] + np.arange(2)
    return places.astype(np.int64), 1 - np.abs(places - sources[..., None])


def _cubic(sources: Array, alpha: float) -> tuple[Array, Array]:
    """The four pixels around each coordinate, and their weights under Keys' kernel."""
    places = np.floor(sources)[..., None] + np.arange(-1, 3)
    distance = np.abs(places - sources[..., None])
    near = (alpha + 2) * distance**3 - (alpha + 3) * distance**2 + 1
    far = alpha * (distance**3 - 5 * distance**2 + 8 * distance - 4)
    return places.astype(np.int64), np.where(distance <= 1, near, far)


def _pixel_coordinates(points: Array, length: int, padding_mode: str, align_corners: bool) -> Array:
    """Converts coordinates in [-1, 1] to pixels, and moves those outside as the padding asks."""
    if padding_mode == "reflection":
        points = 1 - np.abs((points + 1) % 4 - 2)
    span = length - 1 if align_corners else length
    sources: Array = (points * span + length - 1) / 2
    if padding_mode == "zeros":
        return np.clip(sources, -2, length + 1)
    return np.clip(sources, 0, length - 1)


def _pixels(x: Tensor, places: Sequence[Array]) -> Tensor:
    """Every channel of the pixels at `places`, or zero for a place outside the image."""
    clipped = [np.clip(p, 0, length - 1) for p, length in zip(places, x.shape[2:], strict=True)]
    inside = np.all(np.array(clipped) == np.array(places), axis=0)
    x.context.charge(inside.size * x.shape[1])
    batches = np.indices(inside.shape, sparse=True)[0]
    picked = x.move(lambda a: np.moveaxis(np.moveaxis(a, 1, -1)[(batches, *clipped)], -1, 1))
    return select(x.context.constant(inside[:, None], "bool"), picked, x.scalar(0))
