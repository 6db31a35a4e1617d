"""Products of matrices."""

from __future__ import annotations

import string

import numpy as np

from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, matrix_product


@operator("matmul")
def matmul(a: Tensor, b: Tensor, *, out_dtype: str | None = None) -> Tensor:
    dtype = out_dtype or a.dtype
    left = a.reshape((1, *a.shape)) if a.ndim == 1 else a
    right = b.reshape((*b.shape, 1)) if b.ndim == 1 else b
    product = matrix_product(left.cast(dtype), right.cast(dtype))
    rows = product.shape[-2:-1] if a.ndim > 1 else ()
    columns = product.shape[-1:] if b.ndim > 1 else ()
    return product.reshape(product.shape[:-2] + rows + columns)


@operator("outer")
def outer(a: Tensor, b: Tensor) -> Tensor:
    return a.along([0], 2) * b.along([1], 2)


@operator("einsum")
def einsum(operands: tuple[Tensor, ...], *, subscripts: str) -> Tensor:
    labels, kept = _einsum_labels(subscripts, [x.ndim for x in operands])
    summed = "".join(sorted(set("".join(labels)) - set(kept)))
    order = kept + summed
    product = _spread(operands[0], labels[0], order)
    for x, own in zip(operands[1:], labels[1:], strict=True):
        product = product * _spread(x, own, order)
    if not summed:
        return product
    return product.reduce("add", range(len(kept), len(order)), keepdims=False)


def _einsum_labels(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """One letter for each axis of each operand and of the result, with ellipses spelt out."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    batch = spare[: max(hidden)]
    if not arrow:
        once = [letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1]
        output = "..." + "".join(sorted(once))
    labels = []
    for term, count in zip(terms, hidden, strict=True):
        labels.append(term.replace("...", batch[len(batch) - count :]))
    return labels, output.replace("...", batch)


def _spread(x: Tensor, labels: str, order: str) -> Tensor:
    """`x` with one axis for each letter of `order`, taking the diagonal of a repeated label."""
    present = "".join(letter for letter in order if letter in labels)
    positions = np.einsum(f"{labels}->{present}", np.arange(x.size).reshape(x.shape))
    picked = x.move(lambda a: a.reshape(-1)[positions])
    return picked.along([order.index(letter) for letter in present], len(order))
