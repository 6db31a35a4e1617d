"""Mutators of an ONNX model. They import onnx only once they meet one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer

_FEW_ELEMENTS = 8


class DropNodes(Mutator):
    activity = "dropping nodes"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        if work.original.is_onnx:
            for position in range(len(work.onnx_model.graph.node)):
                yield partial(work.dropped_nodes.add, position)


class WeightsToInputs(Mutator):
    activity = "making inputs of weights"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        if work.original.is_onnx:
            from goldtest.frontends import onnx_editing

            for name in onnx_editing.weights_above(work.onnx_model, _FEW_ELEMENTS):
                yield partial(work.lifted_weights.add, name)
