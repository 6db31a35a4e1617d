"""Measures what one test of a small kernel costs on the stand-ins for CUDA and Metal.

    python benchmarks/gpu_on_cpu.py

It prints CPU seconds, compilers included. A test's cost is the difference between a run of many
tests and a run of one, so that starting goldtest is left out.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = 10

# A sum across threads. Each width gives other source, so that none is found in the cache.
SOURCE = """
# PARAM: width in {widths}
# EXEC: {target}
# INPUT: A=1 => B=width
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, width), "{dtype}"), B: T.Buffer((4,), "{dtype}")):
    for i in T.thread_binding(4, "blockIdx.x"):
        for k in T.thread_binding(width, "threadIdx.x"):
            with T.sblock("sum"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    B[vi] = T.{dtype}(0)
                B[vi] = B[vi] + A[vi, vk]
"""


def cpu_seconds(folder: Path, target: str, dtype: str, widths: range) -> float:
    (folder / "sum.py").write_text(SOURCE.format(widths=list(widths), target=target, dtype=dtype))
    feature = f"{target.partition('(')[0]}_on_cpu"
    # In its own process, goldtest waits for every compiler, so their time is counted.
    command = [sys.executable, "-m", "goldtest", "sum.py", "--in-process", "--require", feature]
    env = {**os.environ, "GOLDTEST_KERNEL_CACHE": str(folder / "cache")}
    before = os.times()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    after = os.times()
    return (after.children_user + after.children_system) - (
        before.children_user + before.children_system
    )


def main() -> None:
    print("| Target | Type | Once, for the headers, s | A new kernel, s | A cached kernel, s |")
    print("|---|---|---:|---:|---:|")
    for target in ('cuda(arch="sm_80")', "metal"):
        for dtype in ("float32", "float16"):
            with tempfile.TemporaryDirectory() as name:
                folder, many = Path(name), range(40, 41 + TESTS)
                first = cpu_seconds(folder, target, dtype, range(20, 21))
                one_new = cpu_seconds(folder, target, dtype, range(21, 22))
                many_new = cpu_seconds(folder, target, dtype, many)
                one_cached = cpu_seconds(folder, target, dtype, range(21, 22))
                many_cached = cpu_seconds(folder, target, dtype, many)
            new, cached = (many_new - one_new) / TESTS, (many_cached - one_cached) / TESTS
            print(f"| `{target}` | {dtype} | {first - one_new:.1f} | {new:.2f} | {cached:.2f} |")


if __name__ == "__main__":
    main()
