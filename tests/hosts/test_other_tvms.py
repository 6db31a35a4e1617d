"""goldtest's commands beside TileLang or apache-tvm-tirx, whichever this Python has."""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from goldtest import tvm_choice

ROOT = Path(__file__).parents[2]
TVM = tvm_choice.chosen()
DECORATOR = {"tilelang": "@T.prim_func", "apache-tvm-tirx": "@T.function"}.get(TVM)
pytestmark = pytest.mark.skipif(not DECORATOR, reason="needs TileLang or apache-tvm-tirx")
on_tilelang = pytest.mark.skipif(TVM != "tilelang", reason="needs TileLang")

KERNEL = f"""
{DECORATOR}
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32"), C: T.Tensor((8,), "int32")):
    for i in range(8):
        C[i] = A[i] + 5
    for i in range(8):
        B[i] = A[i] - C[i] * 3
"""
# Turns each subtraction that is stored into an addition.
WRONG_PASS = """
try:
    from tvm_tirx import ir, tirx
    Store, function_pass = ir.TensorStore, tirx.transform.function_pass
except ImportError:
    from tilelang import tvm
    ir = tirx = tvm.tirx
    Store, function_pass = tirx.BufferStore, tirx.transform.prim_func_pass

import tvm_ffi


@function_pass(opt_level=0)
def adding(function, module, context):
    text = tvm_ffi.serialization.to_json_graph_str(function)
    return tvm_ffi.serialization.from_json_graph_str(text.replace('.Sub"', '.Add"'))
"""


def test_the_install_brought_no_tvm():
    assert not [name for name in metadata.requires("goldtest") if "apache-tvm" in name]
    assert tvm_choice.installed() == [TVM]


def test_doctor_names_the_tvm(run):
    out = run.command("doctor")
    assert out.code == 0, out.text
    assert TVM in out.stdout


def test_a_new_suite_passes_through_the_command_and_pytest(run):
    run.command("init", "suite")
    assert set(run.again("suite").statuses.values()) == {"PASS"}
    command = [sys.executable, "-m", "pytest", "-q", "suite"]
    done = subprocess.run(command, cwd=run.folder, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout


@on_tilelang
def test_the_tutorial_needs_only_another_kernel(run):
    page = (ROOT / "docs/tutorial.md").read_text()
    page = page.replace("@T.prim_func(s_tir=True)", DECORATOR).replace("T.Buffer", "T.Tensor")
    assert run.follow(page) >= 5


@on_tilelang
def test_the_example_of_the_manual_is_proved(run):
    page = (ROOT / "docs/other-tvms.md").read_text()
    (example,) = re.findall(r"^```py\n(.*?)^```$", page, re.M | re.S)
    assert run(example).statuses == {"t[prove]": "PASS"}


def test_an_update_writes_a_golden_that_passes_and_bites(run):
    source = f"# RUN: tirx.RemoveNoOp{KERNEL}\n# EXPECT:\n"
    assert run(source, "--update-goldens").code == 0
    assert run.again("t.py").statuses == {"t": "PASS"}
    written = (run.folder / "t.py").read_text()
    run.write({"t.py": written.replace("+ 5", "+ 6", 1)})
    assert run.again("t.py").statuses == {"t": "FAIL"}


def test_a_wrong_pass_is_refuted_and_reduced(run):
    source = f"# RUN: adding\n# EXEC: interp\n# PROVE:\nfrom _wrong import adding{KERNEL}"
    out = run(source, files={"_wrong.py": WRONG_PASS})
    assert out.statuses == {"t[interp]": "FAIL", "t[prove]": "FAIL"}, out.text
    assert "adding is the first step" in out["t[interp]"].message
    reduced = run.command("reduce", "t.py::t[interp]", "-o", "small.py")
    assert reduced.code == 0, reduced.text
    assert "+ 5" not in (run.folder / "small.py").read_text()
    assert set(run.again("small.py").statuses.values()) == {"FAIL"}


def test_the_fuzzer_finds_a_wrong_pass(run):
    run.write(
        {
            "_wrong.py": WRONG_PASS,
            "t.py": f"# RUN: adding\n# CHECK: B\nfrom _wrong import adding{KERNEL}",
        }
    )
    out = run.command(
        "fuzz", "t.py", "-p", "_wrong.adding", "--trials", "40", "--seed", "1", "-o", "found"
    )
    assert out.code == 1, out.text
    assert "FAIL" in run.again("found").statuses.values()


def test_what_the_tvm_lacks_is_unsupported_by_name(run):
    out = run(f"""
# CASE: relax
# RUN: relax.LegalizeOps
# CHECK: B
{KERNEL}
# CASE: device
# EXEC: opencl
# REF: C=A + 5, B=-2 * A - 15
{KERNEL}
""")
    assert set(out.statuses.values()) == {"UNSUPPORTED"}, out.text
    assert "Relax" in out["relax"].message
    assert "opencl" in out["device[opencl]"].message


def test_a_suite_for_another_tvm_is_an_error(run):
    out = run(f"# CHECK: B{KERNEL}", files={"goldtest.toml": 'tvm = "apache-tvm"'})
    assert out.statuses == {"t": "ERROR"}
    assert f"asks for apache-tvm, and this run uses {TVM}" in out.text


def test_import_says_that_it_needs_apache_tvm(run):
    out = run.command("import", "tests", "-o", "out")
    assert out.code == 2
    assert "reads tests of apache-tvm" in out.stderr
