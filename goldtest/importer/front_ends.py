"""Writes down a model that a test has converted, as the input of a case."""

from __future__ import annotations

from typing import Any

from goldtest.frontends import formats
from goldtest.frontends.formats import ModelFormat
from goldtest.importer.model import Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.recording.trace import Conversion
from goldtest.update.new_file import wrapping
from goldtest.update.new_file.draft import Piece

_LARGEST_WEIGHT_AS_TEXT = 4096


def format_of(conversion: Conversion) -> ModelFormat:
    """The kind of model that was converted. Raises Unwritable unless it can be an input."""
    if conversion.name not in formats.BY_CONVERTER:
        raise Unwritable(f"no input of a case is a model that {conversion.name} takes")
    return formats.BY_CONVERTER[conversion.name]


def write_input(scope: Scope, conversion: Conversion) -> Piece:
    """The code that binds `before`. What it needs is added to the scope. Raises Unwritable."""
    if format_of(conversion) is formats.ONNX:
        return _onnx(scope, conversion.model)
    return _exported(scope, conversion.model)


def _onnx(scope: Scope, model: Any) -> Piece:
    from goldtest.frontends import onnx_editing

    if large := onnx_editing.weights_above(model, _LARGEST_WEIGHT_AS_TEXT):
        raise Unwritable(f"the weight '{large[0]}' is too large for text")
    importing, _, source = onnx_editing.source_of(model).partition("\n\n")
    scope.add(Piece("parse_model", f"{importing}\n", "import"), None)
    return Piece("before", source)


def _exported(scope: Scope, program: Any) -> Piece:
    from goldtest.frontends import torch_source

    recipe = scope.recorder.trace.recipe(program)
    if recipe is None:
        raise Unwritable("the program does not come straight from torch.export.export")
    options = {name: value for name, value in recipe.kwargs.items() if value is not None}
    layer, examples = options.pop("mod"), torch_source.as_examples(options.pop("args"))
    if "kwargs" in options:
        options["kwargs"] = torch_source.as_examples(options["kwargs"])
    text = scope.expression(layer) + ("" if layer.training else ".eval()")
    name = scope.assign(scope.fresh("model"), text, layer)
    # A golden may hold the weights, and the constructor would draw others.
    if state := dict(layer.state_dict()):
        weights = scope.assign(scope.fresh("weights"), scope.expression(state), state)
        scope.add(Piece(f"{name}.load_state_dict", f"{name}.load_state_dict({weights})\n"), None)
    for path, tensor in program.constants.items():
        if path.isidentifier() and hasattr(layer, path):
            scope.assign(f"{name}.{path}", scope.expression(tensor), None)
    call = scope.call(recipe.factory, (layer, examples), options)
    return Piece("before", wrapping.assignment("before", call))
