"""Matches the constants that a step has folded with the tensors that the input computes."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from goldtest.numeric.dtypes import Array
from goldtest.semantics.affine.formulas.table import ROUNDED_TWICE
from goldtest.semantics.affine.graph import (
    Graph,
    GraphCall,
    GraphTensor,
    GraphValue,
    identity_of,
    tensors_in,
)
from goldtest.semantics.affine.operations import constant_of
from goldtest.semantics.affine.replay import Excerpt
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.slices import Box
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.outcome import Faulted, InterpreterSettings


def match_folded(before: Graph, after: Graph) -> None:
    """Makes a tensor of the input a constant, where it has the very bits of a new one."""
    old = _constants(before)
    new = {identity: array for identity, array in _constants(after).items() if identity not in old}
    if not new:
        return
    forms = {(array.dtype, array.shape) for array in new.values()}
    foldable: set[GraphTensor] = set()
    for call in before.calls:
        if not _is_fixed(call, foldable):
            continue
        foldable.update(call.results.values())
        for tensor in call.results.values():
            shape = tuple(constant_of(extent) or 0 for extent in tensor.form.shape)
            if (tensor.form.type.dtype, shape) in forms:
                value = _computed(before, tensor, tuple(map(range, shape)))
                if value is not None and identity_of(value) in new:
                    tensor.constant, tensor.identity = value, identity_of(value)


def _is_fixed(call: GraphCall, foldable: set[GraphTensor]) -> bool:
    """Whether a call's results depend on no parameter and no size, and on one way to round."""

    def is_fixed(value: GraphValue) -> bool:
        match value:
            case tuple():
                return all(map(is_fixed, value))
            case Affine():
                return constant_of(value) is not None
            case GraphTensor() if not value.is_stale and not value.form.is_open:
                is_known = value.is_unwritten or value.constant is not None or value in foldable
                return (is_known or value.call is call) and is_fixed(value.form.shape)
        return False

    if call.callee in ROUNDED_TWICE and call.results[0].form.type.bits < 32:
        return False
    return is_fixed((call.arguments, *call.results.values()))


def _constants(graph: Graph) -> dict[Hashable, Array]:
    used = tensors_in((graph.result, *(call.arguments for call in graph.calls)))
    return {each.identity: each.constant for each in used if each.constant is not None}


def _computed(graph: Graph, tensor: GraphTensor, whole: Box) -> Array | None:
    def read(unknown: GraphTensor, box: Box) -> Array:
        raise OutOfReach("a tensor that is no constant")

    with suppress(OutOfReach):
        excerpt = Excerpt([], {tensor: whole}).add_producers(graph.calls)
        if not any(kernel.program.hazards for kernel, _ in excerpt.steps):
            known = excerpt.run(read, (), InterpreterSettings())
            return None if isinstance(known, Faulted) else known[tensor]
    return None
