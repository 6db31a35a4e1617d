"""The kinds of model that can be an input. This module imports none of their libraries."""

from __future__ import annotations

import pkgutil
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class ModelFormat:
    """A model is an instance of `type_name` in `library`, and `reader` wraps it.

    The step `converter` is TVM's function of that name in the module `front_end`.
    """

    noun: str
    library: str
    type_name: str
    reader: str
    converter: str
    front_end: str

    def holds(self, value: object) -> bool:
        """Whether a value is such a model."""
        if self.library not in sys.modules:
            return False
        return isinstance(value, pkgutil.resolve_name(f"{self.library}.{self.type_name}"))


ONNX = ModelFormat(
    "an ONNX model",
    "onnx",
    "ModelProto",
    "goldtest.frontends.onnx_model:OnnxModel",
    "from_onnx",
    "tvm.relax.frontend.onnx",
)
TORCH = ModelFormat(
    "an exported PyTorch program",
    "torch",
    "export.ExportedProgram",
    "goldtest.frontends.torch_model:TorchModel",
    "from_exported_program",
    "tvm.relax.frontend.torch",
)
# How goldtest starts the Python in which it writes an ONNX model down.
ONNX_TEXT = "from onnx.parser import parse_model\n\nbefore = parse_model("
FORMATS = (ONNX, TORCH)
BY_CONVERTER = {each.converter: each for each in FORMATS}
