"""EXEC on cuda and metal with no device, and `pipeline=`."""

import pytest

SOURCE = """
# EXEC: TARGET
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
    for i in T.thread_binding(32, "threadIdx.x"):
        S = T.alloc_buffer((32,), "float32", scope="shared")
        S[i] = A[i]
        B[i] = S[31 - i]

# CASE: barrier
# REQUIRES: TARGET_on_cpu
# REF: B=A[::-1]

# CASE: no_barrier
# CONFIG: disabled_pass=["s_tir.ThreadSync"]
# EXEC: TARGET, sanitize=False
# REF: B=A[::-1]

# CASE: sanitized
# CONFIG: disabled_pass=["s_tir.ThreadSync"]
# EXEC: TARGET, sanitize=True
# REF: B=...

# CASE: a_target_can_still_be_made
# RUN: tirx.BindTarget(Target("TARGET"))
# EXEC: TARGET
# REF: B=A[::-1]

# CASE: real_device
# REQUIRES: TARGET
# REF: B=A[::-1]

# CASE: scalars_and_workspace
# REF: B=A[::-1] * k + m
# INPUT: n=5, m=3
@T.prim_func(s_tir=True)
def before(a: T.handle, k: T.float32, m: T.int64, b: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    B = T.match_buffer(b, (n,), "float32")
    W = T.sblock_alloc_buffer((n,), "float32")
    for i in T.thread_binding(n, "blockIdx.x"):
        W[i] = A[i] * k
    for i in T.thread_binding(n, "blockIdx.y"):
        B[i] = W[n - 1 - i] + T.Cast("float32", m)

# CASE: model_on_two_devices
# EXEC: TARGET, vm=[bytecode, compiled]
# REF: x + x
@I.ir_module
class Before:
    I.module_global_infos({"vdevice": [I.vdevice("TARGET"), I.vdevice("llvm")]})

    @R.function
    def main(x: R.Tensor((4,), "float32", "llvm")):
        y = R.to_vdevice(x, "TARGET")
        return R.add(y, y)

# CASE: barrier_not_reached
# EXEC: TARGET, sanitize=False
# REF: B=1
@T.prim_func(s_tir=True)
def before(B: T.Buffer((32,), "int32")):
    for i in T.thread_binding(32, "threadIdx.x"):
        if i < 16:
            T.tvm_storage_sync("shared")
        B[i] = 1

# CASE: illegal_address
# RAISES-EXEC: illegal memory access
@T.prim_func(s_tir=True)
def before(B: T.Buffer((32,), "int32")):
    for i in T.thread_binding(32, "threadIdx.x"):
        B[i * 1000000] = 1

# CASE: too_many_threads
# RAISES-EXEC: 2048
@T.prim_func(s_tir=True)
def before(B: T.Buffer((2048,), "int32")):
    for i in T.thread_binding(2048, "threadIdx.x"):
        B[i] = 1

# CASE: too_much_shared_memory
# EXEC: TARGET, sanitize=False
# REF: B=1
@T.prim_func(s_tir=True)
def before(B: T.Buffer((2,), "int32")):
    for i in T.thread_binding(2, "threadIdx.x"):
        S = T.alloc_buffer((16384,), "int32", scope="shared")
        S[i * 16383] = 1
        B[i] = S[16383 - i * 16383]

# CASE: tma
# REF: B=B
@T.prim_func(s_tir=True)
def before(B: T.Buffer((16, 16), "float32")):
    tensor_map: T.let[T.handle("tensormap")] = T.tvm_stack_alloca("tensormap", 1)
    T.call_packed("runtime.cuTensorMapEncodeTiled", tensor_map, "float32", 2, B.data, 16, 16, 64)
    for i in T.thread_binding(16, "threadIdx.x"):
        B[0, i] = 1

# CASE: invalid_source
# RAISES-BUILD: no_such_function
@T.prim_func(s_tir=True)
def before(B: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "threadIdx.x"):
        B[i] = T.call_pure_extern("float32", "no_such_function", B[i])

# CASE: vendor_library
# REF: x
@R.function
def before(x: R.Tensor((4,), "float32")):
    return R.call_dps_packed("tvm.contrib.cublas.matmul", (R.add(x, x),), R.Tensor((4,), "float32"))
"""

DYNAMIC = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
    t = T.launch_thread("threadIdx.x", 32)
    S = T.alloc_buffer((static * 256,), "float32", scope="shared")
    D = T.alloc_buffer((dynamic * 256,), "float32", scope="shared.dyn")
    S[(static * 256 - 1) * t // 31] = A[t]
    D[(dynamic * 256 - 1) * t // 31] = A[t]
    B[t] = S[(static * 256 - 1) * t // 31] + D[(dynamic * 256 - 1) * t // 31]
"""

LIKE_THE_DEVICES = f"""
# CASE: shared_memory
# PARAM: arch, static, dynamic in [("sm_70", 1, 95), ("sm_121", 30, 70), ("sm_80", 30, 30), \\
#        ("sm_90a", 60, 1)]
# EXEC: cuda(arch=arch)
# REF: B=A * 2
{DYNAMIC}
# CASE: float8_saturates
# EXEC: cuda(arch="sm_90")
# INPUT: A=[1, 500, -1e6, 3]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "threadIdx.x"):
        B[i] = T.Cast("float32", T.Cast("float8_e4m3fn", A[i])) + T.float32(1)

# CASE: power
# EXEC: cuda(arch="sm_80")
# INPUT: A=[-1, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "float32")):
    for i in T.thread_binding(2, "threadIdx.x"):
        A[i] = T.pow(A[i], T.float32(2))

# CASE: tiles
# EXEC: cuda(arch="sm_100a"), pipeline=tirx
# EMIT: cuda(arch="sm_100a"), pipeline=tirx, prefix=PTX
# PTX-DAG: f32x2
# PTX-DAG: st.shared
# REF: A=(A * A)[::-1]
@T.prim_func
def before(A: T.Buffer((32, 4), "float32")):
    T.device_entry()
    _block = T.cta_id([1])
    t = T.thread_id([32])
    staged = T.alloc_buffer((32, 4), "float32", scope="shared")
    row = T.alloc_buffer((4,), "float32", scope="local")
    Tx.cta.copy(staged, A)
    T.cuda.cta_sync()
    Tx.copy(row, staged[31 - t])
    Tx.mul(row, row, row)
    Tx.copy(A[t], row)

# CASE: foreign_host
# RUN: tirx.BindTarget(Target("apple/m1-gpu"))
# EXEC: "apple/m1-gpu"
# REF: A=A + 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in T.thread_binding(2, "threadIdx.x"):
        A[i] = A[i] + 1
"""

PIPELINES = """
@T.prim_func
def before(A: T.Buffer((32,), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    thread = T.thread_id([32])
    A[thread] = A[thread] + T.float32(1)

# CASE: tirx
# EXEC: cuda(arch="sm_80"), pipeline=tirx
# REF: A=A + 1
# EMIT: cuda(arch="sm_80"), pipeline=tirx, prefix=CUDA
# CUDA: __global__

# CASE: forgotten
# EXEC: cuda(arch="sm_80")
# REF: A=A + 1
# EMIT: cuda(arch="sm_80"), prefix=CUDA
# CUDA: __global__

# CASE: misspelt
# EXEC: cuda, pipeline=tirxx

# CASE: two_for_tir
# EXEC: cuda, pipeline=[tirx, s_tir]

# CASE: no_relax_function
# EXEC: cuda, pipeline=zero

# CASE: relax
# EXEC: llvm, pipeline=[negating, s_tir]
# REF: -x
@R.function
def before(x: R.Tensor((4,), "float32")):
    return x

@R.function
def negated(x: R.Tensor((4,), "float32")):
    return R.negative(x)

@tvm.relax.register_pipeline("negating")
def negating():
    other = tvm.IRModule({"main": negated.with_attr("global_symbol", "main")})
    return lambda module: tvm.relax.get_pipeline("default_build")(other)
"""


@pytest.fixture(scope="module", params=["cuda", "metal"])
def kind(request, need):
    from goldtest import executors

    need(f"{request.param}_on_cpu")
    if executors.unavailable(request.param) is None:
        pytest.skip("there is a real device")
    return request.param


@pytest.fixture(scope="module")
def out(kind, run_module):
    return run_module(SOURCE.replace("TARGET", kind), "-j1", "-v")


def check(out, case, status, phrase):
    rows = [test for test in out.tests if test["case"] == case]
    assert rows, out.text
    for row in rows:
        assert row["status"] == status and phrase in str(row), row["message"]


@pytest.mark.parametrize(
    ("case", "status", "phrase"),
    [
        ("barrier", "PASS", "device: a stand-in for"),
        ("no_barrier", "FAIL", "depends on the order in which the threads run"),
        ("sanitized", "FAIL", "have no barrier between them"),
        ("a_target_can_still_be_made", "PASS", ""),
        ("real_device", "UNSUPPORTED", "REQUIRES"),
        ("scalars_and_workspace", "PASS", ""),
        ("model_on_two_devices", "PASS", ""),
        ("barrier_not_reached", "FAIL", "only 16 of the 32 threads"),
        ("illegal_address", "PASS", ""),
        ("too_many_threads", "PASS", ""),
        ("invalid_source", "PASS", ""),
        ("tma", "UNSUPPORTED", "uses TMA"),
        ("vendor_library", "UNSUPPORTED", "tvm.contrib.cublas.matmul"),
    ],
)
def test_kernels(out, case, status, phrase):
    check(out, case, status, phrase)


def test_too_much_shared_memory(out, kind):
    phrases = {"cuda": "too much shared data", "metal": "65536 bytes of threadgroup memory"}
    check(out, "too_much_shared_memory", "FAIL", phrases[kind])
    assert "ptxas info" not in out.text


def test_require_means_a_real_device(kind, run):
    out = run(SOURCE.replace("TARGET", kind), "-k", "scalars", "--require", kind)
    check(out, "scalars_and_workspace", "FAIL", f"--require {kind}, but")


def test_the_stand_ins_do_as_the_devices(run, need):
    need("cuda_on_cpu")
    need("metal_on_cpu")
    out = run(LIKE_THE_DEVICES, "-j1")
    fitting, too_much, unasked, large = (t for t in out.tests if t["case"] == "shared_memory")
    assert (fitting["status"], large["status"]) == ("PASS", "PASS"), out.text
    assert "30720 bytes of static and 71680 bytes of dynamic" in too_much["message"]
    assert "sm_121 allows 101376" in too_much["message"]
    assert "TVM leaves the limit at 49152" in unasked["message"]
    check(out, "float8_saturates", "PASS", "")
    check(out, "power", "FAIL", "pow of a negative number is NaN")
    check(out, "power", "FAIL", "the fault is in the code generator for cuda")
    assert "overflows" not in out.text
    assert [t["status"] for t in out.tests if t["case"] == "tiles"] == ["PASS", "PASS"], out.text
    check(out, "foreign_host", "PASS", "a stand-in for Metal")


def test_pipelines(run, need):
    need("cuda_on_cpu")
    out = run(f"import tvm\n{PIPELINES}", "-j1")
    check(out, "tirx", "PASS", "")
    check(out, "forgotten", "FAIL", "add pipeline=tirx")
    check(out, "misspelt", "ERROR", "unknown pipeline")
    check(out, "two_for_tir", "ERROR", "are both pipelines for TIR")
    check(out, "no_relax_function", "ERROR", "there is no Relax function")
    check(out, "relax", "PASS", "")
