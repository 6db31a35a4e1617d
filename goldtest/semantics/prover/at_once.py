"""Asks the affine prover, which covers all sizes at once, and replays what it doubts."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.equivalence import AffineQuestion, decide
from goldtest.semantics.affine.graph import tensors_in
from goldtest.semantics.affine.kernels import Doubt
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.unpacking import unpacked
from goldtest.semantics.model import Module, PrimFunc
from goldtest.semantics.prover import witnesses
from goldtest.semantics.prover.trials import FunctionPair
from goldtest.semantics.prover.verdicts import Budget, GiveUp, Refuted, SizeValues, describe_sizes

# Up to so many elements, a counterexample spells out each of them.
_MOST_SPELLED_OUT = 2048
_MOST_DOUBTS = 4
# isl gets this part of the budget.
_SHARE = 2


def prove_at_once(
    subject: FunctionPair,
    named: Mapping[str, Sequence[int]],
    try_small: Callable[[SizeValues], None],
) -> Leeway | Refuted | str:
    """The leeway of a proof, a counterexample, or what stands in the way of both.

    `try_small` looks for a counterexample at sizes that are small, and raises it.
    """
    barriers = subject.settings("input").barriers, subject.settings("output").barriers
    question = AffineQuestion(
        subject.before, subject.after, subject.function, subject.signature, barriers
    )
    before, after = (m.functions[subject.function] for m in (subject.before, subject.after))
    try:
        if isinstance(before, PrimFunc) and isinstance(after, PrimFunc):
            if (before.convention, after.convention) == ("plain", "packed"):
                return _prove_packed(question, before, after, named, subject.budget)
        found = decide(question, named, subject.budget.total // _SHARE)
    except OutOfReach as obstacle:
        return str(obstacle)
    if isinstance(found, Leeway):
        return found
    # A replay that is out of reach is as costly as the next would be.
    with suppress(OutOfReach, GiveUp):
        for doubt in found[:_MOST_DOUBTS]:
            if refuted := _replayed(subject, question, doubt, try_small):
                return refuted
    return _in_words(found[0])


def _prove_packed(
    question: AffineQuestion,
    before: PrimFunc,
    after: PrimFunc,
    named: Mapping[str, Sequence[int]],
    budget: Budget,
) -> Leeway | str:
    """A doubt is about the function as it is unpacked, so it is left to the other provers."""
    plain, has_split = unpacked(after, before.params)
    module = Module({**question.after.functions, question.name: plain})
    found = decide(replace(question, after=module), named, budget.total // _SHARE)
    return found | Leeway(has_split) if isinstance(found, Leeway) else _in_words(found[0])


def _replayed(
    subject: FunctionPair,
    question: AffineQuestion,
    doubt: Doubt,
    try_small: Callable[[SizeValues], None],
) -> Refuted | None:
    entry = witnesses.entry_at(question, doubt.sizes)
    tensors = tensors_in(entry.arguments)
    if any(tensor.form.is_open for tensor in tensors):
        return None
    if sum(math.prod(witnesses.shape_of(tensor)) for tensor in tensors) <= _MOST_SPELLED_OUT:
        try_small(doubt.sizes)
    own = replace(subject, budget=Budget(subject.budget.total))
    with suppress(witnesses.NoExcerpt):
        return witnesses.refute_by_excerpts(own, question, doubt)
    return witnesses.refute_as_a_whole(own, entry, doubt.sizes) if doubt.sizes else None


def _in_words(doubt: Doubt) -> str:
    what = (
        f"a possible fault ({doubt.fault.value})"
        if doubt.fault
        else "a value that is computed in another way"
    )
    what += f", in {doubt.kernel}" if doubt.kernel else ""
    return f"{what}, at {describe_sizes(doubt.sizes)}" if doubt.sizes else what
