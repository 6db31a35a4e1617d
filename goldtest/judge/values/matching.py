"""Finds the first wrong value of a Relax function, given the values of one that is right.

Values are matched by their numbers, so names and fusion play no part. A value that matches none
may just be new. It is wrong only if it reaches a wrong result through others that match none, and
the right function has such a value of the same form, made from the same parameters.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce

from goldtest.judge.values.traces import RightTensor, SeenTensor, TensorIndex
from goldtest.tvmapi.dataflow import Dataflow


@dataclass(frozen=True)
class Divergence:
    """`wrong` should equal `right`. Each ends a span of values that starts from equal tensors."""

    wrong_span: tuple[int, ...]
    right_span: tuple[int, ...]

    @property
    def wrong(self) -> int:
        return self.wrong_span[-1]

    @property
    def right(self) -> int:
        return self.right_span[-1]


class ValueMatcher:
    """Compares the values of two runs. Those within the relative error `share` are equal."""

    def __init__(
        self,
        right: Dataflow,
        right_tensors: Mapping[int, RightTensor],
        wrong: Dataflow,
        seen: Mapping[int, SeenTensor],
        share: float,
    ) -> None:
        self._right, self._right_tensors = right, right_tensors
        self._wrong, self._seen = wrong, seen
        self._share = share
        self._is_aligned = [v.operands for v in right.values] == [v.operands for v in wrong.values]
        self._is_aligned &= all(
            n in seen and y.tensor.form == seen[n].form for n, y in right_tensors.items()
        )
        self._matches = cache(lambda number: list(self._find_matches(number)))
        self._right_ancestors, self._wrong_ancestors = _ancestors(right), _ancestors(wrong)
        self._right_parameters, self._wrong_parameters = _parameters(right), _parameters(wrong)
        by_form: dict[Hashable, dict[int, RightTensor]] = defaultdict(dict)
        for number, each in right_tensors.items():
            by_form[each.tensor.form][number] = each
        self._indices = {form: TensorIndex(alike, share) for form, alike in by_form.items()}

    def are_equal(self, wrong: int, right: int) -> bool:
        """Whether a value of each run is the same tensor. False if either was not seen."""
        if wrong not in self._seen or right not in self._right_tensors:
            return False
        return self._right_tensors[right].error(self._seen[wrong], self._share) < self._share

    def first_divergence(self) -> Divergence | None:
        results = zip(self._wrong.results, self._right.results, strict=False)
        ends = [(w, r) for w, r in results if w in self._seen and not self.are_equal(w, r)]
        suspects = _upstream(self._wrong, (w for w, _ in ends), self._has_match)
        frontier = {n for s in suspects for n in self._wrong.values[s].operands} - {*suspects}
        matched = {right for number in frontier for right in self._matches(number)}
        originals = _upstream(self._right, (r for _, r in ends), matched.__contains__)
        pairs = {**self._namesakes(suspects, originals), **dict(ends)}
        free = sorted({*originals} - {*pairs.values()})
        for number in suspects:
            right = pairs[number] if number in pairs else self._nearest(number, free)
            if right is not None and self._wrong.values[number].expression is not None:
                return self._divergence(number, right)
        return None

    def _has_match(self, number: int) -> bool:
        is_parameter = self._wrong.values[number].expression is None
        return is_parameter or next(self._find_matches(number), None) is not None

    def _find_matches(self, number: int) -> Iterator[int]:
        """The right values that equal a value of the wrong run."""
        if number not in self._seen:
            return
        if self._is_aligned and self.are_equal(number, number):
            yield number
            return
        index = self._indices.get(self._seen[number].form)
        candidates = index.candidates(self._seen[number]) if index else self._right_tensors
        # A value that equals an operand of its counterpart shows an operation that does nothing.
        if self._is_aligned:
            near = [*self._right.values[number].operands, *candidates]
            ancestors = (right for right in near if self._right_ancestors[number] >> right & 1)
            if any(self.are_equal(number, right) for right in ancestors):
                return
        yield from (right for right in candidates if self.are_equal(number, right))

    def _namesakes(self, suspects: Sequence[int], originals: Sequence[int]) -> dict[int, int]:
        """Pairs the values that have kept their place, or else their name."""
        if self._is_aligned:
            return {number: number for number in suspects if number in self._seen}
        by_name = {self._right.values[number].name: number for number in originals}
        pairs = {}
        for number in suspects:
            right = by_name.get(self._wrong.values[number].name)
            if right is not None and self._could_pair(number, right):
                pairs[number] = right
        # Generated names such as lv3 are given anew by fusion, so those may meet by chance.
        is_renumbered = any(_stem(self._wrong.values[n].name) == "lv" for n in suspects)
        if is_renumbered and len(suspects) < len(originals):
            return {}
        return pairs

    def _nearest(self, number: int, candidates: Sequence[int]) -> int | None:
        possible = [right for right in candidates if self._could_pair(number, right)]
        if not possible:
            return None
        return min(
            possible, key=lambda right: self._right_tensors[right].distance(self._seen[number])
        )

    def _could_pair(self, wrong: int, right: int) -> bool:
        if wrong not in self._seen or right not in self._right_tensors:
            return False
        form, right_form = self._seen[wrong].form, self._right_tensors[right].tensor.form
        if form != right_form:
            if form in self._indices or sorted(form[0]) != sorted(right_form[0]):
                return False
        made_of = self._wrong_ancestors[wrong] & self._wrong_parameters
        return made_of == self._right_ancestors[right] & self._right_parameters

    def _divergence(self, wrong: int, right: int) -> Divergence:
        wrong_span = _upstream(self._wrong, [wrong], self._has_match)
        inputs = {n for each in wrong_span for n in self._wrong.values[each].operands}
        equal = {match for number in inputs - {*wrong_span} for match in self._matches(number)}
        right_span = _upstream(self._right, [right], equal.__contains__)
        if len(right_span) > len(wrong_span):
            # An operation may be missing here because the binding before has failed to do it.
            idle = [number for number in inputs if self._changes_nothing(number)]
            wrong_span = tuple(sorted({*wrong_span, *idle}))
        return Divergence(wrong_span, right_span)

    def _changes_nothing(self, number: int) -> bool:
        own = set(self._matches(number))
        return any(own & set(self._matches(each)) for each in self._wrong.values[number].operands)


def result_error(
    right: Dataflow,
    right_tensors: Mapping[int, RightTensor],
    wrong: Dataflow,
    seen: Mapping[int, SeenTensor],
) -> float:
    """The largest relative error of a returned tensor."""
    pairs = zip(wrong.results, right.results, strict=False)
    errors = [right_tensors[r].error(seen[w]) for w, r in pairs if w in seen and r in right_tensors]
    return max(errors, default=math.inf)


def _upstream(flow: Dataflow, ends: Iterable[int], stops: Callable[[int], bool]) -> tuple[int, ...]:
    """`ends`, and the values that reach them through none at which it `stops`, in order."""
    waiting = list(ends)
    found = set(waiting)
    while waiting:
        for operand in flow.values[waiting.pop()].operands:
            if operand not in found and not stops(operand):
                found.add(operand)
                waiting.append(operand)
    return tuple(sorted(found))


def _ancestors(flow: Dataflow) -> list[int]:
    """For each value, one bit for itself and for each value that reaches it."""
    found: list[int] = []
    for number, value in enumerate(flow.values):
        found.append(reduce(operator.or_, (found[each] for each in value.operands), 1 << number))
    return found


def _parameters(flow: Dataflow) -> int:
    """One bit for each parameter."""
    return sum(1 << n for n, value in enumerate(flow.values) if value.expression is None)


def _stem(name: str) -> str:
    return name.rstrip("0123456789_")
