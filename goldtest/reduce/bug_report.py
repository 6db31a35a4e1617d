"""Writes a reproducer as a script that needs only TVM, for a bug report."""

from __future__ import annotations

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from goldtest import tvm_choice
from goldtest.failure import Kind
from goldtest.reduce import golden_file
from goldtest.reduce.output import summary
from goldtest.reduce.reduction import Reduced
from goldtest.reduce.reproducer import Reproducer, words
from goldtest.reduce.runs import TrialRunner
from goldtest.result import Result
from goldtest.syntax.python import names_bound
from goldtest.tvms import DEFAULT
from goldtest.update.new_file.comments import comment, without_coding_line

_SCRIPTING = "goldtest.reduce.script_parts"
_SECONDS = 120
_SECONDS_FOR_A_HANG = 15
# What a golden file sees without importing it.
_IMPORTS = {
    "Path": "from pathlib import Path",
    "TypeVar": "from typing import TypeVar",
    "np": "import numpy as np",
    "tvm": "import tvm",
    "tvm_ffi": "import tvm_ffi",
    "relax": "from tvm import relax",
    "s_tir": "from tvm import s_tir",
    "tirx": "from tvm import tirx",
    "dl": "from tvm.s_tir import dlight as dl",
    "I": "from tvm.script import ir as I",
    "R": "from tvm.script import relax as R",
    "T": "from tvm.script import tirx as T",
    "Tx": "from tvm.script.tirx import tile as Tx",
    "Target": "from tvm.target import Target",
    "Axis": "from tvm.tirx.layout import Axis",
}
_STORED = "def stored(name):\n    return np.load(Path(__file__).with_name(name))\n\n"


def write(path: Path, reduced: Reduced, runner: TrialRunner) -> str:
    """Writes the script and runs it. Returns a line that says how that went."""
    if tvm_choice.chosen() != DEFAULT:
        return f"note: {path} was not written: goldtest writes such a script for {DEFAULT} alone"
    reproducer, result = reduced.reproducer, reduced.result
    failure = next(each for each in result.failures if each.is_reducible)
    unit = runner.unit_of(_with_failing_input(reproducer, result))
    actions = runner.ask(f"{_SCRIPTING}:actions", unit, failure)
    if actions is None:
        return f"note: {path} was not written: goldtest cannot put this test in TVM's terms alone"
    python = golden_file.python_of(reproducer)
    body = f"{_STORED if reproducer.files else ''}{python}\n{actions}"
    own = {name for source in reproducer.code for name in names_bound(source)}
    imports = [line for name, line in _IMPORTS.items() if name in words([body]) - own]
    future = "".join(source for source in reproducer.code if source.startswith("from __future__"))
    heading = without_coding_line(comment(summary(result))) + future + "\n".join(imports)
    for name, content in reproducer.files.items():
        golden_file.replace_file(path.parent / name, content)
    golden_file.replace_file(path, f"{heading}\n\n{body.replace(future, '', 1)}".encode())
    return f"wrote {path}, which {_outcome(path, failure.kind)}"


def _with_failing_input(reproducer: Reproducer, result: Result) -> Reproducer:
    """Spells out the counterexample or the added input set, if the failure shows one."""
    failure = next((each for each in result.failures if each.input_line), None)
    if failure is None:
        return reproducer
    kept = [line for line in reproducer.directives if not line.startswith(("INPUT", "PROVE"))]
    if not any(line.startswith("EXEC") for line in kept):
        kept.append(f"EXEC: llvm, func={failure.function}")
    return replace(reproducer, directives=(*kept, failure.input_line.removeprefix("# ")))


def _outcome(path: Path, kind: Kind) -> str:
    is_endless = kind in (Kind.TIMEOUT, Kind.MEMORY_LIMIT)
    seconds = _SECONDS_FOR_A_HANG if is_endless else _SECONDS
    if kind is Kind.MEMORY_LIMIT:
        return "was not run, since nothing would limit its memory"
    try:
        done = subprocess.run(
            [sys.executable, "-P" if sys.version_info >= (3, 11) else "-B", str(path)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            stdin=subprocess.DEVNULL,
        )
    except subprocess.TimeoutExpired:
        return f"had not ended after {seconds} s"
    if done.returncode < 0:
        return f"dies of signal {-done.returncode}"
    if done.returncode == 0:
        return "runs without an error: it prints the faulty output, but TVM alone does not object"
    errors = re.findall(r"^[\w.]*(?:Error|Exception)\b.*(?:\n(?:\w.*))?", done.stderr, re.M)
    return f"fails with {' '.join(errors[-1].split())[:160]}" if errors else "fails"
