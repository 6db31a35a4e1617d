import pytest

# Markup, terminal escapes, control characters and both of a CI runner's command forms.
SOURCE = r"""
# RUN: tirx.RemoveNoOp | tirx.UnrollLoop
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 8), "int32")):
    for i, j in T.grid(4, 8):
        A[i, j] = 7

# CASE: stale
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 8), "int32")):
    for i, j in T.grid(4, 8):
        A[i, j] = 8

# CASE: numbers
# PARAM: row in [2, 9]
# EXEC: llvm
# REF: A=7 + (np.arange(32).reshape(4, 8) // 8 == row)
# EXPECT: unchanged

# CASE: hostile
# RUN: shout
# VERIFY: well_formed
def shout(mod):
    text = "</script><img src=x onerror=alert(1)>]]><!-- 100%0A \x1b[2J\0\r::stop-commands::x\n"
    text += "  ::error::forged\n##[error]forged $data"
    print(text)
    raise ValueError(text)

# CASE: lacking
# REQUIRES: module=no_such_module, reason="<b>why</b>\x1b\n::error::forged"
# CHECK: for

# CASE: misspelt
# CHEKC: <b>for</b>
"""


@pytest.fixture(scope="module")
def reported(run_module):
    """One run under GitHub Actions that writes every report."""
    run_module.write({"sub/a,b.py": SOURCE})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(run_module.folder.parent)}
    return run_module.again("sub", "-v", "--junit-xml", "r.xml", "--html", "r.html", env=env)
