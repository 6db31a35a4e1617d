import numpy as np
import pytest
import tvm
from tvm import relax
from tvm.relax.dpl import is_op, wildcard
from tvm.script import ir as I
from tvm.script import relax as R

WEIGHT = np.arange(100, dtype="float32")


@I.ir_module
class Sum:
    @R.function
    def main(x: R.Tensor((100,), "float32"), w: R.Tensor((100,), "float32")):
        with R.dataflow():
            y = R.add(x, w)
            R.output(y)
        return y


def test_tensor_and_builder():
    builder = relax.BlockBuilder()
    x = relax.Var("x", R.Tensor((100,), "float32"))
    with builder.function("main", [x]):
        with builder.dataflow():
            y = builder.emit_output(relax.op.add(x, relax.const(WEIGHT)))
        builder.emit_func_output(y)
    after = relax.transform.BindParams("main", {Sum["main"].params[1]: WEIGHT})(Sum)
    tvm.ir.assert_structural_equal(after, builder.get())


def test_shared_pattern():
    """Both operands must be one node, so nothing matches."""
    operand = wildcard()
    double = is_op("relax.add")(operand, operand)
    tvm.ir.assert_structural_equal(relax.transform.FuseOpsByPattern([("double", double)])(Sum), Sum)


def test_callback():
    accepted = False
    pattern = is_op("relax.add")(wildcard(), wildcard())
    fuse = relax.transform.FuseOpsByPattern([("sum", pattern, {}, lambda context: accepted)])
    tvm.ir.assert_structural_equal(fuse(Sum), Sum)


@pytest.fixture
def verdict():
    @tvm.register_global_func("importer_test.verdict", override=True)
    def refuse(context):
        return False


def ask(context):
    return tvm.get_global_func("importer_test.verdict")(context)


def test_registration(verdict):
    pattern = is_op("relax.add")(wildcard(), wildcard())
    fuse = relax.transform.FuseOpsByPattern([("sum", pattern, {}, ask)])
    tvm.ir.assert_structural_equal(fuse(Sum), Sum)


def test_state_outside_the_case(monkeypatch):
    import os

    monkeypatch.setenv("IMPORTER_TEST_REFUSE", "1")
    pattern = is_op("relax.add")(wildcard(), wildcard())
    entry = ("sum", pattern, {}, lambda context: "IMPORTER_TEST_REFUSE" not in os.environ)
    tvm.ir.assert_structural_equal(relax.transform.FuseOpsByPattern([entry])(Sum), Sum)


def refusing(answers):
    return lambda context: next(answers)


def test_unwritable_argument():
    entry = ("sum", is_op("relax.add")(wildcard(), wildcard()), {}, refusing(iter([False] * 9)))
    after = relax.transform.FuseOpsByPattern([entry])(Sum)
    tvm.ir.assert_structural_equal(relax.transform.Normalize()(after), Sum)
