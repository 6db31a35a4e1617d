"""Tensors with gaps, where strides and offsets are symbolic."""

import numpy as np
import pytest

from goldtest.semantics.interpreter import interpret
from goldtest.semantics.interpreter.spreading import can_be_spread
from goldtest.semantics.outcome import InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model

HEAD = """
s, t, u, o = T.int32(), T.int32(), T.int32(), T.int32()
A = T.match_buffer(a, (2, 3), "int32", strides=(s, t), elem_offset=o, offset_factor=4)
B = T.match_buffer(b, (2, 3), "int32", strides=(u, 1))
flat = T.decl_buffer((99,), "int32", data=B.data)
"""
A = np.arange(6, dtype="i").reshape(2, 3)


@pytest.fixture
def spread(kernel):
    def spread(body, prepare=lambda mod: mod):
        mod = kernel("a: T.handle, b: T.handle", HEAD + body)
        function = to_model(mod).functions["main"]
        assert can_be_spread(function)
        settings = InterpreterSettings(spread_like=function)
        return interpret(to_model(prepare(mod)), "main", [A, -A], settings)

    return spread


def test_no_two_variables_are_equal_and_none_is_compact(spread):
    outcome = spread("B[0, 0] = s\nB[0, 1] = t\nB[0, 2] = u\nB[1, 0] = o")
    s, t, u, o = outcome.arguments[1].ravel()[:4].tolist()
    assert len({s, t, u, o}) == 4
    assert t > 1 and s > 2 * t + 1 and u > 3 and o > 0 and o % 4 == 0


def test_a_copy_is_the_same_as_written_and_as_lowered(spread, lower):
    copy = "for i, j in T.grid(2, 3):\n    B[i, j] = A[i, j]"
    for outcome in (spread(copy), spread(copy, lambda mod: lower(mod, "llvm"))):
        assert outcome.arguments[1].tolist() == A.tolist()


def test_a_store_into_a_gap_is_out_of_bounds(spread):
    assert "between the elements of" in spread("flat[3] = 0").message
