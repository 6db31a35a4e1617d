"""c, targets with no device, and EMIT."""

import platform
import sys
import threading

import pytest

OTHER = "riscv64" if platform.machine() != "riscv64" else "aarch64"

SOURCE = f"""
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "uint8"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        B[i] = T.Cast("int32", A[i] - T.uint8(100))

# CASE: c_alone_is_wrong
# EXEC: c

# CASE: c_agrees
# EXEC: c, via=[jit, export]
# INPUT: A=integers(100, 200)

# CASE: c_compiler_refuses
# EXEC: c
# RAISES-BUILD: no_such_function
@T.prim_func(s_tir=True)
def before(B: T.Buffer((1,), "int32")):
    B[0] = T.call_extern("int32", "no_such_function(")

# CASE: other_machine
# EXEC: llvm(mtriple="{OTHER}-linux-gnu")

# CASE: no_code_generator
# EXEC: ext_dev
# RAISES-BUILD: Cannot find global function

# CASE: no_kernel
# EMIT: cuda(arch="sm_80"), prefix=OUT
# OUT-NOT: anything

# CASE: host_source
# EMIT: c, prefix=C
# C: (int32_t)
# EMIT: llvm(mtriple="aarch64-linux-gnu"), form=asm, prefix=ASM
# ASM: ldrb
# EMIT: llvm, form=ll, prefix=LL
# LL: zext i8

# CASE: wrong_source
# EMIT: c, prefix=C
# C: __global__

# CASE: no_such_listing
# EMIT: c, form=asm, prefix=A
# A-NOT: anything
# EMIT: llvm, form=ptx, prefix=B
# B-NOT: anything

# CASE: misspelt_hardware
# EXEC: llvm(mtriple="x86_64-linux-gnu", mcpu="skylak")
# EMIT: llvm(mtriple="aarch64-linux-gnu", mattr=["+neon", "+dotprd"]), form=asm, prefix=A
# A-NOT: anything

# CASE: unknown_triple
# EXEC: llvm(mtriple="x", mcpu="y")

# CASE: disabled_pass
# CONFIG: disabled_pass=["tirx.CommonSubexprElim"]
# EMIT: llvm, form=passes, prefix=RAN
# RAN: tirx.CommonSubexprElim

# CASE: enabled_pass
# EMIT: llvm, form=passes, prefix=RAN
# RAN: tirx.CommonSubexprElim
"""

GPU = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), dtype), B: T.Buffer((4,), dtype)):
    for i in T.thread_binding(4, "threadIdx.x"):
        B[i] = A[i]

# CASE: sources
# PARAM: dtype in ["float32"]
# EMIT: cuda(arch="sm_80"), prefix=CUDA
# CUDA: __global__
# EMIT: metal, prefix=METAL
# METAL: kernel void
# EMIT: opencl, prefix=OPENCL
# OPENCL: __kernel void
# EMIT: webgpu, prefix=WGSL
# WGSL: @workgroup_size(4, 1, 1)

# CASE: no_device
# PARAM: dtype in ["float32", "float64"]
# EXEC: metal
# REF: B=A

# CASE: mistake_shows_without_a_device
# PARAM: dtype in ["float32"]
# EXEC: metal
# REF: B=a

# CASE: refused
# PARAM: dtype in ["float32", "float64"]
# EXEC: metal
# EMIT: metal, prefix=METAL
# RAISES-BUILD: Cannot convert type float64

# CASE: ptx
# PARAM: dtype in ["float32"]
# EMIT: cuda(arch="sm_80"), form=ptx, prefix=PTX
# PTX: .target sm_80
# PTX: ld.global
"""


@pytest.fixture(scope="module")
def cpu(run_module, need):
    need("c")
    return run_module(SOURCE, "-j1")


@pytest.fixture(scope="module")
def gpu(run_module):
    return run_module(GPU, "-j1")


def check(out, case, statuses, phrase=""):
    rows = [test for test in out.tests if test["case"] == case]
    messages = "\n".join(row["message"] for row in rows)
    assert " ".join(row["status"] for row in rows) == statuses and phrase in messages, messages


@pytest.mark.parametrize(
    ("case", "statuses", "phrase"),
    [
        ("c_alone_is_wrong", "FAIL", "only c is wrong"),
        ("c_agrees", "PASS PASS", ""),
        ("c_compiler_refuses", "PASS", ""),
        ("other_machine", "UNSUPPORTED", "compiled, not run"),
        ("no_code_generator", "UNSUPPORTED", "not compiled"),
        ("no_kernel", "FAIL", "holds no kernel"),
        ("host_source", "PASS PASS PASS", ""),
        ("wrong_source", "FAIL", "'__global__' not found"),
        ("no_such_listing", "ERROR ERROR", "has nothing in form=asm"),
        ("misspelt_hardware", "ERROR ERROR", "did you mean 'skylake'"),
        ("unknown_triple", "FAIL", "No available targets"),
        ("disabled_pass", "FAIL", "'tirx.CommonSubexprElim' not found"),
        ("enabled_pass", "PASS", ""),
    ],
)
def test_cpu(cpu, case, statuses, phrase):
    check(cpu, case, statuses, phrase)


def test_device_sources(gpu):
    check(gpu, "sources", "PASS PASS PASS PASS")


def test_what_needs_no_device(gpu):
    check(gpu, "mistake_shows_without_a_device", "ERROR", "NameError")
    check(gpu, "refused", "FAIL FAIL PASS PASS", "the build raised nothing")


@pytest.mark.skipif(sys.platform == "darwin", reason="metal can run here")
def test_no_device_and_no_compiler(run):
    out = run(GPU, "-k", "no_device", env={"CXX": "absent"})
    check(out, "no_device", "UNSUPPORTED FAIL", "compiled, not run")


def test_ptx(gpu, need):
    need("cuda_on_cpu")
    check(gpu, "ptx", "PASS")


def test_gpu_lock_is_the_one_that_tvm_takes(tmp_path, monkeypatch):
    from tvm.testing import run_with_gpu_lock

    from goldtest.tvmapi.runtime import gpu_lock

    monkeypatch.setenv("TVM_TEST_LOCK_DIR", str(tmp_path))
    entered = threading.Event()
    other = threading.Thread(target=run_with_gpu_lock, args=[entered.set])
    with gpu_lock.held(print):
        other.start()
        assert not entered.wait(0.3)
    other.join()
    assert entered.is_set()
