"""The prover runs the operators' own definitions on terms."""

import numpy as np
import pytest
from tvm import relax

from goldtest.semantics.prover import Proved, Refuted, Undecided, prove
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures

INPUTS = {
    "x": np.zeros((2, 3), "float32"),
    "image": np.zeros((1, 2, 3, 3), "float32"),
    "n": np.zeros(3, "int32"),
    "m": np.zeros(3, "int32"),
    "i": np.zeros(2, "int64"),
}


def compare(before, after):
    return prove(to_model(before), to_model(after), "main", signatures.read(before, "main"))


@pytest.mark.parametrize(
    "text",
    [
        "R.nn.gelu(R.matmul(x, R.permute_dims(x)))",
        "R.nn.conv2d(image, image, padding=1)",
        "R.nn.softmax(x)",
        "R.nn.max_pool2d(image, 2, padding=1)",
        "R.take(x, i, 1)",
        "R.floor_divide(n, m)",
        "R.isinf(R.floor_mod(x, R.exp(x)))",
    ],
)
def test_legalising_and_fusing_is_proved_exactly(module_of, text):
    before = module_of([text], **INPUTS)
    result = compare(before, relax.get_pipeline("zero")(before))
    assert isinstance(result, Proved) and result.exact, result


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("R.take(R.sort(n), const(0))", "R.min(n)"),
        ("R.take(n, R.argmax(n))", "R.max(n)"),
        ("R.take(R.index_put(n, [i], const([7, 7])), i)", "const([7, 7])"),
    ],
)
def test_operators_that_choose_by_the_data_are_understood(module_of, before, after):
    result = compare(module_of([before], **INPUTS), module_of([after], **INPUTS))
    assert isinstance(result, Proved), result


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("R.take(x, i, 1, 'clip')", "R.take(x, i, 1)", "out of bounds"),
        ("R.argsort(n, descending=True)", "R.flip(R.argsort(n), 0)", "in the output"),
        ("n", "R.where(R.equal(n, const(54321)), m, n)", "54321 in the input"),
        (
            "R.multiply(n, const(0))",
            "R.multiply(R.floor_mod(const(1), n), const(0))",
            "division by zero",
        ),
        ("R.nn.relu(x)", "R.clip(x, 0.0, 5000.0)", "5000.0 in the output"),
    ],
)
def test_a_rare_difference_is_refuted(module_of, before, after, words):
    result = compare(module_of([before], **INPUTS), module_of([after], **INPUTS))
    assert isinstance(result, Refuted) and words in result.message, result


def test_a_size_that_depends_on_the_data_is_undecided(module_of):
    module = module_of(["R.unique(n)"], **INPUTS)
    result = compare(module, module_of(["R.unique(R.maximum(n, n))"], **INPUTS))
    assert isinstance(result, Undecided) and "R.unique" in result.reason
