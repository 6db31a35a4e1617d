"""The static check, at sizes that the interpreter could not run."""

import numpy as np
import pytest

from goldtest.semantics.affine.sanitizer import Safe, Unchecked, check_safety
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.outcome import Faulted, InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

SQUARES = 'A: T.Buffer((2048, 2048), "float32"), B: T.Buffer((2048, 2048), "float32")'
PRODUCT = """
for i, j in T.grid(2048, 2048):
    B[i, j] = T.float32(0)
    for k in range(2048):
        B[i, j] = B[i, j] + A[i, k] * A[k, j]
"""
SHARED = """
b = T.launch_thread("blockIdx.x", 2048)
S = T.alloc_buffer((64,), "float32", scope="shared")
t = T.launch_thread("threadIdx.x", 64)
for k in range(32):
    S[t] = A[b, k * 64 + t]
    T.tvm_storage_sync("shared")
    B[b, k * 64 + t] = S[63 - t]
"""
SYNC = '    T.tvm_storage_sync("shared")'
ROW = 'S = T.alloc_buffer(({},), "float32")\nfor i in range({}):\n    S[i] = B[0, i]\nfor i in range(2048):\n    B[1, i] = S[i]'
CASES = {
    "product": (PRODUCT, None),
    "scratch is too small": (PRODUCT + ROW.format(2047, 2048), "the store to S[2047] is outside"),
    "scratch is not filled": (PRODUCT + ROW.format(2048, 2047), "S[2047] is loaded before"),
    "sum in parallel": (PRODUCT.replace("k in range", "k in T.parallel"), "race"),
    "both barriers": (SHARED + SYNC, None),
    "one barrier": (SHARED, "has no barrier between"),
    "barrier in some threads": (f"{SHARED}{SYNC}\n    if t < b + 1:\n    {SYNC}", "divergent barrier"),
    "blocks overlap": (SHARED.replace("B[b,", "B[b // 2,") + SYNC, "another block"),
    "index overflows": ("for i in range(2048):\n    B[0, i] = A[0, i * 2097152 % 7]", "overflow"),
    "select drops a stray load": ("for i in range(2048):\n    B[0, i] = T.Select(i > 0, A[0, i - 1], A[0, 0])", None),
}  # fmt: skip


def checked(module, values):
    signature = signatures.read(module, "main")
    settings = InterpreterSettings(barriers=BarrierHistory(never="none are added"))
    return check_safety(to_model(module), "main", signature, {}, values, settings)


@pytest.fixture(scope="module")
def squares():
    return dict.fromkeys("AB", np.random.default_rng(0).random((2048, 2048), np.float32))


@pytest.mark.parametrize("name", CASES)
def test_faults_are_found_with_their_place(kernel, squares, name):
    body, words = CASES[name]
    found = checked(kernel(SQUARES, body), squares)
    if words is None:
        assert found == Safe()
    else:
        assert isinstance(found, Faulted) and words in found.message, found
        assert found.site.function == "main"


def test_a_loaded_index_is_safe_only_if_it_is_clamped(kernel):
    signature = (
        'I: T.Buffer((8,), "int32"), A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")'
    )
    values = {"I": np.zeros(8, np.int32), **dict.fromkeys("AB", np.zeros(8, np.float32))}
    body = "for i in range(8):\n    B[i] = A[{}]"
    found = checked(kernel(signature, body.format("I[i]")), values)
    assert found == Unchecked("an index that depends on the data")
    assert checked(kernel(signature, body.format("T.max(T.min(I[i], 7), 0)")), values) == Safe()
