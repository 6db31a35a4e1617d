"""Loss functions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.relax.gathering import Place, checked, gather
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, select


@operator("nn.cross_entropy_with_logits")
def cross_entropy_with_logits(predictions: Tensor, labels: Tensor) -> Tensor:
    loss = -(predictions * labels).reduce("add", None, keepdims=False)
    return loss / predictions.shape[0] if predictions.ndim > 1 else loss


@operator("nn.nll_loss", reduction=("none", "sum", "mean"))
def nll_loss(
    predictions: Tensor,
    targets: Tensor,
    weights: Tensor | None = None,
    *,
    reduction: str,
    ignore_index: int,
) -> Tensor:
    axis = 1 if predictions.ndim > 1 else 0
    count = predictions.shape[axis]
    counted = apply("ne", targets.cast("int64"), ignore_index)
    classes = replace(select(counted, targets, targets.scalar(0)), verbatim=targets.verbatim)
    places = checked(classes, count)
    others: list[Place] = list(np.indices(targets.shape, sparse=True))
    picked = gather(predictions, [*others[:axis], places, *others[axis:]])
    weight = picked.scalar(1) if weights is None else gather(weights, [places])
    losses = select(counted, -picked * weight, picked.scalar(0))
    if reduction == "none":
        return losses
    total = losses.reduce("add", None, keepdims=False)
    if reduction == "sum":
        return total
    return total / select(counted, weight, picked.scalar(0)).reduce("add", None, keepdims=False)
