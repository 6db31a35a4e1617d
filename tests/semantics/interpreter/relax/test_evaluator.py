import numpy as np
import pytest
import tvm
from tvm import relax
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T

from goldtest.semantics.outcome import FaultKind, NotInterpreted, Site
from goldtest.tvmapi.ir.to_model import underlined

X = np.float32([1, 2, 3, 4])


def stages(module):
    """The module as written, and after each pass of a build that changes it."""
    found = [module]

    @tvm.ir.instrument.pass_instrument
    class Recorder:
        def run_after_pass(self, mod, info):
            if "main" in mod and mod.script() != found[-1].script():
                found.append(mod.clone())

    target = tvm.target.Target("llvm")
    with target, tvm.transform.PassContext(instruments=[Recorder()]):
        relax.get_default_pipeline(target)(module)
    return found


@I.ir_module
class Sizes:
    @R.function(private=True)
    def twice(x: R.Tensor(("m",), "float32")):
        y = R.concat([x, x])
        return y

    @R.function
    def main(x: R.Tensor(("n",), "float32"), flag: R.Tensor((), "bool")):
        k = T.int64()
        y = Sizes.twice(x)
        if flag:  # noqa: SIM108
            z = R.add(y, y)
        else:
            z = R.negative(y)
        u = R.unique(z)
        distinct = R.match_cast(u, R.Tensor((k,), "float32"))
        column = R.reshape(distinct, (k, 1))
        total = R.sum(column, axis=1)
        return total, R.shape_of(y)


@pytest.mark.parametrize(("flag", "expected"), [(True, [2, 4, 6, 8]), (False, [-4, -3, -2, -1])])
def test_every_stage_of_lowering_computes_the_same(run, flag, expected):
    modules = stages(Sizes)
    assert "vm.builtin.match_shape" in modules[-1].script()
    for module in modules:
        outcome = run(module, X, np.array(flag))
        assert [x.tolist() for x in outcome.returned] == [expected, [8]]
        assert [(b.was_true, b.was_false) for b in outcome.branches if b.condition == "flag"] == [
            (flag, not flag)
        ]


@I.ir_module
class Recursive:
    @R.function
    def main(n: R.Tensor((), "int32")) -> R.Tensor((), "int32"):
        if R.greater(n, R.const(1)):
            total = R.add(Recursive.main(R.subtract(n, R.const(1))), n)
        else:
            total = n
        return total


def test_a_recursion_runs_and_one_that_is_too_deep_ends(run):
    assert run(Recursive, np.int32(50)).returned == 1275
    assert "nested more than 64 deep" in run(Recursive, np.int32(5000)).construct


def test_a_closure_takes_its_captured_values_last(run):
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        @R.function
        def less(y: R.Tensor((4,), "float32")) -> R.Tensor((4,), "float32"):
            return R.subtract(y, x)

        return less(R.multiply(x, x))

    lifted = relax.transform.LambdaLift()(tvm.IRModule({"main": main}))
    assert "make_closure" in lifted.script()
    for module in (main, lifted, stages(lifted)[-1]):
        assert run(module, X).returned.tolist() == [0, 2, 6, 12]


def test_scalars_shapes_and_tuples_are_arguments(run):
    @R.function
    def main(
        pair: R.Tuple(R.Tensor((4,), "float32"), R.Tensor((4,), "float32")),
        shape: R.Shape(["a", "b"]),
    ):
        a, b = T.int64(), T.int64()
        return R.reshape(R.add(pair[0], pair[1]), (b, a)), R.prim_value(a * 10 + b)

    reshaped, number = run(main, (X, X), (1, 4)).returned
    assert (reshaped.tolist(), number) == ([[2], [4], [6], [8]], 14)


def test_sizes_that_do_not_fit_are_an_undefined_input(run):
    @R.function
    def main(x: R.Tensor(("n",), "float32"), y: R.Tensor(("n",), "float32")):
        return R.add(x, y)

    for module in (main, stages(tvm.IRModule({"main": main}))[-1]):
        assert run(module, X, X[:3]).kind is FaultKind.SHAPE_MISMATCH


@I.ir_module
class Kernels:
    @T.prim_func(private=True, s_tir=True)
    def half(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        for i in range(2):
            B[i] = A[i]

    @T.prim_func(private=True, s_tir=True)
    def reverse(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
        for i in range(4):
            B[i] = A[3 - i]

    @T.prim_func(private=True, s_tir=True)
    def double(A: T.Buffer((4,), "float32")):
        for i in range(4):
            A[i] = A[i] * T.float32(2)

    @R.function
    def unwritten(x: R.Tensor((4,), "float32")):
        y = R.call_tir(Kernels.half, (x,), R.Tensor((4,), "float32"))
        return R.exp(y)

    @R.function
    def unwritten_but_unused(x: R.Tensor((4,), "float32")):
        y = R.call_tir(Kernels.half, (x,), R.Tensor((4,), "float32"))
        return R.strided_slice(R.add(y, y), [0], [0], [2])

    @R.function
    def in_place(x: R.Tensor((4,), "float32")):
        return R.call_tir_inplace(Kernels.double, (x,), [0], R.Tensor((4,), "float32"))

    @R.function(pure=False)
    def overlapping(x: R.Tensor((4,), "float32")):
        storage = R.memory.alloc_storage(R.shape([16]), 0, "global", "uint8")
        a = R.memory.alloc_tensor(storage, 0, R.shape([4]), "float32")
        Kernels.reverse(x, a)
        b = R.memory.alloc_tensor(storage, 0, R.shape([4]), "float32")
        Kernels.reverse(a, b)
        return b

    @R.function(pure=False)
    def too_small(x: R.Tensor((4,), "float32")):
        storage = R.memory.alloc_storage(R.shape([16]), 0, "global", "uint8")
        a = R.memory.alloc_tensor(storage, 4, R.shape([4]), "float32")
        return a

    @R.function(pure=False)
    def killed(x: R.Tensor((4,), "float32")):
        a = R.add(x, x)
        b = a
        R.memory.kill_tensor(a)
        return b

    @R.function
    def bits(x: R.Tensor((4,), "float32")):
        return R.memory.view(x, R.shape([1]), "uint32", 4)

    @R.function
    def opaque(x: R.Tensor((4,), "float32")):
        return R.call_dps_packed("mystery", (x,), R.Tensor((4,), "float32"))

    @R.function(pure=False)
    def asserts(x: R.Tensor((4,), "float32")):
        R.assert_op(R.less(R.sum(x), R.const(5.0)), format="too large")
        return x


def as_main(name):
    module = Kernels.clone()
    module["main"] = Kernels[name].with_attr("global_symbol", "main")
    return module


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("unwritten_but_unused", [2, 4]),
        ("in_place", [2, 4, 6, 8]),
        ("overlapping", [1, 2, 2, 1]),
        ("bits", [0x40000000]),
    ],
)
def test_kernels_work_on_real_memory(run, name, expected):
    outcome = run(as_main(name), X)
    assert outcome.returned.tolist() == expected
    assert outcome.arguments[0].tolist() == (expected if name == "in_place" else [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unwritten", "the result[2] is uninitialised"),
        ("too_small", "out of bounds: a takes 16 bytes at offset 4 of storage, where there are 16"),
        ("killed", "b is uninitialised: it is used after it was killed"),
        ("asserts", "failed assertion: too large"),
    ],
)
def test_faults(run, name, message):
    assert message in run(as_main(name), X).message


def test_a_packed_call_is_unsupported_by_name(run):
    assert run(as_main("opaque"), X) == NotInterpreted(
        "the packed function mystery", Site("main", 0)
    )


def test_the_faulty_binding_is_underlined(run):
    module = as_main("too_small")
    lines = underlined(module, run(module, X).site).splitlines()
    carets = next(i for i, line in enumerate(lines) if "^^^" in line)
    assert "alloc_tensor" in lines[carets - 1]


def test_an_observer_sees_each_binding(run):
    seen = []
    run(
        as_main("unwritten_but_unused"),
        X,
        observer=lambda site, name, value: seen.append((site.statement, name, value)),
    )
    assert seen[0] == (0, "y", None)
    assert (seen[-1][0], seen[-1][2].tolist()) == (2, [2, 4])


def test_a_legalised_operator_sees_symbolic_sizes_and_dataflow_variables(run):
    @R.function
    def main(x: R.Tensor(("n",), "float32"), i: R.Tensor(("m",), "int64")):
        with R.dataflow():
            picked = R.take(x, i, axis=0)
            summed = R.grad.take_backward(picked, x, i, axis=0)
            R.output(summed)
        return summed

    outcome = run(main, X, np.int64([1, 3, 1]))
    assert outcome.returned.tolist() == [0, 4, 0, 4]
    assert "R.grad.take_backward" in outcome.notes[0]
