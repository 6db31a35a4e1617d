"""TVM's OpenCL and WGSL kernels, run with no GPU runtime in TVM."""

import ctypes
import os
import subprocess
import sys

import pytest

from goldtest.executors.gpu import pocl

REVERSE = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
    for i in T.thread_binding(32, "threadIdx.x"):
        S = T.alloc_buffer((32,), "float32", scope="shared")
        S[i] = A[i]
        B[i] = S[31 - i]
"""

KERNELS = """
# CASE: barrier
# REF: B=A[::-1]

# CASE: two_kernels
# REF: B=A[0, ::-1] * k
@T.prim_func(s_tir=True)
def before(a: T.handle, k: T.float32, b: T.handle):
    m, n = T.int32(), T.int32()
    A = T.match_buffer(a, (m, n), "float32")
    B = T.match_buffer(b, (n,), "float32")
    W = T.sblock_alloc_buffer((n,), "float32")
    for i in T.thread_binding(n, "blockIdx.x"):
        W[i] = A[0, i] * k
    for i in T.thread_binding(n, "blockIdx.x"):
        B[i] = W[n - 1 - i]

# CASE: model
# EXEC: TARGET, via=export, vm=[bytecode, compiled]
@R.function
def before(x: R.Tensor(("n", 3), "float32")):
    y = R.add(x, R.const([1.0, 2.0, 3.0], "float32"))
    return (y, R.sum(y, axis=1))

# CASE: judged_by_the_interpreter

# CASE: kernel_is_in_another_function
# REF: B=1
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def main(B: T.Buffer((1,), "int32")):
        B[0] = 1

    @T.prim_func(s_tir=True)
    def other(B: T.Buffer((1,), "int32")):
        for i in T.thread_binding(1, "threadIdx.x"):
            B[i] = 1

# CASE: wrong
# REF: B=A

# CASE: overrun
# EXEC: TARGET, sanitize=False
# REF: B=1
@T.prim_func(s_tir=True)
def before(B: T.Buffer((6,), "float32")):
    for i in T.thread_binding(8, "threadIdx.x"):
        B[i] = T.float32(1)

# CASE: narrow_scalar
# RAISES-EXEC: Cannot handle uint64 as device function argument
# UNSUPPORTED: target=webgpu
@T.prim_func(s_tir=True)
def before(B: T.Buffer((4,), "uint64"), k: T.uint64):
    for i in T.thread_binding(4, "threadIdx.x"):
        B[i] = k
"""

ELEVEN = [f"A{i}" for i in range(11)]
BROWSER = f"""
# EXEC: webgpu

# CASE: empty_grid
# INPUT: B=[0], n=0 => B=[0]
# INPUT: B=[0], n=1 => B=[1]
@T.prim_func(s_tir=True)
def before(B: T.Buffer((1,), "int32"), n: T.int32):
    for i in T.thread_binding(n, "blockIdx.y"):
        B[0] = 1

# CASE: eleven_buffers
# RAISES-EXEC: takes 11 storage buffers
@T.prim_func(s_tir=True)
def before({", ".join(f'{name}: T.Buffer((1,), "int32")' for name in ELEVEN)}):
    for i in T.thread_binding(1, "threadIdx.x"):
        A0[i] = {" + ".join(f"{name}[i]" for name in ELEVEN)}
"""

SANITIZED = """
# CASE: clean
# REF: B=A[::-1]

# CASE: race
# CONFIG: disabled_pass=["s_tir.ThreadSync"]
# REF: B=...

# CASE: read_out_of_bounds
# REF: B=...
@T.prim_func(s_tir=True)
def before(A: T.Buffer((7,), "float32"), B: T.Buffer((8,), "float32")):
    for i in T.thread_binding(8, "threadIdx.x"):
        B[i] = A[i]
"""


@pytest.fixture(scope="module", params=["opencl", "webgpu"])
def out(request, run_module, need):
    need(request.param)
    source = f"# EXEC: TARGET\n{REVERSE}{KERNELS}".replace("TARGET", request.param)
    return run_module(source, "-j1")


@pytest.mark.parametrize(
    ("case", "status", "phrase"),
    [
        ("barrier", "PASS", ""),
        ("two_kernels", "PASS", ""),
        ("model", "PASS", ""),
        ("judged_by_the_interpreter", "PASS", ""),
        ("kernel_is_in_another_function", "FAIL", "only host code ran"),
        ("wrong", "FAIL", "32 of 32 elements"),
        ("wrong", "FAIL", ", through "),
        ("overrun", "FAIL", "past the end of argument 0 of main_kernel, at byte 24 of 24"),
    ],
)
def test_kernels(out, case, status, phrase):
    rows = [test for test in out.tests if test["case"] == case]
    assert rows
    for row in rows:
        assert row["status"] == status and phrase in row["message"], row["message"]


def test_scalars_that_tvms_runtimes_refuse(out):
    (row,) = [test for test in out.tests if test["case"] == "narrow_scalar"]
    assert row["status"] == ("UNSUPPORTED" if "webgpu" in row["id"] else "PASS"), row["message"]


def test_webgpu_is_dispatched_as_in_a_browser(run, need):
    need("webgpu")
    out = run(BROWSER, "-j1")
    assert list(out.statuses.values()) == ["PASS", "PASS"], out.text


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    ("named", "features", "corrected"),
    [
        (b"generic", "avx2 fma f16c bmi1 bmi2", "haswell"),
        (b"znver3", "avx512f avx512cd avx512bw avx512dq avx512vl", "skylake-avx512"),
        (b"znver3", "avx2 fma f16c bmi1 bmi2", None),
        (b"generic", "sse2", None),
    ],
)
def test_pocls_record_is_corrected_only_where_it_is_wrong(named, features, corrected):
    record = (ctypes.c_char_p * 256)(b"generic", None, b"x86_64-pc-linux-gnu", named)
    assert pocl.correct_record(ctypes.addressof(record), set(features.split())) == corrected
    assert (record[0], record[3]) == (b"generic", corrected.encode() if corrected else named)


def test_pocls_correction_is_named_and_can_be_turned_off(need):
    need("opencl")
    code = "from goldtest.executors.gpu import opencl_driver; print(opencl_driver.device_name())"
    on, off = (
        subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, pocl.SWITCH: value}
        )
        for value in "10"
    )
    if on == off:
        pytest.skip("this driver knows the processor")
    assert pocl.SWITCH.encode() in on and pocl.SWITCH.encode() not in off


def test_wide_vectors_reach_the_drivers_built_ins(run, need):
    """How they are passed depends on the processor that the driver compiles for."""
    need("opencl")
    out = run("""
        # EXEC: opencl
        # REF: B=np.exp(A)
        @T.prim_func(s_tir=True)
        def before(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
            for t in T.thread_binding(2, "threadIdx.x"):
                for i in T.vectorized(16):
                    B[t * 16 + i] = T.exp(A[t * 16 + i])
    """)
    assert out.statuses == {"t[opencl]": "PASS"}, out.text


@pytest.mark.parametrize(
    ("broken", "status", "phrase"),
    [
        ("__kernel", "UNSUPPORTED", "cannot build an empty kernel"),
        ("main_kernel", "FAIL", "BUILD_PROGRAM_FAILURE"),
    ],
)
def test_a_driver_that_builds_nothing_is_not_the_kernels_fault(run, need, broken, status, phrase):
    need("opencl")
    code = "from goldtest.executors.gpu import opencl_driver; print(opencl_driver.device_name())"
    if b"Portable Computing Language" not in subprocess.check_output([sys.executable, "-c", code]):
        pytest.skip("the flag is PoCL's")
    text, env = (
        f"# EXEC: opencl\n# REF: B=A\n{REVERSE}",
        {"POCL_EXTRA_BUILD_FLAGS": f"-D{broken}=1"},
    )
    out = run(text, env=env)
    assert out.statuses == {"t[opencl]": status} and phrase in out.text, out.text
    assert run(text, "--require", "opencl", env=env).code == 1


def test_oclgrind(run, need):
    need("oclgrind")
    out = run(f"# EXEC: opencl, sanitize=True\n{REVERSE}{SANITIZED}", "-j1")
    assert list(out.statuses.values()) == ["PASS", "FAIL", "FAIL"], out.text
    assert "data race" in out["race[opencl]"].message
    assert "Invalid read of size 4" in out["read_out_of_bounds[opencl]"].message


def test_without_the_tools(run):
    absent = {f"site/{name}.py": "raise ImportError" for name in ("pyopencl", "wgpu")}
    source = f"# EXEC: opencl, webgpu\n# EXEC: opencl, sanitize=True\n# REF: B=A\n{REVERSE}"
    path = f"{run.folder / 'site'}:{':'.join(filter(None, sys.path))}"
    out = run(source, files=absent, env={"PYTHONPATH": path, "PATH": ""})
    assert out.code == 0 and set(out.statuses.values()) == {"UNSUPPORTED"}
    for advice in ("pip install 'pyopencl", "pip install 'wgpu", "apt install oclgrind"):
        assert advice in out.text


def test_emulation_leaves_tvm_as_it_was(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import importlib, tvm, tvm_ffi
from tvm.script import tirx as T
from goldtest.tvmapi.runtime import emulation
{REVERSE}
def state():
    driver = importlib.import_module("tvm.tirx.build")
    names = sorted(tvm_ffi.registry.list_global_func_names())
    source = tvm.compile(before, "opencl").mod.imports[0].inspect_source()
    return driver.split_host_device_mods, names, source

state()
first = state()
module = tvm.IRModule({{"main": before}})
built = emulation.compile_module(module, tvm.target.Target("opencl"), "main", "bytecode")
assert [source.text for source in built.sources] == [first[2]]
with emulation.running(built, "opencl", print):
    assert emulation.device(0).exist
assert state() == first and not tvm.device("opencl").exist
""")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
