"""Normalisation layers. Those that compute statistics do so in at least float32."""

from __future__ import annotations

from collections.abc import Sequence

from goldtest.semantics.interpreter.relax.operators.statistics import mean, variance
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply


@operator("nn.batch_norm")
def batch_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    moving_mean: Tensor,
    moving_variance: Tensor,
    *,
    axis: int,
    epsilon: float,
    center: bool,
    scale: bool,
    momentum: float,
    training: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """As in PyTorch, `momentum` is the weight of the batch. TVM's docstring has it reversed."""
    middle, spread = moving_mean, moving_variance
    if training:
        others = [other for other in range(x.ndim) if other != axis % x.ndim]
        middle = mean(x, axis=others, keepdims=False)
        spread = variance(x, axis=others, keepdims=False)
        moving_mean = (1 - momentum) * moving_mean + momentum * middle
        moving_variance = (1 - momentum) * moving_variance + momentum * spread
    deviation = apply("sqrt", spread.along([axis], x.ndim) + epsilon)
    normal = (x - middle.along([axis], x.ndim)) / deviation
    return _affine(normal, gamma, beta, [axis], scale, center), moving_mean, moving_variance


@operator("nn.layer_norm")
def layer_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    axes: Sequence[int],
    epsilon: float,
    center: bool,
    scale: bool,
) -> Tensor:
    return _affine(_standardized(x, axes, epsilon), gamma, beta, axes, scale, center)


@operator("nn.instance_norm")
def instance_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    channel_axis: int,
    axes: Sequence[int],
    epsilon: float,
    center: bool,
    scale: bool,
) -> Tensor:
    return _affine(_standardized(x, axes, epsilon), gamma, beta, [channel_axis], scale, center)


@operator("nn.group_norm")
def group_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    num_groups: int,
    channel_axis: int,
    axes: Sequence[int],
    epsilon: float,
    center: bool,
    scale: bool,
) -> Tensor:
    channel = channel_axis % x.ndim
    groups = (num_groups, x.shape[channel] // num_groups)
    grouped = x.reshape(x.shape[:channel] + groups + x.shape[channel + 1 :])
    within = {channel + 1}
    for axis in (axis % x.ndim for axis in axes):
        within.add(axis if axis < channel else axis + 1)
    normal = _standardized(grouped, sorted(within), epsilon).reshape(x.shape)
    return _affine(normal, gamma, beta, [channel], scale, center)


@operator("nn.rms_norm")
def rms_norm(x: Tensor, weight: Tensor, *, axes: Sequence[int], epsilon: float) -> Tensor:
    wide = _at_least_float32(x)
    factor = apply("rsqrt", mean(wide * wide, axis=axes) + epsilon)
    return (factor * wide * weight.cast(wide.dtype).along(axes, x.ndim)).cast(x.dtype)


def _at_least_float32(x: Tensor) -> Tensor:
    return x if x.dtype == "float64" else x.cast("float32")


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    wide = _at_least_float32(x)
    factor = apply("rsqrt", variance(wide, axis=axes) + epsilon)
    return ((wide - mean(wide, axis=axes)) * factor).cast(x.dtype)


def _affine(
    x: Tensor, gamma: Tensor, beta: Tensor, axes: Sequence[int], scale: bool, center: bool
) -> Tensor:
    if scale:
        x = x * gamma.along(axes, x.ndim)
    if center:
        x = x + beta.along(axes, x.ndim)
    return x
