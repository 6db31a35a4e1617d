"""Each operator that computes on elements against llvm, on NaN, infinity, bools and the limits.

Where TVM is wrong, the operator or the type is left out here, and is in goldens/known_bugs.
"""

import os

import numpy as np
import pytest
import tvm
from tvm import relax

from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.relax.evaluator import Evaluator
from goldtest.semantics.interpreter.relax.values import Closure
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.outcome import InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model

ROUNDS = int(os.environ.get("GOLDTEST_PROPERTY_ROUNDS", "1"))
INTEGERS = ("int32", "uint64")
FLOATS = ("float16", "float32")
NUMBERS = (*INTEGERS, *FLOATS)
KINDS = (*NUMBERS, "bool")


def each(names, arguments):
    return [f"R.{name}({arguments})" for name in names.split()]


#: `d` is a divisor that does not trap. `pairs` has a row for each a and b, `line` the same as an
#: image, and `ordered` the same without NaN. `v` is [1, 2], and `i` counts the rows.
CALLS = [
    (KINDS, [f"R.astype(a, '{kind}')" for kind in ("bool", "int8", "uint32", "int64", "float16")]),
    (KINDS, ["R.where(R.astype(a, 'bool'), a, b)", "R.nonzero(a)", "R.unique(a)", *each("sum prod", "pairs, 1"), "R.tril(pairs)"]),
    (("bool",), [*each("logical_and logical_or logical_xor", "a, b"), "R.logical_not(a)"]),
    ((*INTEGERS, "bool"), [*each("bitwise_and bitwise_or bitwise_xor", "a, b"), "R.bitwise_not(a)"]),
    (INTEGERS, [*each("left_shift right_shift", "a, b"), "R.take(v, a, 0, 'wrap')", "R.take(v, a, 0, 'clip')", "R.one_hot(a, 1.0, 0.0, 3)"]),
    (("int32",), ["R.reverse_sequence(pairs, a, 1, 0)", "R.dequantize(a, const(0.5), const(3, 'int8'))"]),
    (NUMBERS, each("abs ceil floor round trunc square isnan isinf isfinite nn.relu", "a")),
    (NUMBERS, each("add subtract multiply maximum minimum equal not_equal less less_equal greater greater_equal", "a, b")),
    (NUMBERS, [*each("divide floor_divide mod floor_mod", "a, d"), *each("max min cumsum cumprod", "pairs, 1"), "R.clip(a, 0, 1)"]),
    (NUMBERS, ["R.matmul(pairs, v)", "R.outer(a, v)", "R.einsum([pairs, pairs], 'ij,ij->i')", "R.collapse_sum_to(pairs, (1, 2))"]),
    (NUMBERS, ["R.nn.max_pool1d(line, 2, 1, 1)", *each("nn.conv1d nn.conv1d_transpose", "line, R.reshape(v, (1, 1, 2)), 2")]),
    (NUMBERS, [*(f"R.scatter_elements(a, i, b, 0, '{name}')" for name in ("add", "mul", "min", "max")), "R.index_put(a, [i], b, True)"]),
    (("int32", *FLOATS), [*each("negative sign", "a"), *each("sort argsort median", "ordered, 1"), "R.topk(ordered, 1)"]),
    (FLOATS, each("atanh cos erf exp log sqrt rsqrt sigmoid sin tan tanh nn.leakyrelu nn.gelu nn.gelu_tanh nn.selu nn.silu nn.softplus", "a")),
    (FLOATS, [*each("power log_add_exp", "a, b"), *each("mean variance std nn.softmax nn.log_softmax", "pairs, 1")]),
    (FLOATS, ["R.nn.prelu(pairs, v)", "R.nn.layer_norm(pairs, v, v, [1])", "R.nn.rms_norm(pairs, v, [1])", "R.nn.avg_pool1d(line, 2, 1, 1)"]),
    (FLOATS, ["R.quantize(a, const(0.5), const(3, 'int8'))", "R.image.resize2d(R.expand_dims(line, 1), (1, 3))"]),
    (("float32",), [*each("acos acosh asin asinh atan cosh sinh", "a"), "R.atan2(a, b)", "R.nn.batch_norm(pairs, v, v, v, v, 1, training=False)"]),
]  # fmt: skip


def leaves(value):
    if isinstance(value, TensorView) or hasattr(value, "numpy"):
        return [value]
    return [leaf for item in value for leaf in leaves(item)]


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("kind", KINDS)
def test_agreement_with_llvm(module_of, extremes, disagreement, kind, seed):
    calls = [text for kinds, texts in CALLS if kind in kinds for text in texts]
    a, b, d = extremes(kind, seed)
    pairs = np.stack([a, b], 1)
    inputs = {"a": a, "b": b, "d": d, "pairs": pairs, "line": pairs[:, None]}
    inputs["ordered"] = pairs[~np.isnan(pairs).any(axis=1)]
    inputs |= {"v": np.array([1, 2], kind), "i": np.arange(len(a))}
    mod = module_of(calls, **inputs)

    target = tvm.target.Target("llvm")
    built = tvm.compile(mod, target, relax_pipeline=relax.get_default_pipeline(target))
    expected = relax.VirtualMachine(built, tvm.cpu())["main"](
        *map(tvm.runtime.tensor, inputs.values())
    )
    execution = Execution(to_model(mod), InterpreterSettings())
    arguments = [TensorView.of(execution, array, name) for name, array in inputs.items()]
    with np.errstate(all="ignore"):
        results = Evaluator(execution).invoke(
            Closure(execution.module.functions["main"]), arguments
        )

    assert execution.notes == []
    for text, result, wanted in zip(calls, results, expected, strict=True):
        for ours, theirs in zip(leaves(result), leaves(wanted), strict=True):
            at = disagreement(*ours.read(), theirs.numpy())
            assert at is None, f"{text} at {at} is {theirs.numpy()[at]} on llvm"
