"""Tests of TIR passes, for the importer to convert."""

import unittest

import pytest
import tvm
import tvm_ffi
from tvm import te, tirx
from tvm.script import ir as I
from tvm.script import tirx as T
from tvm.script.parser import relax as R


@T.prim_func(s_tir=True)
def rolled(A: T.Buffer((2,), "int32")):
    # CHECK: this comment is no directive
    for i in range(2):
        A[i] = 7


@T.prim_func(s_tir=True)
def unrolled(A: T.Buffer((2,), "int32")):
    A[0] = 7
    A[1] = 7


def module(function):
    return tvm.IRModule.from_expr(function.with_attr("global_symbol", "main"))


def unroll(mod):
    with tvm.transform.PassContext(config={"tirx.UnrollLoop": {"auto_max_step": 4}}):
        return tirx.transform.UnrollLoop()(mod)


def test_config():
    """Short loops are unrolled.

    Check: both stores.
    """
    expected = unrolled.with_attr("global_symbol", "main")
    tvm.ir.assert_structural_equal(expected, unroll(module(rolled))["main"])


def test_unchanged():
    before = module(rolled)
    assert tvm_ffi.structural_equal(tirx.transform.UnrollLoop()(before), before)


def test_symbol_ignored():
    after = unroll(module(rolled))["main"].with_attr("global_symbol", "any")
    tvm.ir.assert_structural_equal(after, unrolled.with_attr("global_symbol", "any"))


def test_bodies():
    tvm.ir.assert_structural_equal(unroll(module(rolled))["main"].body, unrolled.body, True)


def test_expression():
    tvm.ir.assert_structural_equal(unroll(module(rolled))["main"].body.seq[0].value, T.int32(7))


def test_one_function():
    before = tvm.IRModule({"rolled": rolled, "unrolled": unrolled})
    expected = unrolled.with_attr("global_symbol", "rolled")
    tvm.ir.assert_structural_equal(unroll(before)["rolled"], expected)


def test_idempotent():
    once = unroll(module(rolled))
    tvm.ir.assert_structural_equal(once, unroll(once))


def test_passes_on_both_sides():
    bind = tirx.transform.BindTarget(tvm.target.Target({"kind": "cuda", "arch": "sm_80"}))
    with tvm.transform.PassContext(config={"tirx.UnrollLoop": {"auto_max_step": 4}}):
        after = tvm.transform.Sequential([bind, tirx.transform.UnrollLoop()])(module(rolled))
        tvm.ir.assert_structural_equal(bind(module(unrolled)), after)


@pytest.mark.parametrize("lanes, dtype", [(4, "float32"), (8, "int32")])
def test_rows(lanes, dtype):
    @I.ir_module
    class Scalar:
        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((lanes,), dtype)):
            for i in T.vectorized(lanes):
                A[i] = T.Cast(dtype, 1)

    @I.ir_module
    class Vector:
        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((lanes,), dtype)):
            A[T.Ramp(0, 1, lanes)] = T.Broadcast(T.Cast(dtype, 1), lanes)

    with tvm.target.Target({"kind": "llvm", "mcpu": "skylake", "mtriple": "x86_64-linux-gnu"}):
        tvm.ir.assert_structural_equal(tirx.transform.VectorizeLoop()(Scalar), Vector)


@T.prim_func(s_tir=True)
def endless(A: T.Buffer((8,), "int32"), n: T.int32):
    for i in T.vectorized(n):
        A[i] = 1


def test_raises():
    steps = [
        tirx.transform.RemoveNoOp(),
        tirx.transform.VectorizeLoop(),
        tirx.transform.UnrollLoop(),
    ]
    with pytest.raises(Exception, match=r"vectorize loop with \w+"):
        tvm.transform.Sequential(steps)(module(endless))


def test_raises_for_a_missing_name():
    @tvm.transform.module_pass(opt_level=0)
    def schedule_absent_block(mod, context):
        tvm.s_tir.Schedule(mod).get_sblock("absent")

    with pytest.raises(tvm.s_tir.ScheduleError):
        schedule_absent_block(module(rolled))


def test_free_variables():
    @T.prim_func(private=True, s_tir=True, check_well_formed=False)
    def before(A: T.Buffer((1,), "int32")):
        x = T.int32()
        A[0] = x + 0 * x + x - x

    @T.prim_func(private=True, s_tir=True, check_well_formed=False)
    def expected(A: T.Buffer((1,), "int32")):
        y = T.int32()
        A[0] = y

    after = tirx.transform.StmtSimplify()(tvm.IRModule.from_expr(before))
    tvm.ir.assert_structural_equal(after["main"], expected, map_free_vars=True)


def test_own_pass():
    replacement = unrolled.with_attr("global_symbol", "main")

    @tirx.transform.prim_func_pass(opt_level=0)
    class Replace:
        def __init__(self, wanted):
            self.wanted = wanted

        def transform_function(self, function, mod, context):
            return replacement if self.wanted else function

    tvm.ir.assert_structural_equal(Replace(True)(module(rolled)), module(unrolled))


def test_scheduled_input():
    def make(factor):
        A = te.placeholder((8,), name="A")
        B = te.compute((8,), lambda i: A[i] + 1, name="B")
        schedule = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
        schedule.split(*schedule.get_loops(schedule.get_sblock("B")), [None, factor])
        return schedule.mod

    tvm.ir.assert_structural_equal(tvm.s_tir.transform.LowerInitBlock()(make(4)), make(4))


def test_input_without_script():
    n = tirx.Var("n", "int32")
    shared = tirx.PrimFunc([n], tirx.Evaluate(n)).with_attr("s_tir", True)
    before = tvm.IRModule({"a": shared, "b": shared})

    @I.ir_module
    class Expected:
        @T.prim_func(private=True, s_tir=True)
        def a(n: T.int32):
            T.evaluate(n)

        @T.prim_func(private=True, s_tir=True)
        def b(n: T.int32):
            T.evaluate(n)

    tvm.ir.assert_structural_equal(tirx.transform.ConvertSSA()(before), Expected)


def bound_twice(key):
    x = tirx.Var("x", "int32")
    body = tirx.SeqStmt([tirx.Bind(x, 1), tirx.Bind(x, 2), tirx.Evaluate(x)])
    return tvm.IRModule({"main": tirx.PrimFunc([], body).with_attr({"s_tir": True, key: 1})})


def test_golden_without_script():
    rename = tirx.transform.Apply(lambda f: f.without_attr("old").with_attr("new", 1))
    tvm.ir.assert_structural_equal(rename(bound_twice("old")), bound_twice("new"))


@pytest.mark.parametrize("wanted", [bound_twice("new")])
def test_golden_without_builder(wanted):
    rename = tirx.transform.Apply(lambda f: f.without_attr("old").with_attr("new", 1))
    tvm.ir.assert_structural_equal(rename(bound_twice("old")), wanted)


def test_two_targets():
    with tvm.target.Target("llvm"):
        middle = tirx.transform.RemoveNoOp()(module(rolled))
    with tvm.target.Target("c"):
        tvm.ir.assert_structural_equal(unroll(middle), module(unrolled))


def test_config_for_one_step():
    after = unroll(tirx.transform.RemoveNoOp()(module(rolled)))
    tvm.ir.assert_structural_equal(after, module(unrolled))


def test_instrument():
    with tvm.transform.PassContext(instruments=[tvm.ir.instrument.PassTimingInstrument()]):
        after = tirx.transform.RemoveNoOp()(module(rolled))
    tvm.ir.assert_structural_equal(after, module(rolled))


def has_no_loop(mod):
    assert "for " not in str(mod)


def test_more_assertions():
    after = unroll(module(rolled))
    has_no_loop(after)
    tvm.ir.assert_structural_equal(after, module(unrolled))


class Unrolling(unittest.TestCase):
    def test_method(self):
        after = unroll(module(rolled))
        self.assertTrue(tvm_ffi.structural_equal(after, module(unrolled)))
        self.assertEqual(len(after.functions), 1)

    def test_subtests(self):
        for before in (rolled, unrolled):
            with self.subTest():
                tvm.ir.assert_structural_equal(unroll(module(before)), module(unrolled))

    def test_unittest_raises(self):
        with self.assertRaisesRegex(Exception, "target None$"):
            tirx.transform.VectorizeLoop()(module(endless))


def test_conjunction():
    after = unroll(module(rolled))
    assert tvm_ffi.structural_equal(after, module(unrolled)) and not after.attrs


@pytest.fixture
def inspect_output():
    def look(mod):
        if mod.attrs:
            raise ValueError("attributes")

    return look


def test_raising_fixture(inspect_output):
    after = unroll(module(rolled))
    inspect_output(after)
    tvm.ir.assert_structural_equal(after, module(unrolled))


def test_later_match():
    with pytest.raises(Exception) as caught:
        tirx.transform.VectorizeLoop()(module(endless))
    caught.match("extent")


@pytest.mark.xfail(reason="at times")
def test_lucky():
    tvm.ir.assert_structural_equal(unroll(module(rolled)), module(unrolled))


AT_IMPORT = unroll(module(rolled))


def test_output_from_import():
    tvm.ir.assert_structural_equal(AT_IMPORT, module(unrolled))


def test_expectation_from_import():
    tvm.ir.assert_structural_equal(unroll(module(rolled)), AT_IMPORT)


def test_two_settings():
    before = module(unrolled)
    tvm.ir.assert_structural_equal(unroll(before), tirx.transform.UnrollLoop()(before))


def test_disabled_in_vain():
    with tvm.transform.PassContext(disabled_pass=["tirx.RemoveNoOp", "tirx.UnrollLoop"]):
        after = tirx.transform.RemoveNoOp()(module(rolled))
    tvm.ir.assert_structural_equal(after, module(rolled))


def test_callback_in_a_loop():
    for key in ("a", "b"):
        keep = tirx.transform.Filter(lambda f: key not in f.attrs)  # noqa: B023
        tvm.ir.assert_structural_equal(keep(module(rolled)), module(rolled))


def test_copied_attributes():
    after = tirx.transform.BindTarget(tvm.target.Target("c"))(module(rolled))
    tvm.ir.assert_structural_equal(after, tvm.IRModule({"main": after["main"]}))


@tvm.register_global_func("importer_test.keep", override=True)
def keeps(function):
    return True


def test_registration_of_the_module():
    keep = tirx.transform.Filter(lambda f: tvm.get_global_func("importer_test.keep")(f))
    tvm.ir.assert_structural_equal(keep(module(rolled)), module(rolled))


def test_distributed():
    @I.ir_module
    class Meshed:
        I.module_global_infos({"mesh": [R.device_mesh((2,), I.Range(0, 2))]})

        @R.function
        def main(x: R.DTensor((4,), "float32", "mesh[0]", "R")):
            return x

    tvm.ir.assert_structural_equal(tirx.transform.RemoveNoOp()(Meshed), Meshed)


def test_only_asks():
    if tvm_ffi.structural_equal(unroll(module(rolled)), module(unrolled)):
        print("unrolled")


def test_reparsed_output():
    after = unroll(module(rolled))
    tvm.ir.assert_structural_equal(after, tvm.script.from_source(after.script()))


def test_rebuilt_output():
    after = unroll(module(rolled))["main"]
    tvm.ir.assert_structural_equal(after, after.with_body(tirx.SeqStmt(list(after.body.seq))))


def test_changed_output():
    after = unroll(module(rolled))
    after["other"] = endless
    expected = module(unrolled)
    expected["other"] = endless
    tvm.ir.assert_structural_equal(after, expected)


def test_wrong():
    tvm.ir.assert_structural_equal(unroll(module(rolled)), module(rolled))


@pytest.fixture
def failing_teardown():
    yield
    raise ValueError("torn down badly")


def test_teardown(failing_teardown):
    tvm.ir.assert_structural_equal(unroll(module(rolled)), module(unrolled))


@pytest.mark.skip(reason="not today")
def test_skipped():
    pass


def test_no_pass():
    tvm.ir.assert_structural_equal(rolled, rolled)
