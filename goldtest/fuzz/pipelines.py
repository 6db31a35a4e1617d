"""TVM's default pipelines as steps of RUN, and the places in them for the passes that they lack."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from goldtest.tvmapi.host import host
from goldtest.tvmapi.passes import catalog, meaning

BLOCK_PASSES = (
    "s_tir.CanonicalizeLoop",
    "s_tir.LowerCrossThreadReduction",
    "s_tir.LowerInitBlock",
    "s_tir.PlanAndUpdateBufferAllocationLocation",
    "s_tir.ConvertBlocksToOpaque",
    "s_tir.LiftThreadBinding",
    "s_tir.ManifestSharedMemoryLocalStage",
    "s_tir.CompactBufferAllocation",
    "s_tir.LowerAutoCopy",
    "s_tir.UnifyThreadBinding",
    "s_tir.LowerMatchBuffer",
    "s_tir.StmtSimplify",
    "s_tir.InjectPermutedLayout",
    "s_tir.AnnotateIrregularLoop",
    "s_tir.InjectSoftwarePipeline",
    "s_tir.TransformMmaBufferLayout",
    "s_tir.LowerOpaqueBlock",
)
LOOP_PASSES = (
    "tirx.FlattenBuffer",
    "tirx.BF16ComputeLegalize",
    "tirx.NarrowDataType(32)",
    "s_tir.LoopPartition",
    "tirx.VectorizeLoop",
    "s_tir.InjectVirtualThread",
    "s_tir.InjectDoubleBuffer",
    "tirx.StorageRewrite",
    "s_tir.HoistIfThenElse",
    "tirx.UnrollLoop",
    "s_tir.RenormalizeSplitPattern",
    "tirx.StmtSimplify",
    "tirx.RemoveNoOp",
    "s_tir.RewriteUnsafeSelect",
    "tirx.CommonSubexprElim",
    "tirx.FP8ComputeLegalize",
)
THREAD_PASSES = (
    's_tir.ThreadSync("shared")',
    's_tir.ThreadSync("shared.dyn")',
    's_tir.ThreadSync("warp")',
    "s_tir.LowerThreadAllreduce",
    "s_tir.MergeSharedMemoryAllocations",
)
LEGALIZE = meaning.LEGALIZE
MEMORY_PASSES = (
    "relax.RewriteDataflowReshape",
    "relax.ToNonDataflow",
    "relax.RemovePurityChecking",
    "relax.CallTIRRewrite",
    "relax.StaticPlanBlockMemory",
)
# The kinds of target that trials build for. The quick ones occur more often.
CPU_BUILDS = ("llvm",) * 7 + ("c",)
GPU_BUILDS = ("cuda", "cuda", "metal", "metal", "webgpu", "webgpu", "webgpu", "opencl")
# What a golden file writes for the passes of TIR's lowering.
WHOLE_LOWERING = 'pipeline("tirx.default")'

_FUSION = ("relax.AnnotateTIROpPattern", "relax.FuseOps", "relax.FuseTIR")
# Each keeps the meaning and the signature of `main`, and may run anywhere before legalisation.
_GRAPH_PASSES = (
    "relax.AdjustMatmulOrder",
    "relax.CanonicalizeBindings",
    "relax.CombineParallelMatmul",
    'relax.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})',
    "relax.ConvertToDataflow",
    "relax.DataflowUseInplaceCalls",
    "relax.DeadCodeElimination",
    "relax.EliminateCommonSubexpr",
    "relax.ExpandMatmulOfSum",
    "relax.ExpandTupleArguments",
    "relax.FoldBatchnormToConv2D",
    "relax.FuseTransposeMatmul",
    "relax.InlinePrivateFunctions",
    "relax.OptimizeLayoutTransform",
    "relax.RemoveRedundantReshape",
    "relax.RemoveUnusedOutputs",
    "relax.RemoveUnusedParameters",
    "relax.ReorderPermuteDimsAfterConcat",
    "relax.ReorderTakeAfterMatmul",
    'relax.TopologicalSort("breadth-first", "from-outputs")',
)
# These may run at any point once the buffers are flat.
_EXTRA_LOOP_PASSES = (
    "s_tir.HoistExpression",
    "s_tir.HoistIfThenElse",
    "tirx.StmtSimplify",
    "tirx.RemoveNoOp",
    "tirx.ConvertSSA",
)
_OPTIONS: tuple[tuple[str, dict[str, object]], ...] = (
    ("s_tir.LoopPartition", {"partition_const_loop": True}),
    ("tirx.UnrollLoop", {"auto_max_step": 16}),
    ("tirx.StmtSimplify", {"transitively_prove_inequalities": True}),
    ("tirx.StmtSimplify", {"convert_boolean_to_and_of_ors": True}),
    ("tirx.StmtSimplify", {"apply_constraints_to_boolean_branches": True}),
)


@dataclass(frozen=True)
class Lowering:
    """Steps, and the options of the PassContext that they run under."""

    steps: tuple[str, ...]
    config: tuple[tuple[str, dict[str, object]], ...] = ()


def _available(steps: tuple[str, ...]) -> list[str]:
    return [step for step in steps if step.partition("(")[0] in catalog.catalog()]


def tir_lowering(has_threads: bool, random: Random | None = None) -> Lowering:
    """TIR's pipeline as far as it changes what a kernel computes. `random` adds to it."""
    if host.lowering:
        return Lowering(tuple(_available(host.lowering)))
    target = '{"kind": "cuda", "arch": "sm_80"}' if has_threads else '"llvm"'
    loop_passes = _available(LOOP_PASSES)
    config = []
    if random is not None:
        if random.random() < 0.5:
            place = random.randrange(1, len(loop_passes))
            loop_passes[place:place] = _available((random.choice(_EXTRA_LOOP_PASSES),))
        if random.random() < 0.6:
            config.append(random.choice(_OPTIONS))
    steps = [f'tirx.BindTarget(Target({target}, host="llvm"))', *_available(BLOCK_PASSES)]
    steps += loop_passes
    steps += _available(THREAD_PASSES) if has_threads else ["tirx.LowerIntrin"]
    return Lowering(tuple(steps), tuple(config))


def relax_lowering(random: Random | None = None) -> Lowering:
    """Relax's pipeline down to planned memory. With `random`, it may also fuse."""
    fusion = _FUSION if random is not None and random.random() < 0.5 else ()
    return Lowering(tuple(_available((LEGALIZE, *fusion, *MEMORY_PASSES))))


def graph_passes(random: Random) -> list[str]:
    """Some of the passes that rewrite Relax before it is legalised."""
    return random.sample(_available(_GRAPH_PASSES), 6)


def passes_before(step: str, lowering: Lowering) -> tuple[str, ...]:
    """The steps of a lowering that precede this pass. Empty if it is none of them."""
    names = [other.partition("(")[0] for other in lowering.steps]
    found = catalog.matching(step.partition("(")[0])
    if len(found) != 1 or found[0] not in names:
        return ()
    return lowering.steps[: names.index(found[0])]
