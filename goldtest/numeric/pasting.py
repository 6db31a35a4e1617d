"""Writes arguments as an INPUT line that gives the same values again."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping

import numpy as np

from goldtest.numeric.dtypes import is_float
from goldtest.numeric.inputs import InputSet

MAX_LITERAL_ELEMENTS = 16


def literal(value: object) -> str:
    """Python for an argument: a number, an array or a tuple of them."""
    if isinstance(value, tuple):
        items = ", ".join(map(literal, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, np.ndarray):
        if value.size == 0:
            return f"np.zeros({value.shape})"
        if value.ndim == 0:
            return literal(value[()])
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) or (isinstance(value, np.generic) and is_float(value.dtype)):
        return _float_literal(value)
    return repr(value.item() if isinstance(value, np.generic) else value)


def _float_literal(value: float | np.generic) -> str:
    number = float(np.asarray(value).astype(np.float64))
    if math.isnan(number):
        return "np.nan"
    if math.isinf(number):
        return "np.inf" if number > 0 else "-np.inf"
    # NumPy prints its own types with the fewest digits that tell their values apart.
    return str(value) if isinstance(value, np.floating) else repr(number)


def line_of_values(values: Mapping[str, object]) -> str:
    """An INPUT line that spells out every value, with one number for a tensor that repeats it."""
    parts = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.size > 1:
            if value.tobytes() == np.full_like(value, value.flat[0]).tobytes():
                value = value.flat[0]
        parts[name] = literal(value)
    return line_of_texts(parts)


def line_of_set(inputs: InputSet) -> str:
    """The set's own INPUT line, with goldtest's choices for what that leaves out."""
    parts = {name: str(inputs.sizes[name]) for name in inputs.open_sizes}
    if inputs.line is not None:
        parts.update({each.name or "": each.value.text for each in inputs.line.arguments})
    for name, value in inputs.values.items():
        if name not in inputs.left_out or name in parts:
            continue
        is_small = not isinstance(value, tuple) and np.size(value) <= MAX_LITERAL_ELEMENTS
        if is_small:
            parts[name] = literal(value)
        elif name in inputs.choices:
            parts[name] = inputs.choices[name].text
    text = line_of_texts(parts)
    if inputs.line is not None and inputs.line.results is not None:
        results = [
            f"{r.name}={r.value.text}" if r.name else r.value.text for r in inputs.line.results
        ]
        text += f" => {', '.join(results)}"
    return text


def line_of_texts(parts: Mapping[str, str]) -> str:
    """An INPUT line that gives each name the Python in `parts`."""
    # A size that only a tensor's rank implies has no name that INPUT could use.
    named = [f"{name}={text}" for name, text in parts.items() if "[" not in name]
    return f"# INPUT: {', '.join(named)}"


def wrapped(line: str) -> str:
    """A directive on as many comment lines as it needs."""
    pieces = textwrap.wrap(line, 96, break_long_words=False, break_on_hyphens=False)
    return " \\\n#   ".join(pieces)
