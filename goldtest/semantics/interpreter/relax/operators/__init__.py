"""What each Relax operator computes, written from its documentation.

Each file holds a family, and enters its operators in the table as it is imported.
"""

from goldtest.semantics.interpreter.relax.operators import (
    activation,
    convolution,
    creation,
    elementwise,
    image,
    indexing,
    linear_algebra,
    losses,
    manipulation,
    normalization,
    pooling,
    quantization,
    searching,
    statistics,
)
from goldtest.semantics.interpreter.relax.operators.table import OPERATORS

__all__ = [
    "OPERATORS",
    "activation",
    "convolution",
    "creation",
    "elementwise",
    "image",
    "indexing",
    "linear_algebra",
    "losses",
    "manipulation",
    "normalization",
    "pooling",
    "quantization",
    "searching",
    "statistics",
]
