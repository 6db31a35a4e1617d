"""What an update must keep: docstrings, constants, and the snapshots of renamed cases."""

DOCSTRINGS = '''
# RUN: tirx.RemoveNoOp
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((2,), "int32")):
        A[0] = 1
    @R.function
    def main(x: R.Tensor((2,), "int32")):
        return x
# CASE: module
@I.ir_module
class Expected:
    """About the module."""
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((2,), "int32")):
        """About f.

        In two paragraphs.
        """
        A[0] = 2
    @R.function
    def main(x: R.Tensor((3,), "int32")):
        "About main."
        return x
    @T.prim_func(s_tir=True)
    def gone():
        """CHECK: this one is gone."""
        T.evaluate(0)
# CASE: function_to_module
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2,), "int32")):
    """About the bare function."""
    A[0] = 2
'''


def test_docstrings_survive(run):
    assert run(DOCSTRINGS, "--update-goldens").code == 0
    text = (run.folder / "t.py").read_text()
    assert 'class Expected:\n    """About the module."""\n' in text
    assert ':\n        """About f.\n\n        In two paragraphs.\n        """\n' in text
    assert "# COM: About main.\n" in text
    assert "# COM: CHECK: this one is gone.\n" in text
    assert 'class Expected:\n    """About the bare function."""\n' in text
    out = run.again("t.py")
    assert out.statuses == {"module": "PASS", "function_to_module": "PASS"}, out.text


CONSTANTS = """
a, b = (relax.const(np.arange(100, dtype="float32") * k) for k in (1, 2))
@R.function
def before(x: R.Tensor((100,), "float32")):
    y = R.add(a, b)
    z = R.add(a, x)
    return R.concat([y, z, b])
# CASE: two_in_a_call
# RUN: relax.Normalize
# CASE: first_of_a_kernel
# RUN: relax.LegalizeOps | relax.RemovePurityChecking | relax.CallTIRRewrite
"""


def test_constants_in_any_place_get_a_structural_golden(run):
    out = run(CONSTANTS, "--update-goldens")
    assert out.code == 0 and "as text" not in out.text, out.text
    assert "cls.add(R.const(digest(" in (run.folder / "t.py").read_text()
    assert run.again("t.py").code == 0


SNAPSHOT = """
# CASE: {}
# REQUIRES: env=HERE
# EXEC: llvm
# REF: snapshot
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        B[i] = A[i] + 1
"""


def test_a_renamed_case_that_cannot_run_keeps_its_snapshot(run):
    run(SNAPSHOT.format("old"), "--update-goldens", env={"HERE": "1"})
    (stored,) = run.folder.glob("*.npz")
    out = run(SNAPSHOT.format("new"), "--update-goldens")
    assert stored.exists() and "may have been renamed" in out.text
    run.again("t.py", "--update-goldens", env={"HERE": "1"})
    assert [path.name[:5] for path in run.folder.glob("*.npz")] == ["t.new"]
