"""Measures goldtest on a real model and on a large tensor.

    python benchmarks/resnet.py resnet18.json       # once; it needs PyTorch
    python benchmarks/real_models.py --resnet resnet18.json --embedding 32000

With --resnet, `pipeline("zero")` runs on the pretrained resnet18 under EXEC, once as it is and once
with a fault planted in one kernel, and then gets a golden. With --embedding, a look-up in a
ROWS x 4096 table of float32 runs under EXEC. Each figure is of one fresh `goldtest -j1`: the CPU
time of all its processes, and the largest resident memory of any of them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RESNET = """\
# TIMEOUT: 900
import pathlib
import tvm_ffi

before = tvm.ir.load_json(pathlib.Path({path!r}).read_text())
"""
FAULT = """\
# RUN: pipeline("zero") | leaky | relax.DeadCodeElimination
# EXEC: llvm
def leaky(mod):
    kernel = mod["{kernel}"]
    change = lambda m: tirx.Max(m.a, tirx.const({floor}, "float32"))
    wrong = mod.clone()
    wrong["{kernel}"] = kernel.with_body(tvm_ffi.structural_map(kernel.body, (tirx.Max, change)))
    return wrong
"""
EMBEDDING = """\
# TIMEOUT: 900
# RUN: relax.LegalizeOps
# EXEC: llvm
{reference}
@R.function
def before(weight: R.Tensor(({rows}, 4096), "float32"), ids: R.Tensor((8,), "int32")):
    return R.take(weight, ids, axis=0)
"""


def measured(label, folder, source, *arguments):
    """Runs goldtest on `source` as t.py. Prints the figures, and gives the CPU time and output."""
    (folder / "t.py").write_text(source)
    started = time.perf_counter()
    with open(folder / "output.txt", "w+") as output:
        command = [sys.executable, "-m", "goldtest", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    seconds = usage.ru_utime + usage.ru_stime
    wall = time.perf_counter() - started
    print(
        f"{label}: exit {os.waitstatus_to_exitcode(status)}, {seconds:.1f} s of CPU, "
        f"{wall:.1f} s in all, {usage.ru_maxrss / 1024:.0f} MB",
        flush=True,
    )
    return seconds, text


def blame(folder, header, kernel):
    sound, faulty = (header + FAULT.format(kernel=kernel, floor=floor) for floor in (0.0, 0.01))
    passing, _ = measured("resnet18, passing", folder, sound, "t.py", "-j1")
    failing, text = measured("resnet18, faulty", folder, faulty, "t.py", "-j1")
    print(text)
    if f"from the kernel '{kernel}'" not in text:
        sys.exit(f"{kernel} was not named")
    print(f"{kernel} is named in {failing / passing:.2f} times the time of the passing test")


def golden(folder, header):
    source = header + '# RUN: pipeline("zero")\n'
    measured("resnet18, update", folder, source, "t.py", "-j1", "--update-goldens")
    files = [folder / "t.py", *folder.glob("*.npy")]
    print(f"the golden: {len(files)} files, {sum(f.stat().st_size for f in files):,} bytes")
    source = (folder / "t.py").read_text()
    print(f"it has {source.count('digest(')} digests; as text: {'EXPECT: text' in source}")
    measured("resnet18, against its golden", folder, source, "t.py", "-j1")
    _, text = measured("resnet18, opt", folder, source, "opt", "t.py", "--elide-constants")
    print(f"opt --elide-constants prints {len(text):,} bytes")


def embedding(folder, rows):
    print(f"the table has {rows * 4096 * 4 / 2**20:.0f} MB")
    references = {
        "the input": "",
        "REF": "# REF: weight[ids]",
        "a wrong REF": "# REF: -weight[ids]",
    }
    for name, reference in references.items():
        source = EMBEDDING.format(rows=rows, reference=reference)
        measured(f"embedding against {name}", folder, source, "t.py", "-j1", "--json", "t.json")
        print(" ", json.loads((folder / "t.json").read_text())["tests"][0]["status"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resnet", type=Path, metavar="FILE.json")
    parser.add_argument("--kernel", default="fused_relu3", help="the one to plant the fault in")
    parser.add_argument("--only", choices=["blame", "golden"])
    parser.add_argument("--embedding", type=int, metavar="ROWS")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if flags.resnet:
            header = RESNET.format(path=str(flags.resnet.resolve()))
            if flags.only != "golden":
                blame(folder, header, flags.kernel)
            if flags.only != "blame":
                golden(folder, header)
        if flags.embedding:
            embedding(folder, flags.embedding)


if __name__ == "__main__":
    main()
