"""Compares two graphs call by call.

Each tensor of the output is matched with an equal one of the input, if there is one. From then on
the two count as one unknown tensor, so that no comparison reaches further back than it must.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.calls import TensorForm, are_same
from goldtest.semantics.affine.constants import match_folded
from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.formulas.table import ROUNDED_TWICE
from goldtest.semantics.affine.graph import (
    Graph,
    GraphCall,
    GraphTensor,
    GraphValue,
    KernelCall,
    tensors_in,
)
from goldtest.semantics.affine.identical import are_identical
from goldtest.semantics.affine.kernels import Doubt, doubts_among, least_leeway
from goldtest.semantics.affine.operations import literal
from goldtest.semantics.affine.safety import unmet
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine, Formula, InputElement, Unwritten
from goldtest.semantics.affine.values import Contents, Values
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import FaultKind

# A comparison that looks through matched tensors grows quickly with the depth of a graph.
_MOST_CALLS_AT_ONCE = 16


def compare_graphs(before: Graph, after: Graph) -> Leeway | list[Doubt]:
    """The leeway with which `after` is defined and equal wherever `before` is defined."""
    if not before.overruns.is_empty():
        raise OutOfReach("an input whose tensors may not fit their storage")
    if not after.overruns.is_empty():
        return [Doubt(sets.least_point(after.overruns)[0], FaultKind.OUT_OF_BOUNDS)]
    match_folded(before, after)
    matcher = _Matcher(before, after)
    for number, call in enumerate(after.calls):
        if doubts := matcher.match(call, number):
            return [replace(doubt, kernel=call.name) for doubt in doubts]
    old, new = tensors_in(before.result), tensors_in(after.result)
    if not matcher.are_equal(before.result, after.result, by_form=True):
        raise OutOfReach("results that may have other shapes")
    for position, (a, b) in enumerate(zip(old, new, strict=True)):
        if a.identity is None or a.identity != b.identity:
            unequal = matcher.compare(a, b)
            if not unequal.is_empty() and len(after.calls) <= _MOST_CALLS_AT_ONCE:
                unequal = matcher.compare(a, b, from_the_start=True)
            if not unequal.is_empty():
                return [replace(d, kernel=matcher.suspect) for d in doubts_among(unequal, position)]
    return matcher.leeway


def elements_of(tensor: GraphTensor, sizes: isl.Set) -> isl.Set:
    rank = len(tensor.form.shape)
    points = sets.widened(sizes, rank)
    for axis, extent in enumerate(tensor.form.shape):
        index, end = sets.coordinate(rank, axis), extent.value.add_dims(sets.IN, rank)
        points = points.intersect(index.nonneg_set()).intersect(index.lt_set(end))
    return points


class _Matcher:
    def __init__(self, before: Graph, after: Graph) -> None:
        self.leeway = Leeway()
        # The first call whose result equals none of the input's that are made of the same.
        self.suspect = ""
        self._before, self._after = before, after
        self._identical: dict[tuple[tir.PrimFunc, tir.PrimFunc], bool] = {}
        # What the comparison in progress has looked into.
        self._expanded: set[GraphCall] = set()
        self._from_the_start = False

    def match(self, call: GraphCall, number: int) -> list[Doubt]:
        """Matches the results of a call of the output. Gives the doubts about its safety."""
        twins = [other for other in self._before.calls if self._is_same_call(other, call)]
        for twin in twins:
            for position, tensor in call.results.items():
                _unite(twin.results[position], tensor)
        if twins:
            return []
        kernel = call.require_kernel()
        doubts = [
            Doubt(sets.least_point(h.points)[0], h.kind, number) for h in kernel.program.hazards
        ]
        for requirement in kernel.program.requirements:
            instances = unmet(requirement, self._values(kernel), self._requiring())
            if not instances.is_empty():
                doubts.append(Doubt(sets.least_point(instances)[0]))
        if not doubts:
            for tensor in call.results.values():
                candidates = self._candidates(tensor)
                for candidate in candidates:
                    if self.compare(candidate, tensor).is_empty():
                        _unite(candidate, tensor)
                if candidates and tensor.identity is None:
                    self.suspect = self.suspect or call.name
        return doubts

    def compare(self, a: GraphTensor, b: GraphTensor, from_the_start: bool = False) -> isl.Set:
        """The elements that are not proved equal. It may look through matched tensors."""
        if a.form.is_open:
            raise OutOfReach("a tensor whose type is too open")
        points = elements_of(a, self._after.sizes)
        everywhere = sets.identity(sets.rank_of(points))
        self._expanded, self._from_the_start = set(), from_the_start
        old, new = (self._contents(tensor)(everywhere, points) for tensor in (a, b))
        self._from_the_start = False
        needed, unequal = least_leeway(old, new, points, after_overflow=False)
        if unequal.is_empty():
            twice = (call for call in self._expanded if call.callee in ROUNDED_TWICE)
            self.leeway |= needed | Leeway(
                any(call.results[0].form.type.bits < 32 for call in twice)
            )
        return unequal

    def are_equal(self, a: GraphValue, b: GraphValue, by_form: bool = False) -> bool:
        """Whether two values are known to be equal, or else just to have the same form."""
        match a, b:
            case tuple(), tuple():
                is_alike = type(a) is type(b) and len(a) == len(b)
                return is_alike and all(map(self.are_equal, a, b, [by_form] * len(a)))
            case GraphTensor(), GraphTensor():
                is_same = by_form or (a.is_unwritten and not a.is_stale and b.is_unwritten)
                is_same = is_same or (a.identity is not None and a.identity == b.identity)
                return (
                    is_same
                    and _are_alike(a.form, b.form)
                    and self.are_equal(a.form.shape, b.form.shape)
                )
            case Affine(), Affine():
                return are_same([a], [b], self._after.sizes)
        return isinstance(a, str | None) and a == b

    def _is_same_call(self, a: GraphCall, b: GraphCall) -> bool:
        if type(a.callee) is not type(b.callee) or not self.are_equal(a.arguments, b.arguments):
            return False
        if isinstance(a.callee, str) or isinstance(b.callee, str):
            is_same = a.callee == b.callee and a.attributes == b.attributes
            is_same &= repr(a.attributes) == repr(b.attributes)
        else:
            if (a.callee, b.callee) not in self._identical:
                modules = self._before.module, self._after.module
                self._identical[a.callee, b.callee] = are_identical(a.callee, b.callee, modules)
            is_same = self._identical[a.callee, b.callee]
            is_same &= self._before.barriers == self._after.barriers
        results = tuple(a.results.values()), tuple(b.results.values())
        return is_same and self.are_equal(*results, by_form=True)

    def _candidates(self, tensor: GraphTensor) -> list[GraphTensor]:
        """The input's tensors of the same form that are made of the same matched tensors."""
        assert tensor.call is not None
        wanted = next(
            made_of for call, made_of in _sources(self._after, None) if call is tensor.call
        )
        calls = [call for call, made_of in _sources(self._before, wanted) if made_of == wanted]
        results = [each for call in calls for each in call.results.values()]
        return [each for each in results if self.are_equal(each, tensor, by_form=True)]

    def _requiring(self) -> Iterator[Values]:
        for call in self._before.calls:
            if isinstance(call.kernel, KernelCall) and call.kernel.program.requirements:
                if not call.kernel.program.hazards:
                    yield self._values(call.kernel)

    def _values(self, kernel: KernelCall) -> Values:
        tensors = {at: a for at, a in enumerate(kernel.arguments) if isinstance(a, GraphTensor)}
        return Values(kernel.program, {at: self._contents(a) for at, a in tensors.items()})

    def _contents(self, tensor: GraphTensor) -> Contents:
        def element(indices: isl.MultiAff, where: isl.Set) -> Formula:
            kind, call = tensor.form.type, tensor.call
            if tensor.is_unwritten:
                return Unwritten(kind)
            if _is_one_number(tensor):
                assert tensor.constant is not None
                return literal(kind, tensor.constant.item(), sets.rank_of(where))
            if call is not None and (tensor.identity is None or self._from_the_start):
                if isinstance(call.kernel, KernelCall) and not call.kernel.program.hazards:
                    self._expanded.add(call)
                    position = next(at for at, t in call.kernel.written.items() if t is tensor)
                    return self._values(call.kernel).result(position)(indices, where)
            is_plain = tensor.parameter is not None
            return InputElement(kind, tensor.identity or tensor, indices, is_plain)

        return element


def _are_alike(a: TensorForm, b: TensorForm) -> bool:
    return (a.type, a.is_open, a.ndim) == (b.type, b.is_open, b.ndim)


def _unite(old: GraphTensor, new: GraphTensor) -> None:
    if old.identity is None:
        old.identity = new.identity or old
    if new.identity is None:
        new.identity = old.identity


def _is_one_number(tensor: GraphTensor) -> bool:
    return tensor.constant is not None and tensor.constant.size == 1


def _sources(
    graph: Graph, among: set[Hashable] | None
) -> Iterator[tuple[GraphCall, set[Hashable]]]:
    """Each call with the nearest matched tensors that it is made of, if those are `among` these."""
    found: dict[GraphCall | None, set[Hashable]] = {None: set()}
    for call in graph.calls:
        made_of: set[Hashable] = set()
        for tensor in tensors_in(call.arguments):
            if tensor.identity is None:
                made_of |= found.get(tensor.call, {None})
            elif not _is_one_number(tensor):
                made_of.add(tensor.identity)
        if among is None or made_of <= among:
            found[call] = made_of
            yield call, made_of
