"""EXEC's `driver=`, parameters with dotted names, and the limit on a tensor's size."""

import numpy as np
import pytest

from goldtest.failure import Span
from goldtest.numeric import generators, inputs
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.signature import Extent, Signature, TensorType

CACHE = """
import tvm_ffi

@I.ir_module
class Before:
    @R.function(pure=False)
    def create():
        init = R.zeros((8, 4), "float32")
        return R.call_packed(
            "vm.builtin.attention_kv_cache_create", init, R.shape([8, 4]), 0, ty_args=R.Object
        )

    @R.function(pure=False)
    def step(cache: R.Object, x: R.Tensor(("n", 4), "float32"), total: R.Shape(["m"])):
        m = T.int64()
        key = R.nn.relu(x)
        same = R.call_packed("vm.builtin.attention_kv_cache_append", cache, key, ty_args=R.Object)
        keys = R.call_packed(
            "vm.builtin.attention_kv_cache_view",
            same,
            R.shape([m, 4]),
            ty_args=R.Tensor((m, 4), "float32"),
        )
        return R.sum(keys, axis=0)

def leaky(mod):
    wrong = mod.clone()
    change = lambda m: tirx.Max(m.a, tirx.const(0.01, "float32"))
    wrong["relu"] = mod["relu"].with_body(tvm_ffi.structural_map(mod["relu"].body, (tirx.Max, change)))
    return wrong

X = np.linspace(-1, 1, 20, dtype="float32").reshape(5, 4)

def decode(functions):
    cache = functions["create"]()
    first = functions.step(cache, X[:3], (3,))
    return first, functions.step(cache, X[3:4], (4,)), functions.step(cache, X[4:], (5,))

# CASE: right
# RUN: relax.LegalizeOps
# EXEC: llvm, driver=decode

# CASE: wrong
# RUN: relax.LegalizeOps | leaky | relax.Normalize
# EXEC: llvm, driver=decode

# CASE: state_is_kept
# EXEC: llvm, driver=decode
# REF: [np.maximum(X[:n], 0).sum(0) for n in (3, 4, 5)]

# CASE: wrong_ref
# EXEC: llvm, driver=decode
# REF: [np.maximum(X[:3], 0).sum(0)] * 3

# CASE: by_parameters
# RUN: relax.LegalizeOps
# EXEC: llvm, driver=lambda create, step: step(create(), X, (5,)).argmax()
"""

KERNEL = """
# RUN: tirx.UnrollLoop
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.unroll(4):
        A[i] = A[i] * T.float32(2)

def twice(main, start=lambda: np.ones(4, "float32")):
    a = start()
    main(a)
    main(a)
    return a

# CASE: in_place
# EXEC: llvm, driver=twice
# REF: 4

# CASE: no_call
# EXEC: llvm, driver=lambda functions: np.ones(4)

# CASE: no_result
# EXEC: llvm, driver=lambda main: main(np.ones(4, "float32"))

# CASE: constant
# EXEC: llvm, driver=lambda main: twice(main).size

# CASE: nan
# EXEC: llvm, driver=lambda main: twice(main, lambda: np.full(4, np.nan, "float32"))

# CASE: random
# EXEC: llvm, driver=lambda main: twice(main, lambda: np.random.rand(4).astype("float32"))

# CASE: typo
# EXEC: llvm, driver=lambda functions: functions.mian()

# CASE: opaque
# EXEC: llvm, driver=lambda main: (twice(main), object())

# CASE: input
# EXEC: llvm, driver=twice
# INPUT: A=1

# CASE: interpreted
# EXEC: interp, driver=twice

# CASE: raises
# EXEC: llvm, driver=lambda main: main(np.ones(5, "float32"))
# RAISES-EXEC: shape

# CASE: out_of_bounds
# RUN: longer
# EXEC: llvm, driver=twice
def longer(mod):
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "float32")):
        for i in range(5):
            A[i] = A[i] * T.float32(2)
    return main
"""

WEIGHTS = """
# EXEC: interp
from tvm.relax.frontend import nn

class Model(nn.Module):
    def __init__(self):
        self.layers = nn.ModuleList([nn.Linear(4, 4, bias=False) for _ in range(2)])
        self.fc = nn.Linear(4, 2, bias=False)

    def forward(self, x):
        return self.fc(self.layers[1](self.layers[0](x)))

def before():
    return Model().export_tvm({"forward": {"x": nn.spec.Tensor([1, 4], "float32")}})[0]

# CASE: read
# REF: x @ layers[0].weight.T @ layers[1].weight.T @ fc.weight.T

# CASE: swapped
# REF: x @ layers[1].weight.T @ layers[0].weight.T @ fc.weight.T

# CASE: given
# INPUT: layers.0.weight=np.eye(4), layers.1.weight=2 * layers[0].weight, fc.weight=1
# REF: np.full((1, 2), 2 * x.sum())

# CASE: group
# REF: forward(x, [*layers, fc])
def forward(x, layers):
    for layer in layers:
        x = x @ layer.weight.T
    return x

# CASE: typo
# REF: x @ fc.wieght.T

# CASE: expected_to_fail
# XFAIL: *, match="differs from REF"
# REF: x @ fc.weight.T

# CASE: too_large
# REF: x
@R.function
def before(x: R.Tensor((101,), "float32")):
    return x
"""


@pytest.fixture(scope="module")
def outcome(run_module):
    files = {"kernel.py": KERNEL, "weights.py": WEIGHTS, "goldtest.toml": "max_elements = 100"}
    run_module.write({"cache.py": CACHE, **files})
    return run_module.again(".", "-j1")


@pytest.mark.parametrize(
    ("file", "case", "status", "words"),
    [
        ("cache.py", "right", "PASS", ""),
        ("cache.py", "wrong", "FAIL", "leaky is the first step"),
        ("cache.py", "state_is_kept", "PASS", ""),
        ("cache.py", "wrong_ref", "FAIL", "'result[1]' differs from REF"),
        ("cache.py", "by_parameters", "PASS", ""),
        ("kernel.py", "in_place", "PASS", ""),
        ("kernel.py", "no_call", "ERROR", "calls no function"),
        ("kernel.py", "no_result", "ERROR", "returns no numbers"),
        ("kernel.py", "constant", "ERROR", "does not depend on what the module computes"),
        ("kernel.py", "nan", "ERROR", "all NaN"),
        ("kernel.py", "random", "ERROR", "other results each time"),
        ("kernel.py", "typo", "ERROR", "no public function 'mian'"),
        ("kernel.py", "opaque", "ERROR", "cannot be compared"),
        ("kernel.py", "input", "ERROR", "nothing uses INPUT"),
        ("kernel.py", "interpreted", "ERROR", "not on interp"),
        ("kernel.py", "raises", "PASS", ""),
        ("kernel.py", "out_of_bounds", "FAIL", "the load of A[4] is outside the shape"),
        ("weights.py", "read", "PASS", ""),
        ("weights.py", "swapped", "FAIL", "differs from REF"),
        ("weights.py", "given", "PASS", ""),
        ("weights.py", "group", "PASS", ""),
        ("weights.py", "typo", "ERROR", "did you mean 'weight'"),
        ("weights.py", "expected_to_fail", "XFAIL", ""),
        ("weights.py", "too_large", "ERROR", "100 elements (max_elements in goldtest.toml)"),
    ],
)
def test_verdict(outcome, file, case, status, words):
    (test,) = [test for test in outcome.tests if test["id"].startswith(f"{file}::{case}[")]
    assert test["status"] == status, test["message"]
    assert words in test["message"]


def test_a_huge_tensor_is_shared_read_only_and_not_drawn_again(monkeypatch):
    monkeypatch.setattr(inputs, "MOST_COPIED", 8)
    float32 = np.dtype("float32")
    shapes = {"weight": Extent.constant(9), "x": Extent.constant(8)}
    signature = Signature(True, {name: TensorType(float32, (n,)) for name, n in shapes.items()})
    source = InputSource(signature, Span("t.py", 1), seed=0)
    (usual,) = source.sets(None, 0, lambda sizes: True)
    read = usual.names(shapes)
    assert np.shares_memory(read["weight"], usual.values["weight"])
    assert not read["weight"].flags.writeable
    assert not np.shares_memory(read["x"], usual.values["x"])
    other = source.vary(usual, {"x": inputs.InputChoice("", generators.uniform(2, 3))})
    assert other.values["weight"] is usual.values["weight"]
    assert (other.values["x"] >= 2).all()
