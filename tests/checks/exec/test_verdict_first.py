"""Wrong numbers stay a FAIL, whatever happens in the search for their cause."""

SOURCE = """
# EXEC: llvm
def becomes(body):
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((1,), "int32")):
        A[0] = body()
    return lambda mod: main

aborts = becomes(lambda: T.call_extern("int32", "abort"))
hangs = becomes(lambda: T.call_extern("int32", "pause"))
two = becomes(lambda: 2)

@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 100

# CASE: crash
# RUN: aborts | two

# CASE: hang
# RUN: hangs | two
# TIMEOUT: 5

# CASE: expected
# RUN: aborts | two
# XFAIL: *, match="differs from the input module"
"""


def test_the_verdict_survives(run):
    out = run(SOURCE)
    assert out.statuses == {"crash[llvm]": "FAIL", "hang[llvm]": "FAIL", "expected[llvm]": "XFAIL"}
    for name, ending in (("crash", "died of SIGABRT"), ("hang", "timed out")):
        message = out[f"{name}[llvm]"].message
        assert "'A' differs from the input module in 1 of 1 elements" in message
        assert f"the cause was not found: the process {ending}" in message
