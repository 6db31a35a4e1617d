"""A TIRx kernel is its own reference by the interpreter, through the real command."""

SOURCE = """
# EXEC: interp
from tvm.script.tirx import tile as Tx

CUDA = Target({"kind": "cuda", "arch": "sm_100a"})

@T.prim_func
def before(A: T.Buffer((32, 2), "float32"), B: T.Buffer((32, 2), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([32])
    X = T.alloc_local((2,), "float32")
    Tx.copy(X[:], A[t, :])
    Tx.add(X[:], X[:], T.float32(3))
    Tx.copy(B[t, :], X[:])

@tvm.tirx.transform.prim_func_pass(opt_level=0)
def Slip(function, module, context):
    return tvm.script.from_source(function.script().replace("3.0", "4.0"))

# CASE: alone
# CASE: right
# RUN: tirx.BindTarget(CUDA) | tirx.LowerTIRx
# PROVE:
# CASE: wrong
# RUN: Slip | tirx.BindTarget(CUDA) | tirx.LowerTIRx
# PROVE:
# CASE: unknown
# RUN: tirx.BindTarget(CUDA) | tirx.LowerTIRx
@T.prim_func
def before(A: T.Buffer((32,), "int32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([32])
    A[t] = T.cuda.func_call("mine", t, source_code="", return_type="int32")
"""


def test_verdicts(run):
    out = run(SOURCE, "-j1")
    assert out.statuses == {
        "alone[interp]": "PASS",
        "right[interp]": "PASS",
        "right[prove]": "PASS",
        "wrong[interp]": "FAIL",
        "wrong[prove]": "FAIL",
        "unknown[interp]": "UNSUPPORTED",
    }, out.text
    assert "only looks for faults" in out["alone[interp]"].message
    assert "Slip is the first step" in out["wrong[interp]"].message
    assert "the function mine" in out["unknown[interp]"].message
