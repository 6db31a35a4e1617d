"""`goldtest reduce` keeps the failing test's file, also where only its folder was named."""

SOURCE = """# EXEC: interp
# REF: A=np.full(2, 2)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i] = 1
"""


def test_force_does_not_overwrite_the_file_of_the_test(run):
    run.write({"suite/t.py": SOURCE})
    done = run.command("reduce", "suite", "-o", "suite/t.py", "--force", "-j1")
    assert done.code == 2 and "the test's own file" in done.stderr
    assert (run.folder / "suite/t.py").read_text() == SOURCE
