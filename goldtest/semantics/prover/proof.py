"""Proves that two modules compute the same function, by the cheapest way that leads there."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import is_float
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.signature import Scalar, Signature
from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.identical import are_identical
from goldtest.semantics.landmarks import landmarks_of
from goldtest.semantics.model import Module, relax, walk
from goldtest.semantics.outcome import Faulted
from goldtest.semantics.prover import arguments
from goldtest.semantics.prover.at_once import prove_at_once
from goldtest.semantics.prover.each_size import Counterexample, SizeBySize, in_each_layout
from goldtest.semantics.prover.samples import Samples
from goldtest.semantics.prover.trials import FunctionPair, Unrunnable
from goldtest.semantics.prover.verdicts import (
    Budget,
    GiveUp,
    OutOfBudget,
    ProofResult,
    ProofSettings,
    Proved,
    Refuted,
    SizeValues,
    Undecided,
    as_options,
)

# A function that the steps have left alone is run once, with this part of the budget.
_SHARE_OF_A_GLANCE = 200


def prove(
    before: Module,
    after: Module,
    function: str,
    signature: Signature,
    settings: ProofSettings | None = None,
) -> ProofResult:
    """Whether `function` of `after` is defined and gives the same results wherever `before`'s is.

    `signature` is that of the function in `before`.
    """
    settings = settings or ProofSettings()
    if function not in after.functions:
        return Undecided(f"the output has no function {function}")
    known = (*signature.sizes, *_integer_parameters(signature))
    if unknown := [name for name in settings.sizes if name not in known]:
        return Undecided(f"'{unknown[0]}' is no size or integer parameter of {function}")
    of_input = landmarks_of(before)
    budget, barriers, dropped = Budget(settings.budget), settings.barriers, settings.dropped
    subject = FunctionPair(
        before, after, function, signature, budget, barriers, dropped, of_input.floats
    )
    try:
        with np.errstate(all="ignore"):
            result = _prove(subject, settings, landmarks_of(after).joined(of_input))
    except Counterexample as found:
        return found.refuted
    except Unrunnable as error:
        return Undecided(str(error), error.outcome.internal)
    except GiveUp as error:
        return Undecided(str(error))
    except Exception as error:
        return Undecided(f"a bug of the prover ({error!r})", traceback.format_exc())
    if isinstance(result, Proved) and (gone := _borrowed(before) - _borrowed(after)):
        return Undecided(f"R.{min(gone)} is defined only by TVM's own legalisation of it")
    return result


def _borrowed(module: Module) -> set[str]:
    """The operators in a module whose meaning is taken from TVM, which no proof can lower."""
    parts = walk.relax_parts(tuple(module.functions.values()))
    return {call.name for call in parts if isinstance(call, relax.OperatorCall) and call.legalized}


def _prove(
    subject: FunctionPair, settings: ProofSettings, landmarks: Landmarks
) -> Proved | Refuted:
    signature, given = subject.signature, settings.sizes
    free = tuple(name for name in signature.sizes if name not in given)
    small = arguments.small_sizes(signature, given)
    if _is_unchanged(subject) and not _is_undefined(subject, small, landmarks):
        return Proved(given, free)
    trials = SizeBySize(subject, settings, landmarks)
    found = prove_at_once(subject, given, trials.refute_at)
    if isinstance(found, Refuted):
        return found
    if isinstance(found, Leeway):
        if found.floats and small is not None:
            # What holds for real numbers may still turn a finite result into an infinite one.
            trials.refute_at(small)
        return Proved(given, free, found.floats, found.integers)
    try:
        proved = _at_each_size(subject, settings, landmarks)
    except OutOfBudget as error:
        raise GiveUp(f"{error}, and a proof for any size meets {found}") from None
    sampled = [name for name, values in proved.sizes.items() if name not in given]
    if all(_is_whole_range(signature, name, proved.sizes[name]) for name in sampled):
        return proved
    raise GiveUp(
        f"only some sizes are proved, since a proof for any size meets {found}; "
        f"if those will do, write `# PROVE: {as_options(proved.sizes)}`"
    )


def _at_each_size(subject: FunctionPair, settings: ProofSettings, landmarks: Landmarks) -> Proved:
    names = list(dict.fromkeys([*subject.signature.sizes, *settings.sizes]))
    integers = _integer_parameters(subject.signature)
    try:
        return in_each_layout(subject, settings, landmarks, names)
    except Unrunnable:
        if set(integers) <= set(names):
            raise
    # A loop or a shape may depend on a parameter, which then has to count as a size.
    return in_each_layout(subject, settings, landmarks, list(dict.fromkeys([*names, *integers])))


def _is_unchanged(subject: FunctionPair) -> bool:
    modules = subject.before, subject.after
    first, second = (module.functions[subject.function] for module in modules)
    has_same_barriers = subject.settings("input").barriers == subject.settings("output").barriers
    return has_same_barriers and are_identical(first, second, modules)


def _is_undefined(subject: FunctionPair, sizes: SizeValues | None, landmarks: Landmarks) -> bool:
    """Whether the input has a fault on the usual set, so that a proof might say nothing."""
    own = replace(subject, budget=Budget(subject.budget.total // _SHARE_OF_A_GLANCE))
    with suppress(GiveUp):
        if sizes is not None:
            values = Samples(own, sizes, landmarks).drawn.values
            return isinstance(own.run("input", list(values.values())), Faulted)
    return False


def _is_whole_range(signature: Signature, name: str, values: Sequence[int]) -> bool:
    """Whether `values` are all that the declared bounds leave of a size."""
    if name not in signature.bounds or name not in signature.sizes:
        return False
    low, high = signature.bounds[name]
    return sum(max(low, 1) <= value <= high for value in values) == high - max(low, 1) + 1


def _integer_parameters(signature: Signature) -> list[str]:
    return [
        name
        for name, kind in signature.parameters.items()
        if isinstance(kind, Scalar) and not is_float(kind.dtype) and kind.dtype != bool
    ]
