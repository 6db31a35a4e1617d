"""The passes of TVM's that change what a function computes or takes, on purpose."""

from __future__ import annotations

from collections.abc import Iterable

_NEW_VALUES = frozenset(
    {
        "BF16ComputeLegalize",
        "BF16StorageLegalize",
        "DecomposeOps",
        "DecomposeOpsForInference",
        "DecomposeOpsForTraining",
        "FP8ComputeLegalize",
        "FP8StorageLegalize",
        "FastMathTransform",
        "FoldBatchnormToConv2D",
        "RemoveWeightLayoutRewriteBlock",
        "ToMixedPrecision",
    }
)
_NEW_SIGNATURES = frozenset(
    {
        "AllocateWorkspace",
        "AlterOpImpl",
        "BindParams",
        "BindSymbolicVars",
        "BundleModelParams",
        "Filter",
        "FlattenBuffer",
        "ForceNarrowIndexToInt32",
        "FuseTIR",
        "LegalizeRedistribute",
        "LowerDistIR",
        "LowerGlobalViewToLocalView",
        "PointerValueTypeRewrite",
        "PropagateSharding",
        "UpdateParamType",
        "specialize",
    }
)
# After these, a parameter of the same type may stand for another value.
_NEW_PARAMETERS = frozenset(
    {"LazyGetInput", "LazySetOutput", "LazyTransformParams", "LiftTransformParams"}
)


def is_known(names: Iterable[str]) -> bool:
    """Whether one of these passes may change a function's meaning on purpose."""
    return _any_in(_NEW_VALUES | _NEW_SIGNATURES | _NEW_PARAMETERS, names)


def replaces_parameters(names: Iterable[str]) -> bool:
    """Whether one of these passes makes a function take other values."""
    return _any_in(_NEW_PARAMETERS, names)


def changes_values(names: Iterable[str]) -> bool:
    """Whether one of these passes computes other values on purpose."""
    return _any_in(_NEW_VALUES, names)


def may_change_signatures(names: Iterable[str]) -> bool:
    """Whether one of these passes may drop a public function, or change what it takes."""
    return _any_in(_NEW_SIGNATURES, names)


def _any_in(table: frozenset[str], names: Iterable[str]) -> bool:
    return any(name.rpartition(".")[2] in table for name in names)
