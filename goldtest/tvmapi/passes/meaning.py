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
        "AlterOpImpl",
        "BindParams",
        "BindSymbolicVars",
        "BundleModelParams",
        "Filter",
        "FlattenBuffer",
        "ForceNarrowIndexToInt32",
        "FuseTIR",
        "LazyGetInput",
        "LazySetOutput",
        "LazyTransformParams",
        "LegalizeRedistribute",
        "LiftTransformParams",
        "LowerDistIR",
        "LowerGlobalViewToLocalView",
        "PointerValueTypeRewrite",
        "PropagateSharding",
        "UpdateParamType",
        "specialize",
    }
)


def changes_values(names: Iterable[str]) -> bool:
    """Whether one of these passes computes other values on purpose."""
    return any(name.rpartition(".")[2] in _NEW_VALUES for name in names)


def may_change_signatures(names: Iterable[str]) -> bool:
    """Whether one of these passes may drop a public function, or change what it takes."""
    return any(name.rpartition(".")[2] in _NEW_SIGNATURES for name in names)
