"""The passes of TVM's that change what a function computes or takes, on purpose."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from goldtest.semantics.outcome import CheckKind
from goldtest.tvmapi.host import host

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
        "LegalizeNegativeIndex",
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
# These drop Relax's unused bindings, and so a match_cast that defines nothing that is used.
_DROP_UNUSED_CASTS = frozenset(
    {
        "AttachAttrLayoutFreeBuffers",
        "CanonicalizeBindings",
        "DeadCodeElimination",
        "ExpandTupleArguments",
        "FoldConstant",
        "FuseTIR",
        "Gradient",
        "InlinePrivateFunctions",
        "LegalizeOps",
        "MergeCompositeFunctions",
        "RemoveUnusedOutputs",
        "RemoveUnusedParameters",
        "RunCodegen",
        "SplitLayoutRewritePreproc",
    }
)
# The first is there to do so. The others drop calls of kernels whose results are unused.
_DROP_ASSERTS = frozenset(
    {"SkipAssert", "DeadCodeElimination", "RemoveUnusedOutputs", "RemoveUnusedParameters"}
)

#: The pass that gives each of Relax's operators a kernel.
LEGALIZE = "relax.LegalizeOps"
#: The pass that places barriers, and the pipelines for TIR that lack it.
THREAD_SYNC = host.thread_sync
PIPELINES_WITHOUT_BARRIERS = ("tirx",)
#: The pass that guards accesses, if any, and the attribute that says that it has run.
GUARD_PASS = host.guard_pass
GUARDED = "goldtest.guarded"
#: The attribute that says that THREAD_SYNC ran before the steps.
SYNCED = "goldtest.synced"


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


def selects_functions(names: Iterable[str]) -> bool:
    """Whether one of these passes is there to drop functions."""
    return _any_in(frozenset({"Filter"}), names)


def dropped_checks(names: Collection[str]) -> frozenset[CheckKind]:
    """The kinds of check that these passes may drop on purpose. None may drop an R.assert_op."""
    tables: dict[CheckKind, frozenset[str]] = {
        "assert": _DROP_ASSERTS,
        "match_cast": _DROP_UNUSED_CASTS,
    }
    return frozenset(kind for kind, table in tables.items() if _any_in(table, names))


def _any_in(table: frozenset[str], names: Iterable[str]) -> bool:
    return any(host.promised_as(name) in table for name in names)
