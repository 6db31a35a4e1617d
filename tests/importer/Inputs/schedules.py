"""Tests of schedule primitives."""

import sys

import pytest
import tvm
from tvm.s_tir import Schedule, ScheduleError, TensorIntrin
from tvm.s_tir.schedule.testing import (
    assert_structural_equal_ignore_global_symbol,
    verify_trace_roundtrip,
)
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def fill(A: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.sblock("A"):
            v = T.axis.spatial(8, i)
            A[v] = 7


@T.prim_func(s_tir=True)
def tiled(A: T.Buffer((8,), "int32")):
    for outer, inner in T.grid(2, 4):
        with T.sblock("A"):
            v = T.axis.spatial(8, outer * 4 + inner)
            A[v] = 7


@T.prim_func(s_tir=True)
def four_sevens(a: T.handle):
    A = T.match_buffer(a, (4,), "int32", offset_factor=1)
    with T.sblock("root"):
        T.reads()
        T.writes(A[0:4])
        for i in range(4):
            with T.sblock("A"):
                v = T.axis.spatial(4, i)
                A[v] = 7


@T.prim_func(s_tir=True)
def four_sevens_call(a: T.handle):
    A = T.match_buffer(a, (4,), "int32", offset_factor=1)
    with T.sblock("root"):
        T.reads()
        T.writes(A[0:4])
        T.evaluate(T.call_extern("int32", "sevens", A.elem_offset))


TensorIntrin.register("importer_test.sevens", four_sevens, four_sevens_call)
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="no fork")


@pytest.mark.parametrize("factors", [[2, 4], [None, 4]])
def test_own_statements(factors):
    s = Schedule(fill)
    (loop,) = s.get_loops("A")
    outer, _ = s.split(loop, factors)
    assert s.get(outer).extent == 2
    assert_structural_equal_ignore_global_symbol(tiled, s.mod["main"])
    assert len(s.get_loops("A")) == 2
    verify_trace_roundtrip(s, mod=fill)


def test_exact_symbol():
    sch = Schedule(tiled)
    sch.fuse(*sch.get_loops("A"))
    sch.split(*sch.get_loops("A"), [2, 4])
    tvm.ir.assert_structural_equal(sch.mod["main"], tiled)


def begun():
    sch = Schedule(tiled)
    sch.fuse(*sch.get_loops("A"))
    return sch, sch.get_loops("A")[0]


def test_recorded_calls():
    sch, loop = begun()
    twin = sch.copy()
    twin.split(loop, factors=[1, 8])
    verify_trace_roundtrip(twin, tiled, text_format="json")


def test_applied_trace():
    first = Schedule(fill)
    first.split(*first.get_loops("A"), [2, 4])
    second = Schedule(fill)
    first.trace.apply_to_schedule(second, remove_postproc=False)
    assert_structural_equal_ignore_global_symbol(second.mod["main"], tiled)


class TestTiling:
    inner = 4

    def test_attribute(self):
        sch = Schedule(fill)
        sch.split(*sch.get_loops("A"), [None, self.inner])
        assert_structural_equal_ignore_global_symbol(sch.mod["main"], tiled)


def test_two_errors():
    sch = Schedule(fill)
    (loop,) = sch.get_loops("A")
    with pytest.raises(ScheduleError, match="output block"):
        sch.compute_inline("A")
    outer, _ = sch.split(loop, [2, 4])
    with pytest.raises(ScheduleError):
        sch.split(outer, [None, None])


def test_goes_on_after_an_error():
    sch = Schedule(fill)
    with pytest.raises(ScheduleError, match="output block"):
        sch.compute_inline("A")
    sch.split(*sch.get_loops("A"), [2, 4])
    assert_structural_equal_ignore_global_symbol(sch.mod["main"], tiled)


def test_intrinsic():
    sch = Schedule(tiled)
    sch.tensorize(sch.get_loops("A")[1], "importer_test.sevens")
    verify_trace_roundtrip(sch, tiled)


def test_seeded():
    sch = Schedule(fill, seed=5)
    (loop,) = sch.get_loops("A")
    sch.split(loop, sch.sample_perfect_tile(loop, n=2))
    verify_trace_roundtrip(sch, fill)


def test_only_asserts():
    sch = Schedule(fill)
    sch.parallel(*sch.get_loops("A"))
    text = sch.mod.script()
    assert "T.parallel(8)" in text


def test_only_builds():
    sch = Schedule(fill)
    sch.unroll(*sch.get_loops("A"))
    lowered = tvm.s_tir.transform.ConvertBlocksToOpaque()(sch.mod)
    assert "T.axis" not in lowered.script()


def test_pass_keeps_schedule():
    sch = Schedule(fill)
    sch.split(*sch.get_loops("A"), [2, 4])
    tvm.ir.assert_structural_equal(tvm.s_tir.transform.LowerInitBlock()(sch.mod), sch.mod)


def test_schedule_of_a_rule():
    from tvm.s_tir.dlight.gpu import Fallback

    assert Fallback().apply(fill, tvm.target.Target("nvidia/nvidia-a100"), False)


def test_schedule_against_itself():
    sch = Schedule(fill)
    sch.split(*sch.get_loops("A"), [2, 4])
    tvm.ir.assert_structural_equal(sch.mod, sch.mod)


@on_unix
@pytest.mark.skipif(sys.version_info < (3, 9) or not tvm.runtime.enabled("llvm"), reason="old")
@pytest.mark.skipif(sys.maxsize < 100, reason="small")
def test_skip_marks():
    pytest.importorskip("json")
    sch = Schedule(fill)
    sch.split(*sch.get_loops("A"), [2, 4])
    assert_structural_equal_ignore_global_symbol(sch.mod["main"], tiled)
