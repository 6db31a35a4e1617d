"""The table of the operators that have a formula.

The interpreter defines the operators on whole arrays, and a test holds these to that. None of them
uses TVM's legalisation. An operator that is not here is equal only to a call of itself.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from goldtest.semantics.affine.formulas import arithmetic, movement, windows
from goldtest.semantics.affine.formulas.building import LazyArray, combined, product
from goldtest.semantics.model.types import value_type

_FUNCTIONS = "ceil cos erf exp floor log rsqrt sigmoid sin sqrt tan tanh"
_BINARY = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"},
    **{"maximum": "max", "minimum": "min", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
}

#: Each rounds as the interpreter's definition does, but for those of ROUNDED_TWICE.
FORMULAS: dict[str, Callable[..., LazyArray | tuple[LazyArray, ...]]] = {
    **{name: partial(arithmetic.of_floats, name) for name in _FUNCTIONS.split()},
    **{name: partial(combined, primitive) for name, primitive in _BINARY.items()},
    **{f"nn.conv{rank}d": windows.conv for rank in (1, 2, 3)},
    **{f"nn.max_pool{rank}d": partial(windows.pool, "max") for rank in (1, 2, 3)},
    **{f"nn.avg_pool{rank}d": partial(windows.pool, "add") for rank in (1, 2, 3)},
    "abs": partial(arithmetic.of_floats, "fabs"),
    "astype": lambda x, *, dtype: x.cast(value_type(dtype)),
    "broadcast_to": movement.broadcast_to,
    "concat": movement.concat,
    "ewise_fma": lambda a, b, c: a * b + c,
    "expand_dims": movement.expand_dims,
    "flatten": lambda x: movement.reshape(x, [product(x.shape)]),
    "flip": movement.flip,
    "full": movement.full,
    "full_like": lambda x, value, *, dtype: movement.full(
        x.shape, value, dtype=dtype or x.type.name
    ),
    "layout_transform": movement.layout_transform,
    "matmul": arithmetic.matmul,
    "max": partial(arithmetic.fold, "max"),
    "mean": arithmetic.mean,
    "min": partial(arithmetic.fold, "min"),
    "negative": lambda x: x * -1,
    "nn.gelu": arithmetic.gelu,
    "nn.gelu_tanh": arithmetic.gelu_tanh,
    "nn.layer_norm": arithmetic.layer_norm,
    "nn.leakyrelu": arithmetic.leakyrelu,
    "nn.log_softmax": arithmetic.log_softmax,
    "nn.prelu": arithmetic.prelu,
    "nn.relu": lambda x: combined("max", x, 0),
    "nn.rms_norm": arithmetic.rms_norm,
    "nn.silu": lambda x: x * arithmetic.of_floats("sigmoid", x),
    "nn.softmax": arithmetic.softmax,
    "ones": partial(arithmetic.filled, 1),
    "ones_like": partial(arithmetic.filled_like, 1),
    "permute_dims": movement.permute_dims,
    "prod": partial(arithmetic.fold, "mul"),
    "repeat": movement.repeat,
    "reshape": movement.reshape,
    "split": movement.split,
    "square": lambda x: x * x,
    "squeeze": movement.squeeze,
    "std": lambda x, **attributes: arithmetic.variance(x, **attributes).call("sqrt"),
    "strided_slice": movement.strided_slice,
    "sum": partial(arithmetic.fold, "add"),
    "take": movement.take,
    "tril": partial(arithmetic.triangle, "le"),
    "triu": partial(arithmetic.triangle, "ge"),
    "variance": arithmetic.variance,
    "where": arithmetic.where,
    "zeros": partial(arithmetic.filled, 0),
    "zeros_like": partial(arithmetic.filled_like, 0),
}
#: On floats of under 32 bits these go through float32, as libraries of mathematics do.
ROUNDED_TWICE = ("erf", "nn.gelu")
#: These take the shape of their result as a last argument.
GIVEN_THEIR_SHAPE = ("layout_transform",)
#: Only these take a number as an argument.
TAKING_NUMBERS = ("tril", "triu")
