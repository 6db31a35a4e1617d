"""Says which operators the interpreter defines itself."""

from __future__ import annotations

from collections.abc import Mapping

from goldtest.semantics.interpreter.relax import calls, shapes, storage
from goldtest.semantics.interpreter.relax.machine import BUILTINS
from goldtest.semantics.interpreter.relax.operators import OPERATORS

# Importing the three modules is what enters their builtins.
__all__ = [
    "BUILTINS",
    "KILLS",
    "LOWERED_OPERATORS",
    "OPERATORS",
    "calls",
    "is_defined",
    "shapes",
    "storage",
]

KILLS = ("memory.kill_storage", "memory.kill_tensor", "vm.kill_object")
#: The packed functions that stand for an operator once it is lowered.
LOWERED_OPERATORS = {"relax.run.unique": "unique", "relax.run.nonzero": "nonzero"}
#: The attributes of builtins: one that they read, and those of gradients and devices, which
#: change no value.
_ATTRIBUTES_OF_BUILTINS = frozenset(
    {"inplace_indices", "te_grad_name", "te_grad_kwargs"}
    | {"device_type", "index", "memory_scope", "dst_vdevice", "device_mesh", "placement"}
)


def is_defined(name: str, attributes: Mapping[str, object]) -> bool:
    """Whether `relax.NAME` with these attributes can run without TVM's legalisation."""
    if name in OPERATORS:
        return OPERATORS[name].implements(attributes)
    return (name in BUILTINS or name in KILLS) and _ATTRIBUTES_OF_BUILTINS.issuperset(attributes)
