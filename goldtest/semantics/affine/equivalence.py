"""Decides whether a function of the output does what that of the input does, at all sizes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from goldtest.numeric.signature import Signature
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.entries import EntryCall, entry_of
from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.graph import Graph, forms_of
from goldtest.semantics.affine.graphs import compare_graphs
from goldtest.semantics.affine.kernels import Doubt, compare_kernels, read_pair
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.model import Module, tir
from goldtest.semantics.model.types import ValueType


@dataclass(frozen=True)
class AffineQuestion:
    """The function `name` of both modules. `barriers` is for input and output."""

    before: Module
    after: Module
    name: str
    signature: Signature
    barriers: tuple[BarrierHistory, BarrierHistory] = (BarrierHistory(), BarrierHistory())

    def entry(self, named: Mapping[str, Sequence[int]]) -> EntryCall:
        return entry_of(self.before.functions[self.name], self.signature, named)

    def graphs(self, entry: EntryCall) -> tuple[Graph, Graph]:
        return (
            entry.graph(self.before, self.name, self.barriers[0]),
            entry.graph(self.after, self.name, self.barriers[1]),
        )


def decide(
    question: AffineQuestion, named: Mapping[str, Sequence[int]], budget: int
) -> Leeway | list[Doubt]:
    """The leeway with which the output is defined and equal wherever the input is defined.

    Sizes that are not `named` have all values. Failing that, it gives the least sizes that are in
    doubt, or raises OutOfReach. `budget` counts operations as the interpreter does.
    """
    before, after = (
        module.functions[question.name] for module in (question.before, question.after)
    )
    if type(before) is not type(after):
        raise OutOfReach("functions of different kinds")
    try:
        with sets.limited_to(budget):
            entry = question.entry(named)
            if isinstance(before, tir.PrimFunc) and isinstance(after, tir.PrimFunc):
                forms, placed = forms_of(entry.arguments), question.barriers
                old, new = read_pair(before, after, forms, entry.sizes, placed)
                if new.counts_on_index_types and (
                    named or _index_types(before) != _index_types(after)
                ):
                    raise OutOfReach("a flattened index that may overflow")
                found = compare_kernels(old, new)
            else:
                found = compare_graphs(*question.graphs(entry))
    except RecursionError:
        raise OutOfReach("values that are nested too deeply") from None
    if isinstance(found, Leeway):
        return found
    least = {name: value.low for name, value in entry.integers.items()}
    doubts = [replace(doubt, sizes={**least, **doubt.sizes}) for doubt in found]
    return sorted(doubts, key=lambda doubt: sum(map(abs, doubt.sizes.values())))


def _index_types(function: tir.PrimFunc) -> list[ValueType]:
    return [e.type for p in function.params if isinstance(p, tir.Buffer) for e in p.shape]
