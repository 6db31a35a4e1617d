"""A call on given arguments, as a graph of which excerpts can be run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from goldtest.numeric import trees
from goldtest.numeric.dtypes import Array
from goldtest.numeric.signature import Signature
from goldtest.semantics.affine.entries import entry_of
from goldtest.semantics.affine.graph import GraphTensor
from goldtest.semantics.affine.replay import Excerpt, cut_out
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.model import Module
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import Datum, Faulted, InterpreterSettings


class GivenCall:
    """`sizes` has the symbolic sizes, and `values` the arguments by name. Raises OutOfReach."""

    def __init__(
        self,
        module: Module,
        function: str,
        signature: Signature,
        sizes: Mapping[str, int],
        values: Mapping[str, Datum],
        settings: InterpreterSettings,
    ) -> None:
        integers = {name: int(v) for name, v in values.items() if isinstance(v, int | np.integer)}
        named = {name: [value] for name, value in {**sizes, **integers}.items()}
        entry = entry_of(module.functions[function], signature, named)
        if any(value.low != value.high for value in entry.integers.values()):
            raise OutOfReach("a size that is not given")
        pairs = zip(entry.arguments, signature.parameters, strict=True)
        self._scalars = [values[name] for value, name in pairs if isinstance(value, ValueType)]
        self._arrays = {
            at: a for name, v in values.items() for at, a in trees.arrays(v, name).items()
        }
        self._settings = replace(settings, ignored=frozenset())
        self.graph = entry.graph(module, function, settings.barriers)

    def run(self, excerpt: Excerpt) -> dict[GraphTensor, Array] | Faulted:
        """The parts of tensors that an excerpt computes, or its fault."""
        return excerpt.run(
            lambda tensor, box: cut_out(self._arrays[tensor.parameter or ""], None, box),
            self._scalars,
            self._settings,
        )
