"""Times EXEC at real sizes, and counts the planted faults that it catches there.

    python benchmarks/large_executions.py times [--command PATH/TO/goldtest] [-k WORD]
    python benchmarks/large_executions.py faults [--count 20] [--width 2048] [-k WORD]

A time is the CPU seconds of the whole command; for CUDA of a second run, with its compilations
cached. A mutant that passes EXEC is harmless if PROVE passes too, and is counted as missed if not.
"""

from __future__ import annotations

import argparse
import itertools
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MATMUL = """\
{directives}
@R.function
def before(x: R.Tensor(({rows}, 768), "float32"), w: R.Tensor((768, 768), "float32")):
    return R.matmul(x, w)
"""
ON_LLVM = "# RUN: relax.LegalizeOps\n# EXEC: llvm"
ON_CUDA = """\
# TARGET: "nvidia/nvidia-a100"
# RUN: relax.LegalizeOps | dl.ApplyDefaultSchedule(dl.gpu.Matmul())
# EXEC: cuda(arch="sm_80")"""
CHAIN = """\
# RUN: miscompiled
# EXEC: interp
def chain(wrong):
    x = relax.Var("x", R.Tensor((4, 4), "float32"))
    builder, y = relax.BlockBuilder(), x
    with builder.function("main", [x]):
        for number in range({bindings}):
            y = builder.emit(R.multiply(y, x) if number == wrong else R.add(y, x))
        builder.emit_func_output(y)
    return builder.get()
before = chain(None)
def miscompiled(mod):
    return chain(3)
"""
TIMED = {
    "EXEC: llvm of a 2048 x 768 x 768 matmul": MATMUL.format(directives=ON_LLVM, rows=2048),
    "EXEC: cuda of dlight's 256 x 768 x 768": MATMUL.format(directives=ON_CUDA, rows=256),
    **{f"Name the wrong value among {n:,}": CHAIN.format(bindings=n) for n in (500, 1000, 2000)},
}
MUTANT = """
# CASE: {name}
# RUN: becomes("{name}")
before = loaded("{program}")
"""
LOADING = """\
# {check}
from pathlib import Path
def loaded(name):
    return tvm.ir.load_json(Path({folder!r}, name + ".json").read_text())
def becomes(name):
    return lambda mod: loaded(name)
"""


def run(command: list[str], path: Path, *flags: str) -> tuple[list[dict], float]:
    """The tests of a file, and the CPU seconds that they took."""
    report = path.with_suffix(".report")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*command, path, "-j1", "--json", report, *flags], stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(report.read_text())["tests"], seconds


def print_times(command: list[str], folder: Path, keyword: str) -> None:
    for job, text in TIMED.items():
        if keyword in job:
            (folder / "timed.py").write_text(text)
            for _ in range(2 if "cuda" in job else 1):
                (test,), seconds = run(command, folder / "timed.py")
            is_named = "the first wrong value" in test["message"]
            print(f"{job}: {seconds:.1f} s, {test['status']}{', named' * is_named}", flush=True)


def programs(width: int) -> dict[str, tuple]:
    """Inputs by name, each with a right output."""
    import tvm
    from tvm import relax, te

    def graph(operator, *shapes):
        builder = relax.BlockBuilder()
        params = [relax.Var(f"x{i}", relax.TensorType(s, "float32")) for i, s in enumerate(shapes)]
        with builder.function("main", params):
            builder.emit_func_output(builder.emit(operator(*params)))
        return builder.get(), relax.transform.LegalizeOps()(builder.get().clone())

    def tiled(tensors):
        module = tvm.IRModule({"main": te.create_prim_func(tensors)})
        schedule = tvm.s_tir.Schedule(module)
        i, j, k = schedule.get_loops("C")
        j_outer, j_inner = schedule.split(j, [None, 48])
        k_outer, k_inner = schedule.split(k, [None, 8])
        schedule.reorder(j_outer, k_outer, i, k_inner, j_inner)
        schedule.compute_at(schedule.cache_read("C", 1, "global"), k_outer)
        return module, schedule.mod

    k, rows, side = te.reduce_axis((0, width), "k"), width // 16, width // 32
    a, b = te.placeholder((rows, width), name="A"), te.placeholder((width, width // 4), name="B")
    product = te.compute((rows, width // 4), lambda i, j: te.sum(a[i, k] * b[k, j], k), name="C")
    x, q = te.placeholder((1, width), name="x"), te.placeholder((width, width // 8), "uint32", "q")

    def weight(j):
        return ((q[j, k // 8] >> (k % 8 * 4).astype("uint32")) & 15).astype("float32") - 7

    quantized = te.compute((1, width), lambda i, j: te.sum(x[i, k] * weight(j), k), name="C")

    def convolution(image, filters):
        return relax.op.nn.relu(relax.op.nn.conv2d(image, filters, padding=1))

    def normalized(values, gain):
        return relax.op.nn.softmax(relax.op.nn.rms_norm(values, gain))

    return {
        "matmul": tiled([a, b, product]),
        "int4": tiled([x, q, quantized]),
        "convolution": graph(convolution, (1, side, 56, 56), (side, side, 3, 3)),
        "softmax": graph(normalized, (width // 2, width), (width,)),
    }


def print_faults(command: list[str], folder: Path, keyword: str, count: int, width: int) -> None:
    import mutations
    import tvm

    cases, descriptions = {}, {}
    for program, (before, after) in programs(width).items():
        (folder / f"{program}.json").write_text(tvm.ir.save_json(before))
        (folder / f"{program}_right.json").write_text(tvm.ir.save_json(after))
        if keyword in program:
            cases[f"{program}_right"] = MUTANT.format(name=f"{program}_right", program=program)
        chosen = itertools.islice(mutations.mutants(after), count if keyword in program else 0)
        for number, mutant in enumerate(chosen):
            name = f"{program}_{number}"
            (folder / f"{name}.json").write_text(tvm.ir.save_json(mutant.module))
            cases[name] = MUTANT.format(name=name, program=program)
            descriptions[name] = f"{mutant.description}, in {mutant.function}"

    def statuses(check: str, names: list[str]) -> dict[str, str]:
        text = LOADING.format(check=check, folder=str(folder)) + "".join(map(cases.get, names))
        (folder / "mutants.py").write_text(text)
        tests = run(command, folder / "mutants.py")[0] if names else []
        return {test["case"]: test["status"] for test in tests}

    executed = statuses("EXEC: llvm", list(cases))
    for name in [name for name in executed if name not in descriptions]:
        if executed.pop(name) != "PASS":
            sys.exit(f"{name} has no fault, and does not pass")
    survivors = [name for name, status in executed.items() if status not in ("FAIL", "CRASH")]
    proved = statuses("PROVE:", survivors)
    missed = [name for name in survivors if (executed[name], proved[name]) != ("PASS", "PASS")]
    for name in missed:
        print(f"{name}: {descriptions[name]}: EXEC {executed[name]}, PROVE {proved[name]}")
    caught = len(executed) - len(survivors)
    print(f"{caught} of {caught + len(missed)} caught; {len(survivors) - len(missed)} are harmless")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["times", "faults"])
    parser.add_argument("--command", help="another goldtest to measure")
    parser.add_argument("--count", type=int, default=20, help="mutants of each program")
    parser.add_argument("--width", type=int, default=2048)
    parser.add_argument("-k", "--keyword", default="")
    flags = parser.parse_args()
    command = [flags.command] if flags.command else [sys.executable, "-m", "goldtest"]
    with tempfile.TemporaryDirectory() as scratch:
        if flags.job == "times":
            print_times(command, Path(scratch), flags.keyword)
        else:
            print_faults(command, Path(scratch), flags.keyword, flags.count, flags.width)


if __name__ == "__main__":
    main()
