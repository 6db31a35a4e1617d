"""Which TVM a run uses. tests/hosts/ has the runs on the other TVMs."""

import os

SOURCE = """
# RUN: step
# CHECK: A
import ctypes

def step(module):
    return {}

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1
"""


def with_site(run):
    return os.pathsep.join([str(run.folder / "site"), os.environ.get("PYTHONPATH", "")])


def test_the_suite_chooses_among_several(run):
    source = SOURCE.format("module")
    run.write({"site/tilelang/__init__.py": "raise ImportError('the other one was chosen')"})
    run.write({"a/t.py": source, "b/t.py": source, "b/goldtest.toml": 'tvm = "tilelang"'})
    env = {"PYTHONPATH": with_site(run)}
    assert run.again("a", env=env).statuses == {"t": "PASS"}
    out = run.again("b", env=env)
    assert out.code == 2
    assert "the other one was chosen" in out.text


def test_a_crash_under_a_bad_tvm_ffi_says_so(run):
    record = "Metadata-Version: 2.1\nName: apache-tvm-ffi\nVersion: 0.1.15\n"
    run.write({"t.py": SOURCE.format("ctypes.string_at(0)")})
    run.write({"site/apache_tvm_ffi-0.1.15.dist-info/METADATA": record})
    assert "apache-tvm-ffi" not in run.again("t.py")["t"].message
    out = run.again("t.py", env={"PYTHONPATH": with_site(run)})
    assert "with apache-tvm-ffi 0.1.15" in out["t"].message
