"""The benchmarks import internals, so each is run here at a tiny size. Nothing is timed."""

import ast
import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
SUITE = """\
# RUN: tirx.UnrollLoop
# CHECK: A[1] = 7
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in T.unroll(2):
        A[i] = 7
"""


MODEL = """\
# RUN: relax.LegalizeOps
# CHECK: call_tir
@R.function
def before(x: R.Tensor((2,), "float32")):
    y = R.add(x, x)
    return y
"""


@pytest.fixture
def benchmark_output(run):
    """Runs a script in a folder that holds two suites of one test, and gives what it printed."""
    run.write({"suite/t.py": SUITE, "model/t.py": MODEL})

    def output(script, *arguments):
        command = [sys.executable, BENCHMARKS / script, *arguments]
        done = subprocess.run(
            command,
            cwd=run.folder,
            env=run.environment(),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return output


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.py")), ids=lambda path: path.name)
def test_what_a_script_imports_from_goldtest_exists(path):
    """This also covers the scripts that need a tool which is not installed."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("goldtest"):
            module = importlib.import_module(node.module)
            for alias in node.names:
                if not hasattr(module, alias.name):
                    importlib.import_module(f"{node.module}.{alias.name}")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("golden_pairs.py suite", "t.py::t"),
        ("suite_bites.py suite -j1", "a test fails for 1 of 1 passes"),
        ("golden_coverage.py suite -j1", "1 inputs"),
        ("fuzz_yield.py suite --trials 30", "trials judged"),
        ("real_models.py --embedding 16", "FAIL"),
        ("interpreter_coverage.py --keyword unroll --only tir --no-llvm", "modules run"),
        ("reduced_sizes.py bugs -k entry_is_marked -j1", "  3 lines (limit  6)"),
        ("real_sizes.py --only matmul", "proved exactly, for all m"),
        ("relax_vs_llvm.py model", " functions;"),
        ("large_executions.py faults --count 1 --width 64 -k matmul", "1 of 1 caught"),
    ],
)
def test_script_runs(benchmark_output, command, words):
    assert words in benchmark_output(*command.split())


def test_the_timed_suites_pass(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    speed = importlib.import_module("speed")

    def write(folder):
        speed.cases.write_goldens(folder / "small", 10, 2)
        speed.cases.write_numeric(folder / "numeric", folder.with_name("unused"), 3, 1)
        speed.cases.write_large(folder / "large", lines=20, stale=False)

    # It exits if the command fails.
    assert speed.timed([sys.executable, "-m", "goldtest", ".", "-j1"], write).lines > 0


def test_filecheck_vs_llvm(run, benchmark_output):
    """goldtest's own command takes the place of LLVM's, which need not be installed."""
    run.write({"FileCheck": f'#!/bin/sh\nexec "{sys.executable}" -m goldtest filecheck "$@"\n'})
    (run.folder / "FileCheck").chmod(0o755)
    output = benchmark_output("filecheck_vs_llvm.py", "--cases=3", "--llvm=./FileCheck")
    assert "the same exit status: 3" in output


@pytest.mark.skipif(not importlib.util.find_spec("atheris"), reason="atheris is not installed")
def test_fuzz_directives(benchmark_output):
    assert "Done" in benchmark_output("fuzz_directives.py", "-runs=100")
