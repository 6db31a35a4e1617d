"""Arguments and results, which may be tuples of tuples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from goldtest.numeric.dtypes import Array


def leaves(tree: object, label: str = "") -> dict[str, Any]:
    """All that is no tuple or list, in order, by labels such as `result[1][0]`."""
    if not isinstance(tree, tuple | list):
        return {label: tree}
    found = {}
    for index, item in enumerate(tree):
        found.update(leaves(item, f"{label}[{index}]"))
    return found


def arrays(tree: object, label: str = "") -> dict[str, Array]:
    """Those of the leaves that are arrays."""
    return {at: leaf for at, leaf in leaves(tree, label).items() if isinstance(leaf, np.ndarray)}


def mapped(tree: object, change: Callable[[Any], Any]) -> Any:
    """The same tuples, with each of their other items changed."""
    if isinstance(tree, tuple):
        return tuple(mapped(item, change) for item in tree)
    return change(tree)
