"""How long proofs take at the sizes of real models, and how many planted faults they refute.

python benchmarks/real_sizes.py [--only matmul|dlight|decoder] [--mutants N]

Times are CPU seconds of `prove`, without TVM's passes and the copy into goldtest's model. With
--mutants, it plants N faults in each output. Some change nothing, and those are rightly proved.
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections import Counter
from collections.abc import Iterator

import tvm
from mutations import mutants
from tvm import relax, s_tir, te, tirx
from tvm.relax import op
from tvm.s_tir import dlight

from goldtest.semantics.prover import ProofResult, Proved, Refuted, prove
from goldtest.tvmapi.ir.modules import as_module
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

Case = tuple[str, tvm.IRModule, tvm.IRModule]
WIDTH, HEADS, HIDDEN = 4096, 32, 11008


def graph(body, *shapes, dtype="float32") -> tvm.IRModule:
    builder = relax.BlockBuilder()
    params = [relax.Var(f"x{i}", relax.TensorType(s, dtype)) for i, s in enumerate(shapes)]
    with builder.function("main", params):
        with builder.dataflow():
            result = builder.emit_output(body(*params))
        builder.emit_func_output(result)
    return builder.get()


def compiled(module: tvm.IRModule) -> tvm.IRModule:
    """Legalisation, fusion and dlight."""
    gpu, passes = dlight.gpu, relax.transform
    rules = gpu.Matmul(), gpu.GEMV(), gpu.Reduction(), gpu.GeneralReduction(), gpu.Fallback()
    fusion = [
        passes.LegalizeOps(),
        passes.AnnotateTIROpPattern(),
        passes.FuseOps(),
        passes.FuseTIR(),
    ]
    with tvm.target.Target("nvidia/nvidia-a100"):
        return tvm.transform.Sequential([*fusion, dlight.ApplyDefaultSchedule(*rules)])(module)


def matmuls() -> Iterator[Case]:
    for m, n, k in ([4096] * 3, [tirx.Var(name, "int32") for name in "mnk"]):
        a, b, r = (
            te.placeholder((m, k), name="A"),
            te.placeholder((k, n), name="B"),
            te.reduce_axis((0, k)),
        )
        c = te.compute((m, n), lambda i, j: te.sum(a[i, r] * b[r, j], r), name="C")  # noqa: B023
        before = as_module(te.create_prim_func([a, b, c]))
        schedule = s_tir.Schedule(before)
        loops = zip(schedule.get_loops("C"), (32, 32, 8), strict=True)
        (io, ii), (jo, ji), (ko, ki) = (schedule.split(loop, [None, size]) for loop, size in loops)
        schedule.reorder(io, jo, ko, ii, ki, ji)
        schedule.parallel(io)
        schedule.compute_at(schedule.cache_read("C", 1, "global"), ko)
        yield f"tiled matmul, {m} x {n} x {k}", before, schedule.mod


def kernels() -> Iterator[Case]:
    n, row = tirx.Var("n", "int64"), (WIDTH,)
    graphs = {
        "matmul": graph(op.matmul, (128, 768), (768, 768)),
        "matmul of n rows": graph(op.matmul, (1, n, WIDTH), (WIDTH, WIDTH)),
        "batched matmul": graph(op.matmul, (32, 100, 128), (32, 128, 100)),
        "gemv": graph(op.matmul, (1, WIDTH), (WIDTH, WIDTH)),
        "transposed gemv": graph(op.linear, (1, WIDTH), (HIDDEN, WIDTH)),
        "softmax": graph(op.nn.softmax, (128, 768)),
        "layer norm": graph(lambda x, g: op.nn.layer_norm(x, g, g, [1]), (128, WIDTH), row),
        "rms norm": graph(lambda x, w: op.nn.rms_norm(x, w, [1]), (n, WIDTH), row, dtype="float16"),
        "row sum": graph(lambda x: op.sum(x, 1), (1000, 4000)),
        "gelu": graph(op.nn.gelu, (128, 3072)),
        "transpose": graph(op.permute_dims, (1000, WIDTH)),
        "convolution": graph(
            lambda x, w: op.nn.conv2d(x, w, padding=1), (1, 64, 56, 56), (64, 64, 3, 3)
        ),
    }
    for name, before in graphs.items():
        yield f"dlight: {name}", before, compiled(before)


def decoder_layer(tokens: int | tirx.Var, cached: int) -> tvm.IRModule:
    """A layer of Llama's kind, whose tokens attend to themselves and to `cached` earlier ones."""
    depth = WIDTH // HEADS

    def heads(x):
        return op.permute_dims(op.reshape(x, (1, tokens, HEADS, depth)), [0, 2, 1, 3])

    def rotated(x, cos, sin):
        halves = op.split(x, 2, -1)
        return x * cos + op.concat([op.negative(halves[1]), halves[0]], -1) * sin

    def layer(x, cos, sin, mask, keys, values, norm, norm2, qkv, out, gate, up, down):
        emit = relax.BlockBuilder.current().emit
        parts = emit(op.split(op.linear(op.nn.rms_norm(x, norm, [-1]), qkv), 3, -1))
        q, k = (emit(rotated(emit(heads(parts[i])), cos, sin)) for i in (0, 1))
        k, v = op.concat([keys, k], 2), op.concat([values, heads(parts[2])], 2)
        scores = op.matmul(q, op.permute_dims(k, [0, 1, 3, 2])) * relax.const(depth**-0.5)
        mixed = op.permute_dims(op.matmul(op.nn.softmax(scores + mask), v), [0, 2, 1, 3])
        x = emit(x + op.linear(op.reshape(mixed, (1, tokens, WIDTH)), out))
        y = emit(op.nn.rms_norm(x, norm2, [-1]))
        return x + op.linear(op.nn.silu(op.linear(y, gate)) * op.linear(y, up), down)

    cache, table = (1, HEADS, cached, depth), (tokens, depth)
    state = [(1, tokens, WIDTH), table, table, (tokens, cached + tokens), cache, cache]
    weights = [
        (3 * WIDTH, WIDTH),
        (WIDTH, WIDTH),
        (HIDDEN, WIDTH),
        (HIDDEN, WIDTH),
        (WIDTH, HIDDEN),
    ]
    return graph(layer, *state, (WIDTH,), (WIDTH,), *weights)


def decoders() -> Iterator[Case]:
    for tokens, cached in ((128, 384), (1, 1023), (tirx.Var("m", "int64"), tirx.Var("n", "int64"))):
        before = decoder_layer(tokens, cached)
        yield f"decoder layer, {tokens} tokens after {cached}", before, compiled(before)


def timed(before: tvm.IRModule, after: tvm.IRModule) -> tuple[ProofResult, float]:
    arguments = to_model(before), to_model(after), "main", signatures.read(before, "main")
    start = time.process_time()
    return prove(*arguments), time.process_time() - start


def main() -> None:
    groups = {"matmul": matmuls, "dlight": kernels, "decoder": decoders}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=groups)
    parser.add_argument("--mutants", type=int, default=0)
    options = parser.parse_args()
    chosen = [cases() for name, cases in groups.items() if options.only in (None, name)]
    verdicts = Counter()
    for name, before, after in itertools.chain(*chosen):
        result, seconds = timed(before, after)
        text = result.message if isinstance(result, Proved | Refuted) else result.reason
        print(f"{name:40} {seconds:6.2f} s  {text}", flush=True)
        for mutant in itertools.islice(mutants(after), options.mutants):
            result, seconds = timed(before, mutant.module)
            verdicts[type(result).__name__] += 1
            if not isinstance(result, Refuted):
                print(f"    {mutant.description}: {seconds:.2f} s, {result}", flush=True)
    if verdicts:
        print("mutants:", ", ".join(f"{count} {name}" for name, count in verdicts.items()))


if __name__ == "__main__":
    main()
