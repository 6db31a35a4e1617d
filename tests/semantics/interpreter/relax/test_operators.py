"""benchmarks/operators_vs_pytorch.py sweeps the attributes. Here each operator meets TVM's build once."""

import numpy as np
import pytest
import tvm
from tvm import relax

from goldtest.semantics.interpreter.relax.operators import OPERATORS
from goldtest.semantics.outcome import FaultKind, InputDependence, NotInterpreted, OverBudget

RANDOM = np.random.default_rng(0)
INPUTS = {
    "a": RANDOM.uniform(-2, 2, (3, 4)).astype("float32"),
    "p": RANDOM.uniform(0.1, 0.9, (3, 4)).astype("float32"),
    "v": RANDOM.uniform(0.5, 2, 4).astype("float32"),
    "line": RANDOM.uniform(-2, 2, (2, 4, 3)).astype("float32"),
    "image": RANDOM.uniform(-2, 2, (2, 4, 3, 4)).astype("float32"),
    "cube": RANDOM.uniform(-2, 2, (2, 4, 3, 2, 3)).astype("float32"),
    "n": RANDOM.integers(-99, 99, (3, 4)).astype("int32"),
    "d": np.int32([-3, 2, 7, -1]),
    "i": np.int64([2, 0, 1]),
    "ij": np.int64([[2, 1], [0, 2], [1, 0]]),
    "b": RANDOM.uniform(size=(3, 4)) > 0.5,
    "c": np.array([True, False, True, False]),
}


def each(names, arguments):
    return [f"R.{name}({arguments})" for name in names.split()]


FAMILIES = {
    "unary": [
        *each("abs asinh atan ceil cos cosh erf exp floor negative round sigmoid sign sin sinh square tan tanh trunc isnan isinf isfinite", "a"),
        *each("acos asin atanh log sqrt rsqrt", "p"),
        *each("abs negative sign bitwise_not", "n"),
        "R.acosh(R.exp(p))", "R.logical_not(b)", "R.clip(a, -0.5, 1.0)", "R.astype(a, 'int8')", "R.astype(n, 'bool')",
    ],
    "binary": [
        *each("add subtract multiply divide power atan2 log_add_exp maximum minimum floor_mod", "p, v"),
        *each("divide floor_divide mod floor_mod bitwise_and bitwise_or bitwise_xor equal not_equal less less_equal greater greater_equal", "n, d"),
        *each("left_shift right_shift", "n, R.abs(d)"),
        *each("logical_and logical_or logical_xor", "b, c"),
        "R.where(c, a, p)",
    ],
    "reductions": [
        *each("sum prod max min mean variance std", "line, [0, -1], True"),
        *each("argmax argmin median cumsum cumprod sort argsort", "a, 1"),
        "R.topk(a, 2)", "R.collapse_sum_to(a, (1, 4))", "R.collapse_sum_like(a, v)", "R.unique(n)", "R.nonzero(b)",
        "R.matmul(line, a)", "R.matmul(n, d)", "R.outer(v, v)", "R.einsum([line, a], 'ijk,kj->i')",
    ],
    "creation": [
        "R.full((2, 3), const(2.5))", "R.full_like(a, const(2.5))", "R.zeros((2,), 'int8')", "R.ones((2,), 'float16')",
        *each("zeros_like ones_like size tril triu eye_like", "a"),
        "R.eye(3, 4, -1)", "R.arange(-3, 5, 3)", "R.shape_to_tensor(R.shape_of(a))", "R.hamming_window(5, True, 0.54, 0.46, 'float32')",
    ],
    "manipulation": [
        *each("flatten nn.batch_flatten permute_dims squeeze", "line"),
        "R.reshape(a, (2, 6))", "R.broadcast_to(v, (2, 4))", "R.expand_dims(a, [0, -1])", "R.flip(a, 1)", "R.concat([a, p], 1)",
        "R.stack([a, p], 1)", "R.split(a, [1, 3], 1)", "R.repeat(a, 2, 0)", "R.tile(a, [2, 1, 2])", "R.meshgrid([v, v], 'xy')",
        "R.strided_slice(a, [1], [3], [0], [-2])", "R.dynamic_strided_slice(v, const([1], 'int64'), const([4], 'int64'), const([2], 'int64'))",
        "R.slice_scatter(a, R.strided_slice(p, [1], [0], [2]), 0, 4, 2, 1)", "R.layout_transform(a, lambda i, j: (i // 2, j, i % 2), 7.0)",
        "R.nn.pad(a, [1, 0, 2, 1], 'reflect')", "R.nn.pad(a, [1, 0, 2, 1], pad_value=3.0)",
    ],
    "indexing": [
        "R.take(a, ij, 1)", "R.take(v, n, 0, 'wrap')", "R.gather_elements(a, ij, 1)", "R.gather_nd(a, ij)", "R.index_tensor(a, [i, i])",
        "R.index_put(a, [i, i], R.sum(p, 1), True)", "R.scatter_elements(a, ij, R.take(p, const([0, 1]), 1), 1, 'add')",
        "R.scatter_nd(a, ij, R.sum(p, 1))", "R.one_hot(i, 1.0, 0.5, 4)", "R.reverse_sequence(a, R.add(i, const(1, 'int64')), 1, 0)",
    ],
    "windows": [
        f"R.nn.{name.format(rank)}({x}, {arguments.format(x)})"
        for rank, x in [(1, "line"), (2, "image"), (3, "cube")]
        for name, arguments in [
            ("conv{}d", "{}, 2, 1"), ("conv{}d_transpose", "R.concat([{0}, {0}]), 2, 1"),
            ("max_pool{}d", "2, 2, 1"), ("avg_pool{}d", "2, 2, 1"), ("adaptive_avg_pool{}d", "1"),
        ]
    ],
    "layers": [
        *each("nn.relu nn.leakyrelu nn.gelu nn.gelu_tanh nn.selu nn.silu nn.softplus nn.softmax nn.log_softmax nn.dropout", "a"),
        "R.nn.prelu(image, v)", "R.nn.batch_norm(image, v, v, v, v, 1)", "R.nn.layer_norm(a, v, v, [1])", "R.nn.rms_norm(a, v, [1])",
        "R.nn.group_norm(image, v, v, 2, 1, [2, 3])", "R.nn.instance_norm(image, v, v, 1, [2, 3])",
        "R.nn.cross_entropy_with_logits(a, p)", "R.nn.nll_loss(a, i, v, ignore_index=1)",
        "R.nn.attention(image, image, image, causal_mask='TopLeft')", "R.nn.attention(image, image, image, R.reshape(v, (1, 1, 1, 4)))",
        "R.quantize(a, const(0.01), const(3, 'int8'))", "R.dequantize(R.astype(n, 'int8'), const(0.5), const(3, 'int8'))",
        "R.image.resize2d(image, (5, 6))", "R.image.resize3d(cube, (2, 3, 4))",
        "R.image.grid_sample(image, R.image.affine_grid(R.reshape(p, (2, 2, 3)), (2, 3)))",
    ],
}  # fmt: skip
#: TVM cannot build these for llvm.
LITERAL = {
    "R.nn.pixel_shuffle(R.reshape(d, (1, 4, 1, 1)), 2)": [[[[-3, 2], [7, -1]]]],
    "R.ewise_fma(const([2.0]), const([3.0]), const([4.0]))": [10],
    "R.wrap_param(const([1.0001]), 'float16')": [1],
    "R.bucketize(d, const([-1, 2]))": [0, 1, 2, 0],
    "R.bucketize(d, const([-1, 2]), right=True)": [0, 2, 2, 1],
    "R.multinomial_from_uniform(const([[0.25, 0.75]]), const([[0.2], [0.3]]), const([[0], [0]], 'int64'))": [
        [0],
        [1],
    ],
    "R.nn.layer_norm(const([1.0, 3.0]), const([5.0, 5.0]), const([7.0, 7.0]), [0], 0.0, center=False)": [
        -5,
        5,
    ],
}


def leaves(value):
    if isinstance(value, np.ndarray):
        return [value]
    return (
        [value.numpy()]
        if hasattr(value, "numpy")
        else [leaf for item in value for leaf in leaves(item)]
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_operators_agree_with_llvm(run, module_of, family):
    module = module_of(FAMILIES[family], **INPUTS)
    target = tvm.target.Target("llvm")
    built = tvm.compile(module, target, relax_pipeline=relax.get_default_pipeline(target))
    expected = relax.VirtualMachine(built, tvm.cpu())["main"](
        *map(tvm.runtime.tensor, INPUTS.values())
    )
    for wide in (False, True):
        outcome = run(module, *INPUTS.values(), wide=wide)
        assert getattr(outcome, "notes", None) == (), outcome
        for text, ours, theirs in zip(FAMILIES[family], outcome.returned, expected, strict=True):
            for a, b in zip(leaves(ours), leaves(theirs), strict=True):
                assert (a.shape, a.dtype) == (
                    b.shape,
                    np.float64 if wide and b.dtype.kind == "f" else b.dtype,
                ), text
                np.testing.assert_allclose(a, b, rtol=2e-5, atol=2e-5, err_msg=text)


@pytest.mark.parametrize("text", LITERAL)
def test_operators_give_literal_values(run, module_of, text):
    assert run(module_of([text], d=INPUTS["d"]), INPUTS["d"]).returned[0].tolist() == LITERAL[text]


def test_every_operator_is_tested():
    texts = " ".join([*LITERAL, *(text for family in FAMILIES.values() for text in family)])
    assert [name for name in OPERATORS if f"R.{name}(" not in texts] == ["nn.attention_bias"]


def test_a_float16_sum_rounds_at_each_step_unless_wide(run, module_of):
    x = np.ones(3000, "float16")
    module = module_of(["R.sum(x)", "R.matmul(x, x)"], x=x)
    assert run(module, x).returned == (2048, 2048)
    assert run(module, x, wide=True).returned == (3000, 3000)


def test_an_index_out_of_range_names_the_parameter_and_what_would_do(run, module_of):
    x, i = INPUTS["a"], np.int32([1, 4])
    fault = run(module_of(["R.take(x, R.astype(R.flip(i, 0), 'int64'), 1)"], x=x, i=i), x, i)
    assert fault.message == "out of bounds: R.take is given the index 4, for an axis of length 4"
    assert fault.depends_on == InputDependence(("i",), range(4))
    computed = run(module_of(["R.take(x, R.add(i, i), 1)"], x=x, i=i), x, i)
    assert computed.depends_on == InputDependence(("i",), None)


def test_an_integer_division_by_zero_is_a_fault(run, module_of):
    x, y = np.int32([4, 5]), np.int32([2, 0])
    fault = run(module_of(["R.floor_mod(x, y)"], x=x, y=y), x, y)
    assert (fault.kind, fault.depends_on) == (FaultKind.DIVISION_BY_ZERO, InputDependence(("y",)))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("R.multiply(x, x)", FaultKind.OVERFLOW),
        ("R.matmul(x, x)", FaultKind.OVERFLOW),
        ("R.sum(R.tile(x, 3))", FaultKind.OVERFLOW),
        ("R.left_shift(x, x)", FaultKind.BAD_SHIFT),
        ("R.astype(R.astype(x, 'float32'), 'int8')", FaultKind.BAD_CAST),
    ],
)
def test_an_undefined_result_is_not_passed_off_as_a_number(run, module_of, text, kind):
    x = np.int32([3, 2**30])
    assert run(module_of([text], x=x), x).kind is kind


@pytest.mark.parametrize(
    "text",
    [
        "R.strided_slice(R.multiply(x, x), [0], [0], [1])",
        "R.take(R.cumsum(R.multiply(x, x)), const([0]))",
        "R.max(R.where(R.less(x, const(9)), R.multiply(x, x), const(0)), keepdims=True)",
        "R.take(R.matmul(R.reshape(R.multiply(x, x), (2, 1)), const([1])), const([0]))",
    ],
)
def test_an_undefined_element_that_reaches_no_result_is_harmless(run, module_of, text):
    x = np.int32([3, 2**30])
    assert run(module_of([text], x=x), x).returned[0].tolist() == [9]


def test_padding_with_no_value_may_be_dropped_but_not_returned(run, module_of):
    x = np.float32([1, 2, 3])
    padded = "R.layout_transform(x, lambda i: (i // 2, i % 2))"
    assert isinstance(run(module_of([padded], x=x), x), NotInterpreted)
    dropped = run(module_of([f"R.strided_slice(R.flatten({padded}), [0], [0], [3])"], x=x), x)
    assert dropped.returned[0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "R.zeros((2**40,), 'float32')",
        "R.tile(x, [2**20, 2**20])",
        "R.nn.pad(x, [0, 2**40])",
        "R.arange(2**40)",
    ],
)
def test_the_budget_is_charged_before_anything_is_allocated(run, module_of, text):
    x = np.float32([1, 2])
    assert isinstance(run(module_of([text], x=x), x), OverBudget)


def test_an_attribute_that_is_not_defined_falls_back_to_tvm_with_a_note(run, module_of):
    x = np.arange(4, dtype="float32").reshape(1, 1, 2, 2)
    text = "R.image.resize2d(x, (2, 2), roi=(0.0, 0.0, 1.0, 0.5), coordinate_transformation_mode='tf_crop_and_resize')"
    outcome = run(module_of([text], x=x), x)
    assert outcome.returned[0].ravel().tolist() == [0, 0.5, 2, 2.5]
    assert "R.image.resize2d" in outcome.notes[0] and "legalisation" in outcome.notes[0]


def test_an_operator_that_nobody_defines_is_unsupported_by_name(run, module_of):
    x = INPUTS["image"]
    outcome = run(module_of(["R.nn.attention(x, x, x, window_size=T.IntImm('int32', 2))"], x=x), x)
    assert outcome.construct == "R.nn.attention"
