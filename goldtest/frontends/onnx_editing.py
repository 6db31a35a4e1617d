"""Cuts parts out of an ONNX model, and writes a model as Python."""

from __future__ import annotations

import ast
import copy
import math
from collections.abc import Collection, MutableSequence
from typing import Any

import onnx
from onnx import helper

from goldtest.frontends.formats import ONNX_TEXT
from goldtest.frontends.onnx_model import names_read


def source_of(model: onnx.ModelProto) -> str:
    """Python that binds `before` to the model, in ONNX's text format."""
    text = onnx.printer.to_text(model)
    header, _, graph = text.partition("\n>\n")
    text = f"<{' '.join(header[1:].split())}>\n{graph}".replace("\\", "\\\\").replace(
        '"""', '""\\"'
    )
    return f'{ONNX_TEXT}"""{text}\n""")\n'


def from_source(source: str) -> onnx.ModelProto:
    """The model that `source_of` has written."""
    text = ast.literal_eval(source.removeprefix(ONNX_TEXT).removesuffix(")\n"))
    return onnx.parser.parse_model(text)


def weights_above(model: onnx.ModelProto, elements: int) -> list[str]:
    """The names of the weights that have more elements than this."""
    return [each.name for each in model.graph.initializer if math.prod(each.dims) > elements]


def edited(
    model: onnx.ModelProto, dropped: Collection[int] = (), lifted: Collection[str] = ()
) -> onnx.ModelProto:
    """The model without the nodes at the positions `dropped`, and with weights `lifted` to inputs.

    What a dropped node gave becomes an input, and what only dropped nodes read becomes an output.
    """
    model = copy.deepcopy(model)
    graph = model.graph
    for weight in (each for each in graph.initializer if each.name in lifted):
        _keep(graph.input, [each for each in graph.input if each.name != weight.name])
        graph.input.append(
            helper.make_tensor_value_info(weight.name, weight.data_type, weight.dims)
        )
    _keep(graph.initializer, [each for each in graph.initializer if each.name not in lifted])
    if dropped:
        _drop_nodes(model, dropped)
    del graph.value_info[:]
    return model


def _drop_nodes(model: onnx.ModelProto, dropped: Collection[int]) -> None:
    graph = model.graph
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    types = {each.name: each for each in (*inferred.value_info, *inferred.output)}
    was_used = {name for node in graph.node for name in names_read(node)}
    outputs = {each.name for each in graph.output}
    lost = [name for position in sorted(dropped) for name in graph.node[position].output]

    _keep(graph.node, [node for position, node in enumerate(graph.node) if position not in dropped])
    read = {name for node in graph.node for name in names_read(node)}
    computed = [name for node in graph.node for name in node.output]
    ends = [name for name in computed if name in outputs or name in was_used - read]

    def typed(name: str) -> onnx.ValueInfoProto:
        return types.get(name, helper.make_empty_tensor_value_info(name))

    inputs = [*graph.input, *map(typed, lost)]
    _keep(graph.input, [each for each in inputs if each.name in read])
    _keep(graph.initializer, [each for each in graph.initializer if each.name in read])
    _keep(graph.output, [typed(name) for name in ends])


def _keep(field: MutableSequence[Any], items: list[Any]) -> None:
    """Gives a repeated field these items, which may be its own."""
    copies = copy.deepcopy(items)
    del field[:]
    field.extend(copies)
