"""An `onnx.ModelProto` as an input."""

from __future__ import annotations

import copy
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from goldtest.frontends import formats, onnx_runtimes
from goldtest.frontends.base import (
    FrontEndModel,
    ModelNode,
    ModelRun,
    cannot_run,
    extent_of,
    writable_name,
)
from goldtest.frontends.onnx_runtimes import OnnxSession
from goldtest.numeric import dtypes, trees
from goldtest.numeric.dtypes import Array, DType
from goldtest.numeric.references import Tree
from goldtest.numeric.signature import Extent, Signature, TensorType

_NARROW = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_TYPE_ATTRIBUTES = ("to", "dtype", "stash_type", "output_dtype")
_MAY_BE_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
_RUNS_TO_SHOW_CHANCE = 16
# In elements times nodes.
_MOST_TO_CONFIRM = 100_000
# A difference of this share of the largest element is no rounding, even in float16.
_FAR = 0.05


class OnnxModel(FrontEndModel):
    format = formats.ONNX

    def __init__(self, value: onnx.ModelProto) -> None:
        super().__init__(value)
        self._model = copy.deepcopy(value)
        self._graph = self._model.graph
        self._weights = {tensor.name: tensor for tensor in self._graph.initializer}
        self._inputs = [each for each in self._graph.input if each.name not in self._weights]
        self._is_confirmed = False

    @cached_property
    def signature(self) -> Signature:
        return Signature(True, {writable_name(v.name): _tensor_type(v) for v in self._inputs})

    @property
    def runtime(self) -> str:
        return self._session.name

    @cached_property
    def floats(self) -> frozenset[DType]:
        elements = {getattr(part, field) for part, field in _typed_parts(self._model)} - {0}
        return frozenset(filter(dtypes.is_float, map(helper.tensor_dtype_to_np_dtype, elements)))

    @cached_property
    def nodes(self) -> Sequence[ModelNode]:
        return [_model_node(node) for node in self._graph.node]

    @cached_property
    def operators(self) -> Collection[str]:
        return {node.op_type for node in _all_nodes(self._model)}

    @property
    def numbers(self) -> Iterator[float]:
        for part, field in _typed_parts(self._model):
            if field == "data_type" and math.prod(part.dims) == 1:
                if isinstance(number := numpy_helper.to_array(part).item(), int | float):
                    yield number
        for node in _all_nodes(self._model):
            for attribute in node.attribute:
                if attribute.HasField("f") or attribute.name == "value_int":
                    yield helper.get_attribute_value(attribute)

    @property
    def input_names(self) -> Sequence[str]:
        return [each.name for each in self._inputs]

    @property
    def output_names(self) -> Sequence[str]:
        return [each.name for each in self._graph.output]

    def weight(self, name: str) -> Array | None:
        tensor = self._weights.get(name) or self._weights.get(f"onnx::{name}")
        return None if tensor is None else numpy_helper.to_array(tensor)

    def run(self, arguments: Sequence[Array], wide: bool = False) -> ModelRun:
        feeds = dict(zip(self.input_names, arguments, strict=True))
        if wide:
            feeds = {name: _widened_array(array) for name, array in feeds.items()}
            return ModelRun(tuple(map(_tree, self._wide_session.run(feeds))))
        outputs = self._outputs(feeds)
        if any(node.op_type.startswith(_MAY_BE_RANDOM) for node in _all_nodes(self._model)):
            if any(
                _bits(self._outputs(feeds)) != _bits(outputs) for _ in range(_RUNS_TO_SHOW_CHANCE)
            ):
                raise cannot_run("it gives other results on each run")
        self._confirm(feeds, outputs)
        scales = (node.inputs[1] for node in self.nodes if node.operator == "QuantizeLinear")
        return ModelRun(outputs, are_open=any(not np.all(feeds.get(name, 1)) for name in scales))

    def trace(self, arguments: Sequence[Array]) -> Mapping[str, Array]:
        shown = copy.deepcopy(self._model)
        computed = (name for node in self.nodes for name in node.outputs)
        for name in (name for name in computed if name not in self.output_names):
            shown.graph.output.add().name = name
        results = onnx_runtimes.load(shown).run(dict(zip(self.input_names, arguments, strict=True)))
        named = zip((each.name for each in shown.graph.output), map(_tree, results), strict=True)
        return {name: value for name, value in named if isinstance(value, np.ndarray)}

    def _confirm(self, feeds: Mapping[str, Array], outputs: tuple[Tree, ...]) -> None:
        """Raises Unsupported if ONNX's evaluator contradicts onnxruntime.

        Each has faults, and TVM shares some. The evaluator is slow, so it is asked only about a
        small model, and only on the first inputs.
        """
        if self._is_confirmed or self._session.is_evaluator:
            return
        ours = trees.arrays(outputs)
        elements = sum(array.size for array in (*feeds.values(), *ours.values()))
        elements += sum(math.prod(weight.dims) for weight in self._weights.values())
        if elements * len(self.nodes) > _MOST_TO_CONFIRM:
            return
        other = onnx_runtimes.second_opinion(self._model, feeds)
        for place, array in trees.arrays(_tree(other)).items():
            if place in ours and _contradict(ours[place], array):
                raise cannot_run(f"{self.runtime} and ONNX's evaluator give different results")
        self._is_confirmed = True

    def _outputs(self, feeds: Mapping[str, Array]) -> tuple[Tree, ...]:
        pairs = zip(self._session.run(feeds), self._graph.output, strict=True)
        return tuple(_as_declared(_tree(result), declared) for result, declared in pairs)

    @cached_property
    def _session(self) -> OnnxSession:
        return onnx_runtimes.load(self._model)

    @cached_property
    def _wide_session(self) -> OnnxSession:
        return onnx_runtimes.load(_widened(self._model))


def _tensor_type(value: onnx.ValueInfoProto) -> TensorType:
    declared = value.type.tensor_type
    dtype = None
    if declared.elem_type:
        dtype = dtypes.named(helper.tensor_dtype_to_np_dtype(declared.elem_type).name)
    if dtype is None:
        raise cannot_run(f"goldtest makes no values for {helper.printable_value_info(value)}")
    if not declared.HasField("shape"):
        return TensorType(dtype, None)
    extents = []
    for axis, length in enumerate(declared.shape.dim):
        if length.HasField("dim_value") and length.dim_value >= 0:
            extents.append(Extent.constant(length.dim_value))
        elif length.dim_param in ("", "?"):
            extents.append(Extent.symbol(f"{writable_name(value.name)}.shape.{axis}"))
        else:
            extents.append(extent_of(length.dim_param))
    return TensorType(dtype, tuple(extents))


def _model_node(node: onnx.NodeProto) -> ModelNode:
    text = f"{', '.join(node.output)} = {node.op_type}({', '.join(node.input)})"
    return ModelNode(
        f"{text}, named {node.name}" if node.name else text,
        node.op_type,
        tuple(names_read(node)),
        tuple(filter(None, node.output)),
        node.op_type in ("Shape", "Size"),
    )


def names_read(node: onnx.NodeProto) -> list[str]:
    """The values that a node reads, and that the branches and bodies inside it do."""
    inner = (each for graph in _subgraphs(node) for each in graph.node)
    names = [*node.input, *(name for each in inner for name in names_read(each))]
    return list(dict.fromkeys(filter(None, names)))


def _subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _all_nodes(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The nodes of the graph and of the functions, and those inside them."""
    nodes = [node for body in (model.graph, *model.functions) for node in body.node]
    for node in nodes:
        nodes += [inner for graph in _subgraphs(node) for inner in graph.node]
    return nodes


def _typed_parts(model: onnx.ModelProto) -> Iterator[tuple[Any, str]]:
    """Each part of a model that states an element type, with the field in which it does."""
    nodes = _all_nodes(model)
    for graph in (model.graph, *(graph for node in nodes for graph in _subgraphs(node))):
        for value in (*graph.input, *graph.output, *graph.value_info):
            yield value.type.tensor_type, "elem_type"
        for tensor in graph.initializer:
            yield tensor, "data_type"
    for attribute in (attribute for node in nodes for attribute in node.attribute):
        if attribute.HasField("t"):
            yield attribute.t, "data_type"
        elif attribute.name in _TYPE_ATTRIBUTES:
            yield attribute, "i"


def _widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with float64 in place of its floats of 16 and 32 bits."""
    wide = copy.deepcopy(model)
    for node in _all_nodes(wide):
        for attribute in node.attribute:
            if node.op_type == "Constant" and attribute.name.startswith("value_float"):
                tensor = numpy_helper.from_array(np.array(helper.get_attribute_value(attribute)))
                attribute.CopyFrom(helper.make_attribute("value", tensor))
    for part, field in _typed_parts(wide):
        if getattr(part, field) not in _NARROW:
            continue
        if isinstance(part, TensorProto):
            values = numpy_helper.to_array(part).astype(np.float64)
            part.CopyFrom(numpy_helper.from_array(values, part.name))
        else:
            setattr(part, field, TensorProto.DOUBLE)
    return wide


def _widened_array(array: Array) -> Array:
    is_narrow = helper.np_dtype_to_tensor_dtype(array.dtype) in _NARROW
    return array.astype(np.float64) if is_narrow else array


def _tree(result: object) -> Tree:
    if isinstance(result, list):
        return tuple(map(_tree, result))
    return None if result is None else np.asarray(result)


def _as_declared(result: Tree, declared: onnx.ValueInfoProto) -> Tree:
    """ONNX's evaluator leaves some results in the type to which NumPy has promoted them."""
    element = declared.type.tensor_type.elem_type
    if not element or not isinstance(result, np.ndarray):
        return result
    dtype = helper.tensor_dtype_to_np_dtype(element)
    if dtypes.named(dtype.name) is None:
        raise cannot_run(f"goldtest cannot compare {helper.printable_value_info(declared)}")
    return result.astype(dtype, copy=False)


def _contradict(first: Array, second: Array) -> bool:
    """Whether two results have other shapes, or floats that are finite and far apart."""
    if first.shape != second.shape:
        return True
    if not dtypes.is_float(first.dtype):
        return False
    both = np.array([first, second], np.float64).reshape(2, -1)
    both = both[:, np.isfinite(both).all(axis=0)]
    return bool((np.abs(both[0] - both[1]) > _FAR * np.abs(both).max(initial=1e-3)).any())


def _bits(outputs: tuple[Tree, ...]) -> list[bytes]:
    return [array.tobytes() for array in trees.arrays(outputs).values()]
