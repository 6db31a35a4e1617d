"""Runs an ONNX model: on onnxruntime if that can load it, and else on ONNX's own evaluator."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnx.reference.ops
from onnx.reference.op_run import OpRun

from goldtest.frontends.base import InputsRefused, cannot_run, first_line
from goldtest.numeric.dtypes import Array

# Its wheels report to their vendor unless this is set when they are loaded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
try:
    import onnxruntime
except ImportError:
    onnxruntime = None

_FATAL_ONLY = 4


@dataclass(frozen=True)
class OnnxSession:
    """A loaded model. `name` names the runtime."""

    name: str
    call: Callable[[None, dict[str, Array]], list[Any]]
    is_evaluator: bool = False

    def run(self, feeds: Mapping[str, Array]) -> list[Any]:
        """The outputs in order. Raises InputsRefused."""
        try:
            with np.errstate(all="ignore"):
                return self.call(None, {name: array.copy() for name, array in feeds.items()})
        except Exception as error:
            raise InputsRefused(f"{self.name} raises {first_line(error)}") from error


def load(model: onnx.ModelProto) -> OnnxSession:
    """Raises Unsupported if neither runtime can load the model."""
    reasons = []
    for loader in (_on_onnxruntime, _on_evaluator):
        try:
            return loader(model)
        except Exception as error:
            reasons.append(first_line(error))
    raise cannot_run("; ".join(reasons))


def second_opinion(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> list[Any] | None:
    """The outputs on ONNX's evaluator. None if it has none."""
    try:
        return _on_evaluator(model).run(feeds)
    except Exception:
        return None


def _on_onnxruntime(model: onnx.ModelProto) -> OnnxSession:
    if onnxruntime is None:
        raise ImportError("onnxruntime is not installed")
    for value in (*model.graph.input, *model.graph.output):
        element = value.type.tensor_type.elem_type
        if element and onnx.helper.tensor_dtype_to_np_dtype(element).isbuiltin != 1:
            raise TypeError(f"onnxruntime has no NumPy type for '{value.name}'")
    options = onnxruntime.SessionOptions()
    # Fused kernels approximate.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return OnnxSession(f"onnxruntime {onnxruntime.__version__}", session.run)


def _on_evaluator(model: onnx.ModelProto) -> OnnxSession:
    name = f"the reference evaluator of ONNX {onnx.__version__}"
    return OnnxSession(name, _Evaluator(model).run, is_evaluator=True)


class Erf(OpRun):  # type: ignore[misc]
    """The evaluator's own rounds to float32, whatever it is given."""

    def _run(self, x: Array) -> tuple[Array]:
        return (np.vectorize(math.erf, [np.float64])(x.astype(np.float64)).astype(x.dtype),)


class _Evaluator(onnx.reference.ReferenceEvaluator):  # type: ignore[misc]
    """ONNX makes another of this class for each operator that is a function, such as Gelu."""

    def __init__(self, *args: Any, new_ops: list[type] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, new_ops=[Erf, *(new_ops or ())], **kwargs)
