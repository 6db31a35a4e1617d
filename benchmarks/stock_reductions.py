"""Counts false alarms of the rule for rounding, on TVM's own schedules of reductions.

    python benchmarks/stock_reductions.py [--seeds 1] [--lengths 64 1000 ...] [-o DIR]

Five reductions, in float16 and float32 and at five lengths, each get two of TVM's schedules that
change the order of their terms. All are right, so each must pass against its input. It must pass
against a REF that NumPy computes in float64 too, unless its sum stalls in float16.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
from pathlib import Path

import goldtest

LENGTHS = (64, 1000, 4096, 20_000, 100_000)
# The rows, the term that is added, and the same in NumPy.
REDUCTIONS = {
    "sum": (4, "A[i, k]", "a.sum(1)"),
    "one_sum": (1, "A[i, k]", "a.sum(1)"),
    "squares": (3, "A[i, k] * A[i, k]", "(a * a).sum(1)"),
    "gemv": (8, "A[i, k] * X[k]", "a @ x"),
    "distance": (2, "T.fabs(A[i, k] - X[k])", "abs(a - x).sum(1)"),
}
HEADER = """\
def rfactor(sch, factors, which):
    sch.rfactor(sch.split(sch.get_loops("C")[-1], factors)[which], 0)

def transposed(sch):
    outer, inner = sch.split(sch.get_loops("C")[-1], [None, 8])
    sch.reorder(inner, outer)

def across_threads(sch):
    row, k = sch.get_loops("C")
    sch.bind(row, "blockIdx.x")
    sch.bind(sch.split(k, [None, 8])[1], "threadIdx.x")
"""
STEPS = (
    "# RUN: schedule(rfactor, [None, 8], 1)\n# EXEC: llvm",
    "# RUN: schedule(transposed)\n# EXEC: llvm",
    "# RUN: schedule(rfactor, [4, None], 0)\n# EXEC: llvm",
    "# RUN: schedule(across_threads)\n# EXEC: interp",
    "# TARGET: cuda(arch='sm_80')\n"
    "# RUN: dl.ApplyDefaultSchedule(dl.gpu.GEMV(), dl.gpu.Reduction(), dl.gpu.Fallback())\n"
    "# EXEC: interp",
)
CASE = """
# CASE: {name}
{steps}
{ref}
@T.prim_func(s_tir=True)
def before(A: T.Buffer(({rows}, {length}), "{dtype}"), X: T.Buffer(({length},), "{dtype}"),
           C: T.Buffer(({rows},), "{dtype}")):
    for row, column in T.grid({rows}, {length}):
        with T.sblock("C"):
            i, k = T.axis.remap("SR", [row, column])
            with T.init():
                C[i] = T.{dtype}(0)
            C[i] = C[i] + {term}
"""


def write_suite(folder: Path, lengths: list[int]) -> None:
    """Writes one file for each length."""
    turns = itertools.cycle(enumerate(STEPS))
    for length in lengths:
        cases = []
        for (kind, (rows, term, formula)), dtype, _ in itertools.product(
            REDUCTIONS.items(), ("float16", "float32"), range(2)
        ):
            number, steps = next(turns)
            ref = f"# REF: C=(lambda a, x: {formula})(A.astype(float), X.astype(float))"
            for suffix, line in (("", ""), ("_ref", ref)):
                name = f"{kind}_{dtype}_{number}{suffix}"
                sizes = {"rows": rows, "length": length, "dtype": dtype}
                cases.append(CASE.format(name=name, steps=steps, ref=line, term=term, **sizes))
        next(turns)
        (folder / f"length_{length}.py").write_text(HEADER + "".join(cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--lengths", type=int, nargs="+", default=LENGTHS)
    parser.add_argument("-o", "--output", type=Path, help="keep the golden files here")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.output or Path(scratch)
        folder.mkdir(exist_ok=True)
        write_suite(folder, flags.lengths)
        for seed in range(flags.seeds):
            results = goldtest.run(folder, seed=seed).results
            others = [result for result in results if result.status is not goldtest.Status.PASS]
            print(f"seed {seed}: {len(results) - len(others)} of {len(results)} pass")
            for result in others:
                print(f"  {result.status.value} {Path(result.file).name}::{result.name}")


if __name__ == "__main__":
    main()
