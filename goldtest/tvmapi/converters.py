"""TVM's converters of models, and what they leave on a function."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from goldtest.frontends.formats import BY_CONVERTER, ModelFormat
from goldtest.numeric.dtypes import Array
from goldtest.tvmapi.types import Module


def converter_of(model_format: ModelFormat) -> Callable[..., Module]:
    """TVM's converter for a kind of model. This imports the model's library."""
    front_end = importlib.import_module(model_format.front_end)
    converter: Callable[..., Module] = getattr(front_end, model_format.converter)
    return converter


def format_taken_by(value: object) -> ModelFormat | None:
    """The kind of model that a value converts, if it is one of TVM's converters."""
    found = BY_CONVERTER.get(str(getattr(value, "__name__", "")))
    is_tvms = found and str(getattr(value, "__module__", "")).startswith(found.front_end)
    return found if is_tvms else None


def attached_weights(module: Module, name: str) -> list[Array]:
    """The values that a converter has attached to a function, for its last parameters."""
    return [tensor.numpy() for tensor in (module[name].attrs or {}).get("params", ())]
