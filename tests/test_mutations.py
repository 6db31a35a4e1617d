import importlib
from pathlib import Path

import pytest
import tvm_ffi
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    mutants = importlib.import_module("mutations").mutants


@I.ir_module
class Both:
    @T.prim_func(private=True, s_tir=True)
    def shift(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
        for i in range(8):
            B[i] = T.if_then_else(i < 7, A[i + 1], T.float32(0))

    @R.function
    def main(x: R.Tensor((8,), "float32")):
        y = R.call_tir(Both.shift, (x,), R.Tensor((8,), "float32"))
        z = R.add(y, R.const(2.0, "float32"))
        return z


@pytest.mark.parametrize(
    ("kind", "function", "text"),
    [
        ("operator", "shift", "A[i - 1]"),
        ("constant", "shift", "i < 6"),
        ("bound", "shift", "range(7)"),
        ("comparison", "shift", "i <= 7"),
        ("cast", "shift", 'T.Cast("float16"'),
        ("dropped statement", "shift", "T.evaluate(0)"),
        ("operator", "main", "R.subtract(y"),
        ("constant", "main", "R.const(0.0"),
        ("dropped statement", "main", '"float32") = y\n'),
    ],
)
def test_each_kind_of_fault_is_planted(kind, function, text):
    assert text not in Both.script()
    own = [m for m in mutants(Both) if (m.kind, m.function) == (kind, function)]
    assert any(text in mutant.module.script() for mutant in own)


def test_a_mutant_differs_in_one_function_and_leaves_the_original_alone():
    original = Both.script()
    for mutant in mutants(Both):
        changed = [
            f for f in ("shift", "main") if not tvm_ffi.structural_equal(mutant.module[f], Both[f])
        ]
        assert changed == [mutant.function]
    assert Both.script() == original


def test_the_seed_fixes_the_order():
    def order(seed):
        return [mutant.description for mutant in mutants(Both, seed)]

    assert order(1) == order(1) != order(2)
    assert sorted(order(1)) == sorted(order(2))
