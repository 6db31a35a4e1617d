"""A `torch.export.ExportedProgram` as an input."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from goldtest.frontends import formats
from goldtest.frontends.base import (
    FrontEndModel,
    InputsRefused,
    ModelNode,
    ModelRun,
    cannot_run,
    extent_of,
    first_line,
)
from goldtest.numeric import dtypes, trees
from goldtest.numeric.dtypes import Array, DType
from goldtest.numeric.references import Tree
from goldtest.numeric.signature import Extent, Signature, TensorType

# The first export would import this, which takes seconds. Here it is shared by all workers.
importlib.import_module("torch.export._trace")

_NARROW = (torch.float32, torch.float16, torch.bfloat16)
_LARGEST_SIZE = 2**31
# These may give the indices of equal elements in any order.
_ORDER_TIES_AT_WILL = ("sort", "argsort", "topk", "kthvalue", "median", "mode")


class TorchModel(FrontEndModel):
    format = formats.TORCH

    def __init__(self, value: torch.export.ExportedProgram) -> None:
        super().__init__(value)
        self._module = copy.deepcopy(value.graph_module)
        for node, original in zip(self._module.graph.nodes, value.graph.nodes, strict=True):
            node.name = original.name  # Copying renames `input`, since that is a builtin.
        self._ranges = dict(value.range_constraints)
        self._output_specs = list(value.graph_signature.output_specs)
        self._placeholders = [n for n in self._module.graph.nodes if n.op == "placeholder"]
        self._inputs = []
        self._fixed = {}
        held = {**value.state_dict, **value.constants}
        for node, spec in zip(self._placeholders, value.graph_signature.input_specs, strict=True):
            if isinstance(spec.arg, ConstantArgument):
                self._fixed[node.name] = spec.arg.value
            elif spec.kind is InputKind.USER_INPUT:
                self._inputs.append(node)
            else:
                self._fixed[node.name] = _copied(held.get(spec.target))

    @cached_property
    def signature(self) -> Signature:
        bounds = {
            str(size): (int(max(span.lower, 0)), int(min(span.upper, _LARGEST_SIZE)))
            for size, span in self._ranges.items()
        }
        return Signature(True, {n.name: _tensor_type(n) for n in self._inputs}, bounds=bounds)

    @property
    def runtime(self) -> str:
        return f"PyTorch {torch.__version__}"

    @cached_property
    def floats(self) -> frozenset[DType]:
        examples = trees.leaves([node.meta.get("val") for node in self._module.graph.nodes])
        found = {_dtype(each) for each in examples.values() if isinstance(each, torch.Tensor)}
        return frozenset(dtype for dtype in found if dtype is not None and dtypes.is_float(dtype))

    @cached_property
    def nodes(self) -> Sequence[ModelNode]:
        return [_model_node(n) for n in self._module.graph.nodes if n.op == "call_function"]

    @cached_property
    def operators(self) -> Collection[str]:
        return {str(node.target) for node in self._calls()}

    @property
    def numbers(self) -> Iterator[float]:
        for node in self._calls():
            for argument in (*node.args, *node.kwargs.values()):
                # Any other integer is an axis or a size.
                is_value = type(argument) is int and _is_pointwise(node)
                if is_value or type(argument) is float:
                    yield argument

    def _calls(self) -> Iterator[torch.fx.Node]:
        """The operations of the graph, and of the branches and bodies inside it."""
        for module in self._module.modules():
            if isinstance(module, torch.fx.GraphModule):
                yield from (node for node in module.graph.nodes if node.op == "call_function")

    @property
    def input_names(self) -> Sequence[str]:
        return [node.name for node in self._inputs]

    @property
    def output_names(self) -> Sequence[str]:
        return [spec.arg.name for spec in self._output_specs if _is_returned(spec)]

    def weight(self, name: str) -> Array | None:
        tensor = self._fixed.get(name)
        return _array(tensor) if isinstance(tensor, torch.Tensor) else None

    def run(self, arguments: Sequence[Array], wide: bool = False) -> ModelRun:
        interpreter = _GraphInterpreter(self._module, wide)
        results = zip(self._results(interpreter, arguments), self._output_specs, strict=True)
        outputs = tuple(_tree(result) for result, spec in results if _is_returned(spec))
        return ModelRun(outputs, interpreter.has_ordered_ties)

    def trace(self, arguments: Sequence[Array]) -> Mapping[str, Array]:
        interpreter = _GraphInterpreter(self._module, wide=False, keeps_tensors=True)
        self._results(interpreter, arguments)
        return interpreter.tensors

    def _results(self, interpreter: _GraphInterpreter, arguments: Sequence[Array]) -> Any:
        """All that the graph returns. It gets copies, since it may write to its buffers."""
        given = dict(zip(self.input_names, map(_tensor, arguments), strict=True))
        values = {**self._fixed, **given}
        flat = [_copied(values[node.name], interpreter.wide) for node in self._placeholders]
        with torch.random.fork_rng([]), torch.no_grad(), _default_float(interpreter.wide):
            state = torch.get_rng_state()
            try:
                results = interpreter.run(*flat)
            except Exception as error:
                raise InputsRefused(f"PyTorch raises {first_line(error)}") from error
            if not torch.equal(state, torch.get_rng_state()):
                raise cannot_run("it draws random numbers; for dropout, export it after .eval()")
        return results


class _GraphInterpreter(torch.fx.Interpreter):  # type: ignore[misc]
    """Runs a graph node by node. If `wide`, a node that asks for a float gets float64."""

    def __init__(
        self, module: torch.fx.GraphModule, wide: bool, keeps_tensors: bool = False
    ) -> None:
        super().__init__(module)
        self.wide = wide
        self.tensors: dict[str, Array] = {}
        self.has_ordered_ties = False
        self._keeps_tensors = keeps_tensors

    def run_node(self, node: torch.fx.Node) -> Any:
        if _gives_open_indices(node):
            self.has_ordered_ties |= _has_ties(self.env[node.all_input_nodes[0]])
        result = super().run_node(node)
        if self._keeps_tensors and node.op == "call_function":
            if isinstance(result, torch.Tensor) and _dtype(result) is not None:
                self.tensors[node.name] = _array(result)
        return result

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if self.wide:
            args, kwargs = torch.fx.node.map_aggregate((args, kwargs), _widened_dtype)
        return super().call_function(target, args, kwargs)


def _gives_open_indices(node: torch.fx.Node) -> bool:
    """Whether a node gives indices that are used, and that are not defined for equal elements."""
    name = str(node.target).removeprefix("aten.").partition(".")[0]
    if name not in _ORDER_TIES_AT_WILL or node.kwargs.get("stable"):
        return False
    return name == "argsort" or any(user.args[1:] == (1,) and user.users for user in node.users)


def _is_pointwise(node: torch.fx.Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def _has_ties(tensor: torch.Tensor) -> bool:
    return bool(tensor.unique().numel() < tensor.numel())


def _widened_dtype(argument: object) -> object:
    return torch.float64 if isinstance(argument, torch.dtype) and argument in _NARROW else argument


@contextmanager
def _default_float(wide: bool) -> Iterator[None]:
    usual = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64 if wide else usual)
    try:
        yield
    finally:
        torch.set_default_dtype(usual)


def _is_returned(spec: Any) -> bool:
    """Whether an output is for the caller, and not the new value of a buffer or of an input."""
    return spec.kind in (OutputKind.USER_OUTPUT, OutputKind.LOSS_OUTPUT)


def _model_node(node: torch.fx.Node) -> ModelNode:
    inputs = tuple(each.name for each in node.all_input_nodes)
    operator = str(node.target) if hasattr(node.target, "_schema") else node.target.__name__
    text = f"{node.name} = {operator}({', '.join(inputs)})"
    layers = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    if layers:
        text += f", in the layer '{layers[-1]}'"
    return ModelNode(text, operator, inputs, (node.name,), "sym_size" in operator)


def _tensor_type(node: torch.fx.Node) -> TensorType:
    example = node.meta.get("val")
    if not isinstance(example, torch.Tensor) or _dtype(example) is None:
        raise cannot_run(f"goldtest makes no values for its input '{node.name}'")
    texts = map(str, example.shape)
    extents = (Extent.constant(int(t)) if t.isdecimal() else extent_of(t) for t in texts)
    return TensorType(_dtype(example), tuple(extents))


def _dtype(tensor: torch.Tensor) -> DType | None:
    return dtypes.named(str(tensor.dtype).removeprefix("torch."))


def _copied(value: object, wide: bool = False) -> object:
    if not isinstance(value, torch.Tensor):
        return value
    dtype = _widened_dtype(value.dtype) if wide else value.dtype
    return value.detach().to("cpu", dtype, copy=True)


def _tensor(array: Array) -> torch.Tensor:
    """NumPy and PyTorch share no type for bfloat16 and float8, so the bits are handed over."""
    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy())
    return bits.view(getattr(torch, array.dtype.name))


def _array(tensor: torch.Tensor) -> Array:
    dtype = _dtype(tensor)
    if dtype is None:
        raise cannot_run(f"goldtest cannot compare a tensor of {tensor.dtype}")
    bits = tensor.to_dense().view(getattr(torch, f"int{8 * dtype.itemsize}"))
    return np.array(bits.numpy(), order="C").view(dtype)


def _tree(result: object) -> Tree:
    if isinstance(result, torch.Tensor):
        return _array(result)
    return None if result is None else np.asarray(result)
