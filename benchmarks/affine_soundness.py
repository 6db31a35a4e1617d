"""Whether the affine prover ever contradicts the interpreter, on seeded random pairs.

python benchmarks/affine_soundness.py [--pairs N] [--seed N] [--family NAME] [--show]

A pair is a random program, and what random schedule primitives, thread bindings and passes make of
it. Every other output has a planted fault. The interpreter runs every instance of both sides on
several inputs, at several values of a symbolic size. It is a contradiction if a pair is proved and
the runs differ, if a module is called safe and a run has a fault, or if the excerpt that replays a
witness has a fault or a value that the whole run does not have.
"""

from __future__ import annotations

import argparse
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from random import Random

import numpy as np
import tvm
from mutations import mutants
from tvm import relax, s_tir, te, tirx
from tvm.s_tir import dlight

from goldtest.fuzz.programs.kernels import random_kernel
from goldtest.fuzz.programs.loops import random_loops
from goldtest.numeric.signature import Scalar
from goldtest.process import channel
from goldtest.process.endings import Limits, Returned
from goldtest.process.isolate import isolated
from goldtest.semantics import faults
from goldtest.semantics.affine.entries import entry_of
from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.affine.equivalence import AffineQuestion, decide
from goldtest.semantics.affine.graph import tensors_in
from goldtest.semantics.affine.replay import cut_out, excerpt_for_element
from goldtest.semantics.affine.sanitizer import Safe, check_safety, suspicions
from goldtest.semantics.affine.sets import OutOfReach, limited_to
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Faulted, Finished, InterpreterSettings
from goldtest.tvmapi.fuzzing.primitives import PrimitiveSource, apply_primitive
from goldtest.tvmapi.ir.modules import as_module
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

LOWERING = [
    "LowerCrossThreadReduction",
    "LowerInitBlock",
    "PlanAndUpdateBufferAllocationLocation",
    "ConvertBlocksToOpaque",
    "LiftThreadBinding",
    "CompactBufferAllocation",
    "UnifyThreadBinding",
    "LowerMatchBuffer",
    "StmtSimplify",
    "LowerOpaqueBlock",
    "FlattenBuffer",
    "LoopPartition",
    "VectorizeLoop",
    "InjectVirtualThread",
    "StorageRewrite",
    "HoistIfThenElse",
    "UnrollLoop",
    "StmtSimplify",
    "RemoveNoOp",
    "CommonSubexprElim",
]
FUSION = ["LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR"]
PLANNING = ["ToNonDataflow", "RemovePurityChecking", "CallTIRRewrite", "StaticPlanBlockMemory"]
BUDGET = 50_000_000
Pair = tuple[tvm.IRModule, tvm.IRModule]


def parsed(text: str) -> tvm.IRModule:
    return as_module(tvm.script.from_source(text, {"T": tvm.script.tirx}))


def after_pass(name: str, module: tvm.IRModule) -> tvm.IRModule:
    packages = (s_tir.transform, tirx.transform, relax.transform)
    return next(getattr(p, name) for p in packages if hasattr(p, name))()(module)


def scheduled(module: tvm.IRModule, random: Random, count: int) -> tvm.IRModule:
    for _ in range(12 * count):
        with suppress(Exception):
            module = apply_primitive(PrimitiveSource(module).draw(random), module)
            if not (count := count - 1):
                break
    return module


def lowered(module: tvm.IRModule, random: Random) -> tvm.IRModule:
    for name in LOWERING[: random.choice([0, random.randrange(len(LOWERING)), None])]:
        with suppress(Exception):
            module = after_pass(name, module)
    return module


def with_threads(module: tvm.IRModule, random: Random) -> tvm.IRModule:
    """Binds random loops, and puts random buffers into shared memory. Many results race."""
    schedule = s_tir.Schedule(module, error_render_level="none")
    blocks = schedule.get_child_blocks(schedule.get_sblock("root"))
    for block in blocks:
        with suppress(Exception):
            loops = list(schedule.get_loops(block))
            if random.random() < 0.4:
                cache = schedule.cache_read(block, 0, random.choice(["shared", "local"]))
                schedule.compute_at(cache, random.choice(loops))
                schedule.bind(schedule.get_loops(cache)[-1], "threadIdx.x")
        with suppress(Exception):
            schedule.set_scope(block, 0, random.choice(["shared", "local", "global"]))
        tags = ["blockIdx.x", "vthread.x", "threadIdx.y", "threadIdx.x"]
        tags = [tag for tag in tags if random.random() < 0.6]
        for loop, tag in zip(loops, tags, strict=False):
            with suppress(Exception):
                schedule.bind(loop, tag)
    return schedule.mod


def graph(random: Random, steps: int, rows: object, widths: list[int]) -> tvm.IRModule:
    """A random chain of the operators that have formulas."""
    op, builder, params = relax.op, relax.BlockBuilder(), []

    def new(*shape: object) -> relax.Var:
        params.append(relax.Var(f"x{len(params)}", tvm.script.relax.Tensor(shape, "float32")))
        return params[-1]

    def window(x: relax.Var, width: int) -> relax.Expr:
        image = op.reshape(x, (1, 1, x.ty.shape[0], width))
        result = op.nn.conv2d(image, new(1, 1, 3, 3), padding=1)
        return op.reshape(result, (x.ty.shape[0], width))

    choices: list[Callable[[relax.Var, int], relax.Expr]] = [
        lambda x, w: op.matmul(x, new(w, random.choice(widths))),
        lambda x, w: op.matmul(x, op.permute_dims(new(random.choice(widths), w))),
        lambda x, w: op.nn.softmax(x, random.choice([0, 1, 1])),
        lambda x, w: op.nn.rms_norm(x, new(w), axes=[1]),
        lambda x, w: op.nn.layer_norm(x, new(w), new(w), axes=[1]),
        lambda x, w: x - random.choice([op.sum, op.max, op.mean])(x, 1, True),
        lambda x, w: random.choice([op.nn.gelu, op.nn.silu, op.nn.relu])(x),
        lambda x, w: x * new(w) + x,
        lambda x, w: op.concat([x, new(x.ty.shape[0], 2)], 1),
        lambda x, w: op.flip(op.tril(x, 1), 1) + op.zeros_like(x),
        window,
    ]
    with builder.function("main"):
        with builder.dataflow():
            x = new(rows, random.choice(widths))
            for _ in range(steps):
                x = builder.emit(random.choice(choices)(x, int(x.ty.shape[1])))
            x = builder.emit_output(x)
        builder.emit_func_output(x, params)
    return builder.get()


def with_dlight(module: tvm.IRModule) -> tvm.IRModule:
    gpu = dlight.gpu
    rules = gpu.Matmul(), gpu.GEMV(), gpu.Reduction(), gpu.GeneralReduction(), gpu.Fallback()
    with tvm.target.Target("nvidia/nvidia-a100"):
        return dlight.ApplyDefaultSchedule(*rules)(module.clone())


def one_kernel(random: Random, steps: int, widths: list[int]) -> tvm.IRModule:
    module = graph(random, steps, random.choice([tirx.Var("n", "int64"), 1, 5]), widths)
    for name in FUSION:
        module = after_pass(name, module)
    kernels = [
        f for _, f in sorted(module.functions_items(), key=str) if isinstance(f, tirx.PrimFunc)
    ]
    return tvm.IRModule({"main": random.choice(kernels).with_attr("global_symbol", "main")})


def schedules(random: Random) -> Pair:
    before = parsed(random_kernel(random))
    return before, lowered(scheduled(before, random, random.randint(1, 5)), random)


def threads(random: Random) -> Pair:
    before = parsed(random_kernel(random))
    after = with_threads(scheduled(before, random, random.randint(1, 3)), random)
    return before, lowered(after, random)


def loops(random: Random) -> Pair:
    before = after = parsed(random_loops(random))
    for name in random.sample(LOWERING[8:], 3):
        after = after_pass(name, after)
    return before, after


def sizes(random: Random) -> Pair:
    if random.random() < 0.6:
        before = one_kernel(random, 2, [3, 4, 6])
    else:
        m, n = tirx.Var("m", "int32"), tirx.Var("n", "int32")
        a, k = te.placeholder((m, n), name="A"), te.reduce_axis((0, n))
        b = te.compute((m, n), lambda i, j: a[i, j] * 2 + a[i, n - 1 - j], name="B")
        c = te.compute((m,), lambda i: te.sum(b[i, k], k), name="C")
        before = as_module(te.create_prim_func([a, random.choice([b, c])]))
    return before, lowered(scheduled(before, random, random.randint(1, 3)), random)


def gpu_rules(random: Random) -> Pair:
    before = one_kernel(random, 1, [8, 20, 33])
    return before, lowered(with_dlight(before), random)


def barriers(random: Random) -> Pair:
    """The output has to have all its barriers."""
    before = one_kernel(random, 1, [8, 20, 33])
    after = with_dlight(before)
    for name in LOWERING[:14]:
        after = after_pass(name, after)
    return before, s_tir.transform.ThreadSync("shared")(after)


def graphs(random: Random) -> Pair:
    rows = random.choice([tirx.Var("n", "int64"), 3])
    before = after = graph(random, random.randint(1, 4), rows, [3, 4, 8])
    for name in FUSION[: random.choice([1, 3, 4])]:
        after = after_pass(name, after)
    if random.random() < 0.3:
        after = with_dlight(after)
    for name in PLANNING[: random.choice([0, 0, 3, 4])]:
        after = after_pass(name, after)
    return before, after


FAMILIES = [schedules, threads, loops, sizes, schedules, gpu_rules, threads, graphs, barriers]


def inputs(signature, random: Random) -> Iterator[tuple[dict, dict]]:
    """Sizes and arguments. Floats are multiples of a quarter, so that most sums are exact."""
    numbers = np.random.default_rng(random.randrange(2**32))
    for number, largest in enumerate((2, 5, 9, 35) if signature.sizes else (1, 1)):
        chosen = {name: random.randint(largest // 2, largest) for name in signature.sizes}
        values = {}
        for name, kind in signature.parameters.items():
            if isinstance(kind, Scalar):
                values[name] = chosen.get(name, random.randint(-3, 9))
                continue
            whole = numbers.integers(
                -9 if number % 2 else 1, 10, [e.at(chosen) for e in kind.shape]
            )
            values[name] = np.asarray(whole / 4 if kind.dtype.kind == "f" else whole).astype(
                kind.dtype
            )
        yield chosen, values


def differ(before: Finished, after: Finished, leeway: Leeway) -> bool:
    results = [(run.returned, *run.arguments) for run in (before, after)]
    for a, b in zip(*results, strict=True):
        if isinstance(a, np.ndarray) and leeway.floats:
            if not np.allclose(a, b, rtol=2e-3, atol=2e-3, equal_nan=True):
                return True
        elif isinstance(a, np.ndarray) and not np.array_equal(a, b, a.dtype.kind == "f"):
            return True
    return False


def excerpt_differs(model, signature, chosen: dict, values: dict, run: Finished, settings) -> bool:
    """Whether an excerpt gives the last element of the results otherwise than the whole run."""
    named = {name: [v] for name, v in {**chosen, **values}.items() if isinstance(v, int)}
    with suppress(OutOfReach), limited_to(BUDGET):
        graph = entry_of(model.functions["main"], signature, named).graph(
            model, "main", settings.barriers
        )
        if any(suspicions(graph)):
            return False
        tensor = tensors_in(graph.result)[-1]
        whole = [a for a in (*run.arguments, run.returned) if isinstance(a, np.ndarray)][-1]
        element = tuple(extent - 1 for extent in whole.shape)
        excerpt = excerpt_for_element(graph, tensor, element)
        found = excerpt.run(lambda t, box: cut_out(values[t.parameter], None, box), [], settings)
        return isinstance(found, Faulted) or not np.array_equal(
            found[tensor].ravel()[0], whole[element], whole.dtype.kind == "f"
        )
    return False


def examine(pair: Pair, placed: bool, random: Random) -> tuple[str, str, list[str]]:
    """What the prover says, what the interpreter says, and where they contradict each other."""
    models, signature = [to_model(module) for module in pair], signatures.read(pair[0], "main")
    history = BarrierHistory(never="none are added" if placed else "")
    try:
        found = decide(
            AffineQuestion(*models, "main", signature, (BarrierHistory(), history)), {}, BUDGET
        )
        verdict = "proved" if isinstance(found, Leeway) else "in doubt"
    except OutOfReach as reason:
        found, verdict = None, f"out of reach: {reason}"
    settings, truth, contradictions = InterpreterSettings(barriers=history), "not run", []
    for chosen, values in inputs(signature, random):
        before = interpret(models[0], "main", list(values.values()))
        after = interpret(models[1], "main", list(values.values()), settings)
        safety = check_safety(models[1], "main", signature, chosen, values, settings)
        if isinstance(safety, Safe) and isinstance(after, Faulted):
            if faults.is_defect(after):
                contradictions.append(f"called safe, but has {after.message}")
        if isinstance(safety, Faulted) and isinstance(after, Finished):
            contradictions.append(f"runs, but is said to have {safety.message}")
        if isinstance(after, Finished) and truth == "not run":
            if excerpt_differs(models[1], signature, chosen, values, after, settings):
                contradictions.append("an excerpt differs from the whole run")
        if isinstance(before, Finished) and isinstance(after, Finished | Faulted):
            leeway = found if isinstance(found, Leeway) else Leeway(floats=True)
            if isinstance(after, Faulted) or differ(before, after, leeway):
                truth = "differ"
                if isinstance(found, Leeway):
                    contradictions.append(f"proved, but differs at {chosen}: {after!r:.200}")
            elif truth == "not run":
                truth = "agree"
    return verdict, truth, contradictions


def pair_of(seed: int, family: Callable[[Random], Pair]) -> Pair | None:
    """None if TVM refuses a step."""
    random = Random(seed)
    try:
        before, after = family(random)
        if seed % 2:
            after = random.choice(list(itertools.islice(mutants(after, seed), 6))).module
    except Exception:
        return None
    return before, after


def trial(seed: int, family: Callable[[Random], Pair]) -> tuple[str, str, list[str]] | None:
    if (pair := pair_of(seed, family)) is None:
        return None
    channel.tell(f"{pair[0].script()}\n{pair[1].script()}\n")
    return examine(pair, family is barriers, Random(seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first pair")
    parser.add_argument("--family", choices=sorted({family.__name__ for family in FAMILIES}))
    parser.add_argument("--show", action="store_true", help="print each pair")
    options = parser.parse_args()
    families = [each for each in FAMILIES if options.family in (None, each.__name__)]
    counts, contradictions = Counter(), 0
    for seed in itertools.count(options.seed):
        if counts.total() == options.pairs:
            break
        family = families[seed // 2 % len(families)]
        # TVM crashes on some schedules.
        heard = []
        ending = isolated(partial(trial, seed, family), Limits(), heard.append)
        if not heard:
            continue
        print(heard[0] if options.show else "", end="")
        failure = "failed", "not run", [getattr(ending, "traceback", repr(ending))]
        verdict, truth, found = ending.value if isinstance(ending, Returned) else failure
        counts[family.__name__, truth, verdict.partition(":")[0]] += 1
        contradictions += bool(found)
        if found or (truth == "agree" and verdict != "proved" and not seed % 2):
            print(f"seed {seed}, {family.__name__}: {found[0] if found else verdict}", flush=True)
    for (name, truth, verdict), count in sorted(counts.items()):
        print(f"{name:10} runs {truth:8} {verdict:13} {count:5}")
    print(f"{counts.total()} pairs, {contradictions} contradictions")
    raise SystemExit(contradictions > 0)


if __name__ == "__main__":
    main()
