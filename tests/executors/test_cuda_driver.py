"""TVM's own CUDA runtime and NVIDIA's compilers, over a stand-in for the driver."""

import importlib.util
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

from goldtest.tvmapi.runtime import nvidia

KERNEL = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "threadIdx.x"):
        A[i] = A[i] * T.float32(2) + T.float32(1)
"""

RIGHT = f"# EXEC: cuda\n# REF: A=2 * A + 1\n{KERNEL}"

WILD = """
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def wild(A: T.Buffer((4,), "float32")):
        for i in T.thread_binding(4, "threadIdx.x"):
            A[i * 100000000] = T.float32(1)
"""

ON_SM_90 = f"""
# REF: A=2 * A + 1
{KERNEL}
# CASE: own_arch
# REQUIRES: cuda
# EXEC: cuda

# CASE: older_arch
# EXEC: cuda(arch="sm_80")

# CASE: newer_arch
# EXEC: cuda(arch="sm_100")

# CASE: reference_takes_the_lock
# EXEC: cuda
# REF: A=run_with_gpu_lock(lambda: 2 * A + 1)
from tvm.testing import run_with_gpu_lock

# The driver computes 2 * A + 1, which is off from tanh by 0.03% at the first and 0.1% at the second.
# CASE: approximate
# PARAM: x in [-0.8438, -0.8434]
# EXEC: cuda
# INPUT: A=x
# REF: A=np.tanh(A)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "threadIdx.x"):
        A[i] = T.tanh(A[i])

# CASE: illegal_address
# EXEC: cuda, via=[jit, export]
# RAISES-EXEC: illegal memory access
{WILD}
# CASE: illegal_address_unexpected
# EXEC: cuda, sanitize=False
# REF: A=A
{WILD}
# CASE: after_that
# EXEC: cuda

# CASE: later_inputs
# EXEC: cuda
# INPUT: A=0
# INPUT: A=1
# RAISES-EXEC: illegal memory access
{WILD}
"""

FORKED = """
# EXEC: cuda
# REF: A=2 * A + 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    T.func_attr({"target": T.target("cuda", host="llvm")})
    for i in T.thread_binding(4, "threadIdx.x"):
        A[i] = A[i] * T.float32(2) + T.float32(1)

# CASE: sibling
print("code of its own, so that it runs in a child")

# CASE: second
# REQUIRES: cuda
print("and so does this")
"""

NO_DEVICE = f"""
{KERNEL}
# CASE: source
# EMIT: cuda, prefix=CUDA
# CUDA: __global__

# CASE: ptx
# EMIT: cuda, form=ptx, prefix=PTX
# PTX: .target sm_

# CASE: run
# EXEC: cuda
# REF: A=2 * A + 1
"""


@pytest.fixture(scope="module")
def driver(tmp_path_factory, need):
    """Gives the environment of a machine with the stand-in driver and a device of an architecture."""
    need("cuda_on_cpu")
    runtime = Path(importlib.util.find_spec("tvm").origin).parent / "lib/libtvm_runtime_cuda.so"
    if not runtime.exists() or b"libcudart.so.13" not in runtime.read_bytes():
        pytest.skip("this TVM has no runtime for CUDA 13")
    folder = tmp_path_factory.mktemp("driver")
    source = (Path(__file__).parent / "Inputs/driver.c").read_text()
    # The loader wants every function that TVM names, also those that it will not call.
    wanted = subprocess.check_output(["nm", "-Du", runtime], text=True)
    for name in re.findall(r" U (cu\w+)", wanted):
        if f" {name}(" not in source:
            source += f"int {name}() {{ abort(); }}\n"
    (folder / "driver.c").write_text(source)
    (folder / "versions").write_text("libcudart.so.13 { global: *; };")
    link = ["gcc", "-w", "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,--version-script=versions"]
    subprocess.check_call([*link, "driver.c", "-o", "libcudart.so.13"], cwd=folder)
    (folder / "libcuda.so.1").symlink_to("libcudart.so.13")

    def machine(sm, **more):
        (folder / "log").write_text("")
        env = {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": str(folder / "libcudart.so.13")}
        env |= {"DRIVER_SM": str(sm), "DRIVER_LOG": str(folder / "log")}
        # These save a second or more of each build. One test goes without.
        env["TVM_CUDA_NVRTC_EXTRA_OPTS"] = f"-I{Path(nvidia.__file__).with_name('nvrtc_headers')}"
        return {**env, "TVM_TEST_LOCK_DIR": str(folder), **more}

    return machine


def loaded(env):
    return Path(env["DRIVER_LOG"]).read_text().splitlines()


@pytest.fixture(scope="module")
def on_sm_90(driver, run_module):
    env = driver(90)
    return run_module(ON_SM_90, "-j1", "-v", "--timeout", "60", env=env), loaded(env)


@pytest.mark.parametrize(
    ("test", "status", "phrase"),
    [
        ("own_arch[cuda]", "PASS", "Stand-in GPU, through TVM's runtime"),
        ("older_arch[cuda]", "PASS", "Stand-in GPU"),
        ("newer_arch[cuda]", "UNSUPPORTED", "the code is for sm_100, and the device is sm_90"),
        ("reference_takes_the_lock[cuda]", "PASS", "Stand-in GPU"),
        ("illegal_address[cuda-jit]", "PASS", ""),
        ("illegal_address[cuda-export]", "PASS", ""),
        ("illegal_address_unexpected[cuda]", "FAIL", "an illegal memory access"),
        ("after_that[cuda]", "PASS", "Stand-in GPU"),
        ("later_inputs[cuda]", "UNSUPPORTED", "the later inputs did not run"),
    ],
)
def test_with_a_device(on_sm_90, test, status, phrase):
    row = on_sm_90[0][test]
    assert row.status == status and phrase in str(vars(row)), row.message


def test_a_device_may_lose_what_its_fast_functions_do_and_no_more(on_sm_90):
    rows = [test for test in on_sm_90[0].tests if test["case"] == "approximate"]
    assert [row["status"] for row in rows] == ["PASS", "FAIL"], on_sm_90[0].text


def test_the_targets_arch_reaches_the_compiler(on_sm_90):
    assert set(on_sm_90[1]) == {"cubin sm_90", "ptx sm_80"}


def test_nvcc_is_used_without_nvrtc(driver, run, need):
    need("nvcc")
    env = driver(86, PYTHONPATH=str(run.folder / "site"))
    source = RIGHT.replace("cuda", 'cuda(arch="sm_80")')
    out = run(source, files={"site/cuda/__init__.py": "raise ImportError"}, env=env)
    assert out.statuses == {"t[cuda]": "PASS"} and loaded(env) == ["cubin sm_80"], out.text


def test_a_header_does_not_open_the_device_before_the_fork(driver, run):
    out = run(FORKED, "-j1", env=driver(80, TVM_CUDA_NVRTC_EXTRA_OPTS=""))
    assert list(out.statuses.values()) == ["PASS", "PASS"], out.text
    assert all("Stand-in GPU" in str(test) for test in out.tests)


def test_a_driver_with_no_device(driver, run):
    out = run(NO_DEVICE, "-j1", "-v", env=driver(0))
    assert list(out.statuses.values()) == ["PASS"] * 3, out.text
    assert "a stand-in for CUDA on the CPU" in out.text


def test_doctor_misses_the_compiler(driver, run):
    absent = {
        f"site/{name}/__init__.py": "raise ImportError" for name in ("cuda", "pyopencl", "wgpu")
    }
    run.write(absent)
    out = run.command("doctor", env=driver(80, PYTHONPATH=str(run.folder / "site"), PATH=""))
    assert out.code == 1 and re.search(r"cuda +broken: .*neither NVRTC nor nvcc", out.text), (
        out.text
    )


def test_waiting_for_the_lock_is_not_the_tests_time(driver, run, monkeypatch):
    from goldtest.tvmapi.runtime import gpu_lock

    env = driver(80)
    monkeypatch.setenv("TVM_TEST_LOCK_DIR", env["TVM_TEST_LOCK_DIR"])
    # The reference runs just before the kernel, and shows that the wait is about to begin.
    source = f"# EXEC: cuda\n# REF: A=(open('waiting', 'w'), 2 * A + 1)[1]\n{KERNEL}"
    outcomes = []
    waiter = threading.Thread(
        target=lambda: outcomes.append(run(source, "--timeout", "8", env=env))
    )
    with gpu_lock.held(print):
        waiter.start()
        while waiter.is_alive() and not (run.folder / "waiting").exists():
            time.sleep(0.1)
        time.sleep(9)
        assert not loaded(env)
    waiter.join()
    assert outcomes[0].statuses == {"t[cuda]": "PASS"}, outcomes[0].text


def test_a_wait_that_never_ends_names_the_lock():
    from goldtest.engine.monitor import PLAIN
    from goldtest.process.endings import Limits
    from goldtest.process.isolate import isolated

    def wait():
        PLAIN.waiting("waiting for the GPU lock")
        time.sleep(60)

    message = isolated(wait, Limits(seconds=0.3)).failure.message
    assert message == "the process timed out after 3 s while waiting for the GPU lock"
