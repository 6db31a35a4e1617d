"""What a caller can see besides the results: prints, errors, and what later calls get."""

import numpy as np
import pytest
from tvm import relax

from goldtest.semantics.faults import Role, role_of
from goldtest.semantics.outcome import FaultKind

X = np.arange(32, dtype="f")


@pytest.fixture
def module(kernel):
    def module(*lines):
        body = "".join(f"\n        {line}" for line in lines)
        return kernel(f"""
from tvm.script import ir as I, relax as R
@I.ir_module
class main:
    @T.prim_func(s_tir=True, private=True)
    def double(A: T.Buffer((2,), "float32")):
        for i in range(2):
            A[i] = A[i] * 2
    @R.function(pure=False)
    def main(x: R.Tensor(ndim=1, dtype="float32")):{body}
""")

    return module


def test_what_is_printed_is_recorded_in_order(module, run):
    mod = module('R.print(x, format="x is {}")', 'R.print(format="done")', "return x")
    for stage in (mod, relax.transform.VMShapeLower()(mod)):
        (first, x), second = run(stage, X).printed
        assert (first, x.tolist(), second) == ("x is {}", X.tolist(), ("done",))


@pytest.mark.parametrize(
    "line, check",
    [
        ("R.assert_op(R.const(False))", "R.assert_op"),
        ('y = R.match_cast(x, R.Tensor((3,), "float32"))', "match_cast"),
    ],
)
def test_a_failed_check_says_what_it_is(module, run, line, check):
    fault = run(module(line, "return x"), X)
    assert (role_of(fault), fault.check) == (Role.RAISED, check)


def test_a_constant_is_read_only(module, run):
    call = 'R.call_tir_inplace(main.double, (R.const([1.0, 2.0]),), [0], R.Tensor((2,), "float32"))'
    assert run(module(f"return {call}"), X).kind is FaultKind.CONSTANT_WRITTEN


@pytest.mark.parametrize("offset", [8, 64])
def test_a_kernel_refuses_a_byte_offset(module, run, offset):
    view = f"v = R.memory.view(x, R.shape([2]), relative_byte_offset={offset})"
    moved = "v = R.memory.ensure_zero_offset(v)"
    in_place = 'R.call_tir_inplace(main.double, (v,), [0], R.Tensor((2,), "float32"))'
    for call in ("R.add(v, v)", in_place):
        assert role_of(run(module(view, f"return {call}"), X)) is Role.RAISED
        outcome = run(module(view, moved, f"return {call}"), X)
        assert outcome.returned[0] == offset // 2
    # Only an aligned view keeps its memory.
    assert outcome.arguments[0][offset // 4] == (32 if offset == 64 else 2)
