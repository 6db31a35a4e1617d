"""Measures `goldtest audit`: how much of a program it judges, and what that costs.

    python benchmarks/audits.py program -m pytest -q TESTS...
    python benchmarks/resnet.py resnet18.json       # once; it needs PyTorch
    python benchmarks/audits.py resnet resnet18.json
    python benchmarks/audits.py unswitching         # beside TileLang 0.1.11

`program` runs a program alone, and then under an audit. `resnet` audits the compilation of
resnet18 for LLVM, once as it is and once with a pass that plants a fault in one kernel.
`unswitching` audits a pass that TileLang 0.1.11 gets wrong. Each audit has one worker, and the CPU
time is that of all its processes. Files go to --output.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

RESNET = """\
import pathlib
import sys

import tvm
import tvm_ffi
from tvm import relax, tirx


@tvm.transform.module_pass(opt_level=0)
def leaky(mod, ctx):
    names = sorted(var.name_hint for var in mod.functions if "relu" in var.name_hint)
    name = names[len(names) // 2]
    change = lambda node: tirx.Max(node.a, tirx.const(-0.01, "float32"))
    wrong = mod.clone()
    wrong[name] = mod[name].with_body(tvm_ffi.structural_map(mod[name].body, (tirx.Max, change)))
    return wrong


mod = relax.get_pipeline("zero")(tvm.ir.load_json(pathlib.Path(sys.argv[1]).read_text()))
tvm.compile(leaky(mod) if "--fault" in sys.argv else mod, "llvm")
"""
UNSWITCHING = """\
import tilelang
import tilelang.language as T


@T.prim_func
def main(P: T.Tensor((1,), "int32"), Q: T.Tensor((1,), "int32"), A: T.Tensor((2, 8), "int32")):
    for i in range(8):
        if P[0] > 0:
            A[0, i] = 1
        if Q[0] > 0:
            A[1, i] = 2


tilelang.transform.LoopUnswitching()(tilelang.tvm.IRModule({"main": main}))
"""


def measured(label, arguments, log):
    """Runs Python, and prints the figures. Gives the CPU time."""
    started = time.perf_counter()
    with open(log, "w") as output:
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    print(
        f"{label}: exit {os.waitstatus_to_exitcode(status)}, {seconds:.1f} s of CPU, "
        f"{time.perf_counter() - started:.1f} s in all, {usage.ru_maxrss / 1024:.0f} MB",
        flush=True,
    )
    return seconds


def audited(label, program, folder):
    """Audits a program, and prints its verdicts. Gives the CPU time."""
    report, log = folder / f"{label}.json", folder / f"{label}.txt"
    flags = ["-j1", "-o", folder / label, "--json", report]
    seconds = measured(label, ["-m", "goldtest", "audit", *flags, *program], log)
    calls = json.loads(report.read_text())["calls"]
    print(" ", dict(Counter(call["verdict"] for call in calls)))
    for line in log.read_text().splitlines():
        if line.startswith(("FOUND", "EXISTS", "UNCONFIRMED")) or "change a module" in line:
            print(" ", line)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--output", type=Path, default=Path("audits"), metavar="DIR")
    parser.add_argument("what", choices=["program", "resnet", "unswitching"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    flags = parser.parse_args()
    folder = flags.output
    folder.mkdir(parents=True, exist_ok=True)
    if flags.what == "program":
        alone = measured("alone", flags.arguments, folder / "alone.txt")
        print(f"{audited('audit', flags.arguments, folder) / alone:.1f} times the CPU time")
    elif flags.what == "unswitching":
        script = folder / "unswitch.py"
        script.write_text(UNSWITCHING)
        audited("unswitching", [script], folder)
    else:
        script = folder / "compile_resnet.py"
        script.write_text(RESNET)
        audited("sound", [script, *flags.arguments], folder)
        audited("faulty", [script, *flags.arguments, "--fault"], folder)


if __name__ == "__main__":
    main()
