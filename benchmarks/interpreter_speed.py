"""CPU time and memory of the interpreter, beside one build for llvm.

python benchmarks/interpreter_speed.py
"""

import functools
import statistics
import time
import tracemalloc
from collections.abc import Callable

import modules
import tvm
from golden_pairs import pairs
from tvm.script import tirx as T

from goldtest.failure import Verdict
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import Finished, Interpretation
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


@T.prim_func(s_tir=True)
def matmul(
    A: T.Buffer((64, 64), "float32"),
    B: T.Buffer((64, 64), "float32"),
    C: T.Buffer((64, 64), "float32"),
):
    for i in T.parallel(64):
        for j, k in T.grid(64, 64):
            with T.sblock("C"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[vi, vj] = T.float32(0)
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


@T.prim_func(s_tir=True)
def allreduce(A: T.Buffer((2, 1024), "float32"), B: T.Buffer((2,), "float32")):
    for i in T.thread_binding(2, "blockIdx.x"):
        for k in T.thread_binding(1024, "threadIdx.x"):
            with T.sblock("B"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    B[vi] = T.float32(0)
                B[vi] = B[vi] + A[vi, vk]


@T.prim_func(s_tir=True)
def sparse(A: T.Buffer((1024,), "float32")):
    S = T.alloc_buffer((T.int64(2**40),), "float32")
    for i in range(T.int64(1024)):
        S[i * 2**30] = A[i]
    for i in range(T.int64(1024)):
        A[1023 - i] = S[i * 2**30]


@T.prim_func(s_tir=True)
def endless(A: T.Buffer((1,), "float32")):
    while A[0] < 9:
        A[0] = T.float32(0)


def milliseconds(function: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return statistics.median(times) * 1000


def runner(mod: Module, written: Module) -> Callable[[], Interpretation]:
    name = signatures.entries(written)[0]
    arguments = modules.draw(signatures.read(written, name), seed=0)
    return lambda: interpret(to_model(mod), name, arguments)


def typical_golden() -> tuple[float, float]:
    """The median times to interpret an output of goldens/, and to build and run one for llvm."""
    interpreting, building = [], []
    for pair in pairs():
        try:
            run = runner(pair.after, pair.before)
        except (Verdict, LookupError, ValueError):
            continue
        if isinstance(run(), Finished):
            interpreting.append(milliseconds(run, 1))
            if pair.has_exec and pair.name.startswith(
                ("schedule/", "s_tir/loops", "relax/algebra")
            ):
                if not modules.uses_threads(pair.after):
                    name = signatures.entries(pair.after)[0]
                    calls = [modules.draw(signatures.read(pair.after, name), seed=0)]
                    call = functools.partial(modules.run_on_llvm, pair.after, name, calls)
                    building.append(milliseconds(call, 1))
    return statistics.median(interpreting), statistics.median(building)


def main() -> None:
    interpreting, build = typical_golden()
    print(f"{'one build and run for llvm':42} {build:8.1f} ms")
    print(f"{'a typical golden':42} {interpreting:8.1f} ms, {interpreting / build:.2f} builds")
    written = {
        f: tvm.IRModule({"main": f.with_attr("global_symbol", "main")})
        for f in (matmul, allreduce, sparse, endless)
    }
    for label, function, lower in [
        ("64x64x64 matmul, parallel", matmul, False),
        ("allreduce of 2 x 1,024 threads, as written", allreduce, False),
        ("allreduce of 2 x 1,024 threads, lowered", allreduce, True),
        ("1,024 elements of an allocation of 4 TiB", sparse, False),
        ("an endless loop", endless, False),
    ]:
        mod = written[function]
        run = runner(modules.lowered(mod) if lower else mod, mod)
        taken = milliseconds(run)
        tracemalloc.start()
        outcome = type(run()).__name__
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(f"{label:42} {taken:8.1f} ms, {taken / build:.2f} builds, {peak:.1f} MiB, {outcome}")


if __name__ == "__main__":
    main()
