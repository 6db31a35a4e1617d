"""Activation functions, softmax and attention."""

from __future__ import annotations

import math

import numpy as np

from goldtest.semantics.interpreter.relax.operators.linear_algebra import matmul
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, select


@operator("nn.relu")
def relu(x: Tensor) -> Tensor:
    return apply("max", x, 0)


@operator("nn.leakyrelu")
def leakyrelu(x: Tensor, *, alpha: float) -> Tensor:
    return select(x > 0, x, x * alpha)


@operator("nn.prelu")
def prelu(x: Tensor, slope: Tensor, *, axis: int) -> Tensor:
    return select(x > 0, x, x * slope.along([axis], x.ndim))


@operator("nn.gelu")
def gelu(x: Tensor) -> Tensor:
    return x * (0.5 + apply("erf", x * math.sqrt(0.5)) * 0.5)


@operator("nn.gelu_tanh")
def gelu_tanh(x: Tensor) -> Tensor:
    inner = math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x)
    return 0.5 * x * (1 + apply("tanh", inner))


@operator("nn.selu")
def selu(x: Tensor) -> Tensor:
    below_zero = 1.6732632423543772 * (apply("exp", x) - 1)
    return 1.0507009873554805 * (apply("max", x, 0) + apply("min", 0, below_zero))


@operator("nn.silu")
def silu(x: Tensor) -> Tensor:
    return x * apply("sigmoid", x)


@operator("nn.softplus")
def softplus(x: Tensor, *, beta: float, threshold: float) -> Tensor:
    scaled = beta * x
    return select(scaled > threshold, x, 1 / beta * apply("log", 1 + apply("exp", scaled)))


@operator("nn.dropout")
def dropout(x: Tensor, *, rate: float) -> tuple[Tensor, Tensor]:
    """Dropout in inference, the only mode that TVM compiles: the mask keeps everything."""
    return x, x.context.full(x.shape, 1, x.dtype)


@operator("nn.softmax")
def softmax(x: Tensor, *, axis: int) -> Tensor:
    powers = apply("exp", x - x.reduce("max", [axis]))
    return powers / powers.reduce("add", [axis])


@operator("nn.log_softmax")
def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    shifted = x - x.reduce("max", [axis])
    return shifted - apply("log", apply("exp", shifted).reduce("add", [axis]))


@operator(
    "nn.attention",
    "nn.attention_bias",
    causal_mask=(None, "TopLeft", "BottomRight"),
    window_size=(None,),
)
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    *,
    scale: float | None,
    causal_mask: str | None,
    window_size: None,
) -> Tensor:
    """Attention on tensors laid out as batch, sequence, head, feature."""
    sharing = query.shape[2] // max(key.shape[2], 1)
    key = key.move(lambda a: np.repeat(a, sharing, axis=2))
    value = value.move(lambda a: np.repeat(a, sharing, axis=2))
    scores = matmul(query.transpose([0, 2, 1, 3]), key.transpose([0, 2, 3, 1]))
    if scale is None:
        scores = scores / apply("sqrt", scores.scalar(query.shape[3]))
    else:
        scores = scores * scale
    if bias is not None:
        scores = scores + bias
    if causal_mask is None:
        weights = softmax(scores, axis=-1)
    else:
        weights = _causal_softmax(scores, causal_mask)
    return matmul(weights, value.transpose([0, 2, 1, 3])).transpose([0, 2, 1, 3])


def _causal_softmax(scores: Tensor, corner: str) -> Tensor:
    rows, columns = scores.shape[-2:]
    diagonal = 0 if corner == "TopLeft" else abs(rows - columns)
    visible = scores.context.constant(np.tri(rows, columns, diagonal), "bool")
    # Every row sees its first column, so that stands in for the hidden ones in the maximum.
    largest = select(visible, scores, scores.move(lambda a: a[..., :1])).reduce("max", [-1])
    powers = select(visible, apply("exp", scores - largest), scores.scalar(0))
    return powers / powers.reduce("add", [-1])
