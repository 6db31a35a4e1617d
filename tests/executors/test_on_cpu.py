"""The headers and the launcher that run CUDA and Metal source, on source that is written here."""

import re
from pathlib import Path

import numpy as np
import pytest
import tvm

from goldtest.executors.gpu import cuda, metal
from goldtest.executors.gpu.on_cpu import running, toolchain
from goldtest.failure import Failed, Hazard, Unsupported
from goldtest.numeric.launch import DeviceError, Launch
from goldtest.tvmapi.runtime import nvidia
from goldtest.tvmapi.runtime.emulation import DeviceSource, Kernel

TEXT = (Path(__file__).parent / "Inputs/kernels.cu").read_text()
SM_80 = tvm.target.Target({"kind": "cuda", "arch": "sm_80"})
T = np.arange(64)


@pytest.fixture(scope="module")
def run_kernel(need):
    need("cuda_on_cpu")
    kernels = {name: Kernel((None,), ()) for name in re.findall(r"void (\w+)\(", TEXT)}
    source = DeviceSource(TEXT, SM_80, kernels)

    def run_kernel(name, sanitize=False, blocks=1):
        values = T.astype("int32")
        one = Launch(TEXT, name, [values.view("uint8")], [0], (blocks, 1, 1), (64, 1, 1), 0, 256)
        return values, running.Libraries([source], cuda.library_of, sanitize).run(one, "feature")

    return run_kernel


def test_nvidias_compiler_accepts_these_kernels(run_kernel):
    assert ".entry shuffle_down" in nvidia.ptx(TEXT, SM_80)


def test_tvms_source_needs_no_more_than_the_small_headers(run_kernel, monkeypatch):
    """Else NVRTC would silently run twice, the second time slowly."""
    if "NVRTC" not in nvidia.describe():
        pytest.skip("nvcc has no such headers")
    source = tvm.get_global_func("tirx.intrinsics.cuda.header_generator")(["fp16", "bf16"])
    monkeypatch.setattr(nvidia, "require_architecture", lambda *_, **__: pytest.fail("ran twice"))
    nvidia.check(f"{source}\n__global__ void k(float* A) {{ *A = INFINITY; }}", SM_80)


FACTORS = np.arange(24 * 8).reshape(24, 8) % 13
PRODUCT = FACTORS[:16] @ FACTORS[16:]
RESULTS = {
    "shuffle_down": np.where(T % 8 < 5, T + 3, T),
    "shuffle_up": np.where(T % 8 >= 3, T - 3, T),
    "shuffle_xor": T ^ 5,
    "shuffle_index": T // 16 * 16 + 2,
    "two_masks": T // 32 * 32 + 2 - T % 2,
    "active_in_a_loop": np.where(T % 32 < 5, 74, 64),
    "votes": np.where(T < 32, 72, 48),
    "atomics": [128, 63, 99, *T[3:]],
    "in_lockstep": T ^ 31,
    "dynamic": T[::-1],
    "same_value": [7] * 64,
    "halves": (T + 2048).astype("float16"),
    "ptx_not_reached": T,
    "returns_early": np.where(T < 40, 40, T),
    "fast_power": T < 2,
    "ptx_through_shared": np.where(T < 60, 63 - T, -1),
    "ptx_rounds": T + 101,
    "ptx_packs": 9 + 100 * (T % 8) ** 2,
    "ptx_shuffles": np.where(T % 8 < 5, T + 3, T),
    "ptx_product": [*(PRODUCT[:8, ::2] + 1).flat, *(PRODUCT[8:, 1::2] + 4).flat],
}


@pytest.mark.parametrize("sanitize", [False, True])
@pytest.mark.parametrize("name", RESULTS)
def test_results(run_kernel, name, sanitize):
    values, faults = run_kernel(name, sanitize)
    assert (values.tolist(), faults) == (list(RESULTS[name]), [])


def test_the_order_of_atomics_may_show(run_kernel):
    values, faults = run_kernel("takes_a_ticket")
    assert (values[0], len(set(values[1:])), faults) == (64, 63, [])


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("clears_beside_an_atomic", "an atomic at byte 0 of the shared array S"),
        ("reads_beside_an_atomic", "an atomic"),
        ("fence_for_a_barrier", "of the shared array S"),
        ("ptx_loses_updates", "at byte 0 of"),
        ("each_warp_has_its_own_barrier", "of the shared array S"),
        ("clears_after_its_flag", "another block"),
        ("flag_with_no_fence", "another block"),
        ("fence_of_the_block_alone", "another block"),
    ],
)
def test_races_beside_atomics_fences_and_ptx_are_found_by_default(run_kernel, name, phrase):
    (fault,) = run_kernel(name, blocks=2)[1]
    assert fault.hazard is Hazard.RACE and phrase in fault.message
    assert "of the generated source" in fault.blocks[0].text


@pytest.mark.parametrize(
    ("name", "first"),
    [("last_block_adds", 20), ("fence_before_the_barrier", 20), ("volatile_flag", 0)],
)
def test_a_fence_and_a_flag_order_threads(run_kernel, name, first):
    values, faults = run_kernel(name, blocks=2)
    assert (values[:3].tolist(), faults) == ([first, 10, 10], [])


METAL_ATOMICS = """// Function: k
using namespace metal;
kernel void k(device int* A [[ buffer(0) ]], uint t [[thread_position_in_threadgroup]]) {
  threadgroup atomic_int S[1];
  if (t == 0) atomic_store_explicit(S, 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  atomic_fetch_max_explicit(S, t, memory_order_relaxed);
  atomic_fetch_add_explicit((device atomic_int*)A, 2, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  if (t == 0) A[1] = atomic_load_explicit(S, memory_order_relaxed);
}
"""


@pytest.mark.parametrize("sanitize", [False, True])
def test_metals_atomics(need, sanitize):
    need("metal_on_cpu")
    values = np.zeros(2, "int32")
    one = Launch(METAL_ATOMICS, "k", [values.view("uint8")], [0], (1, 1, 1), (64, 1, 1))
    source = DeviceSource(METAL_ATOMICS, None, {})
    faults = running.Libraries([source], metal.library_of, sanitize).run(one, "feature")
    assert (values.tolist(), faults) == ([128, 63], [])


def test_a_warp_reads_before_it_writes_but_the_sanitizer_objects(run_kernel):
    values, faults = run_kernel("scan_step")
    assert (values.tolist(), faults) == (np.where(T % 32, 2 * T - 1, T).tolist(), [])
    assert {fault.hazard for fault in run_kernel("scan_step", sanitize=True)[1]} == {Hazard.RACE}


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("past_global", "write past the end of argument 0 of past_global, at byte 256 of 256"),
        ("past_shared", "write past the end of the shared array S, at byte 252 of 252"),
        ("past_dynamic", "write before the start of dynamic shared memory"),
        ("past_local", "write past the end of the local array L, at byte 8 of 8"),
        ("lost_update", "data race: a write at byte 0 of argument 0"),
        ("race_beside_an_atomic", "of the shared array S, in thread"),
        ("lockstep_across_warps", "depends on the order in which the threads run"),
    ],
)
def test_faults(run_kernel, name, phrase):
    (fault,) = run_kernel(name)[1]
    assert phrase in fault.message


@pytest.mark.parametrize(
    ("name", "phrase", "line"),
    [
        ("reads_past", "out-of-bounds read past the end of argument 0", "A[threadIdx.x + 1]"),
        ("unseen_race", "a read at byte 124 of the shared array S", "S[63 - threadIdx.x]"),
    ],
)
def test_what_only_the_sanitizer_finds(run_kernel, name, phrase, line):
    assert run_kernel(name)[1] == []
    (fault,) = run_kernel(name, sanitize=True)[1]
    assert phrase in fault.message and line in fault.blocks[0].text


@pytest.mark.parametrize(
    ("name", "kind", "phrase"),
    [
        ("two_barriers", Failed, r"only 32 of the 64 threads .* \(32, 0, 0\) waits at line"),
        ("mask_never_met", Failed, "some lanes of the mask 0xffffffff never reach"),
        ("divides", Failed, "divided by zero"),
        ("not_in_mask", DeviceError, "lane 1 calls a warp function, but is not in its mask"),
        ("far_away", DeviceError, "illegal memory access .* at byte 400000000 of 256"),
        ("misaligned", DeviceError, r"misaligned address: .*int4.* at byte 4 .*\n.*make_int4"),
        ("half_a_warp", DeviceError, "needs all 32 lanes"),
        ("ptx", Unsupported, "lacks inline PTX: cp.async.wait_group .*line"),
        ("ptx_misaligned", DeviceError, "misaligned address"),
        ("named_barrier_never_met", Failed, "fewer than the 128 threads that barrier 1"),
    ],
)
def test_kernels_that_cannot_end(run_kernel, name, kind, phrase):
    with pytest.raises(kind, match=phrase):
        run_kernel(name)


@pytest.mark.parametrize(
    ("body", "kind", "phrase"),
    [
        ("A[0] = 1 +;", nvidia.Rejected, "expected an expression\nline 2 .*: A"),
        ('asm("no.such.op;");', nvidia.Rejected, "ptxas.*such"),
        ("\n#include <nvshmem_absent.h>\n", Unsupported, "nvshmem_absent.h is not installed"),
        ("A[0] = __brev(A[0]);", Unsupported, "lacks .*__brev"),
        ("A[0] = tex1Dfetch<int>(0, 0);", Unsupported, "lacks .*tex1Dfetch"),
    ],
)
def test_invalid_cuda_is_told_from_what_the_headers_lack(need, body, kind, phrase):
    need("cuda_on_cpu")
    text = f'extern "C" __global__ void k(int* A) {{\n  {body}\n}}\n'
    with pytest.raises(kind, match=phrase):
        nvidia.check(text, SM_80)
        cuda.library_of(DeviceSource(text, SM_80, {}), toolchain.Variant.PLAIN)


@pytest.mark.parametrize(
    ("body", "kind", "phrase"),
    [
        ("A[0] = 1 +;", metal.InvalidMetal, "expected .*\nline 4 .*: A"),
        ("A[0] = expf(A[0]);", metal.InvalidMetal, "expf"),
        ("A[0] = double(A[0]);", metal.InvalidMetal, "double"),
        ("atomic_add(A, 1);", metal.InvalidMetal, "atomic_add"),
        ("A[0] = simd_shufle(A[0], 1);", metal.InvalidMetal, "simd_shufle"),
        ("A[0] = tensor_1[0];", metal.InvalidMetal, "tensor_1"),
        ("A[0] = A;", metal.InvalidMetal, "line 4"),
        ("A[0] = *(float*)(A + 1);", metal.InvalidMetal, "float has no address space\nline 4"),
        ("const float* p = A;", metal.InvalidMetal, "no address space"),
        ("if (false) simd_shuffle_up(long(1), 1);", metal.InvalidMetal, "64-bit.*\nline 4"),
        ("simd_shuffle(ulong2(1), 1);", metal.InvalidMetal, "64-bit"),
        ("int i = 1; A[0] = simd_sum(A[(i * 2)]);", Unsupported, "lacks Metal's simd_sum"),
        ("A[0] = fast::exp(A[0]);", Unsupported, "lacks Metal's fast"),
        ("float4x4 m;", Unsupported, "lacks Metal's float4x4"),
        ("A[0] = float4(1).xy.x;", Unsupported, "only Apple's compiler can tell"),
        ("A[0] = max(A[0], 1);", Unsupported, "only Apple's compiler can tell"),
        ("threadgroup float a, b;", Unsupported, "this form of declaration"),
    ],
)
def test_invalid_metal_is_told_from_what_the_headers_lack(need, body, kind, phrase):
    need("metal_on_cpu")
    head = (
        "// Function: k\nusing namespace metal;\nkernel void k(device float* A [[ buffer(0) ]]) {"
    )
    with pytest.raises(kind, match=phrase):
        metal.library_of(DeviceSource(f"{head}\n  {body}\n}}\n", None, {}), toolchain.Variant.PLAIN)
