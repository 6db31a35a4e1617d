"""Each operator and function of numbers against llvm, on NaN, infinity, bools and the limits."""

import os
import re

import numpy as np
import pytest
import tvm

from goldtest.semantics.interpreter.arithmetic import INTEGER_FUNCTIONS
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS, FLOAT_TESTS
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import call_primfunc
from goldtest.semantics.outcome import InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model

ROUNDS = int(os.environ.get("GOLDTEST_PROPERTY_ROUNDS", "1"))
INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOATS = ("float16", "float32", "float64")
KINDS = (*INTEGERS, *FLOATS, "bool")
NUMBERS = (*INTEGERS, *FLOATS)


def each(names, arguments):
    return [f"T.{name}({arguments})" for name in names.split()]


#: The types for which llvm builds each expression. `d` is a divisor that does not trap.
CALLS = [
    (KINDS, [f'T.Cast("{kind}", a)' for kind in KINDS]),
    (NUMBERS, [*each("Add Sub Mul Min Max EQ NE LT LE GT GE", "a, b"), "T.abs(a)"]),
    (NUMBERS, [*each("Div Mod", "a, d"), *each("Select if_then_else", "a < b, a, b")]),
    (INTEGERS, [*each("FloorDiv FloorMod", "a, d"), *each("shift_left shift_right", "a, b"), "T.popcount(a)"]),
    ((*INTEGERS, "bool"), [*each("bitwise_and bitwise_or bitwise_xor", "a, b"), "T.bitwise_not(a)"]),
    (("bool",), [*each("And Or", "a, b"), "T.Not(a)"]),
    (INTEGERS[4:], ["T.clz(a)"]),
    (("int32",), [
        "T.q_multiply_shift(a, 1518500250, 31, -3)", "T.q_multiply_shift(a, 12345, 15, 2)",
        "T.q_multiply_shift_per_axis(a, b, 1, 2, 31, True, True)",
    ]),
    (FLOATS, each("exp exp2 log log2 log10 sqrt rsqrt sigmoid sin cos tan tanh atanh", "a")),
    (FLOATS, each("floor ceil trunc round nearbyint isnan isinf isfinite", "a")),
    (FLOATS, ["T.pow(a, b)", 'T.call_intrin(a.ty, "tirx.fma", a, b, T.sin(a))']),
    # exp10 of float64 is among the known bugs.
    (FLOATS[:2], ["T.exp10(a)"]),
    (FLOATS[1:], each("log1p erf asin acos atan sinh cosh asinh acosh", "a")),
    (FLOATS[1:], [*each("atan2 hypot copysign nextafter", "a, b"), "T.ldexp(a, i % 9 * 600 - 2400)"]),
    (("float64",), [f'T.call_pure_extern("float64", "{name}", a)' for name in ("round", "rint", "fabs")]),
    (("float64",), ['T.call_pure_extern("float64", "fmod", a, b)']),
]  # fmt: skip


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("kind", KINDS)
def test_agreement_with_llvm(kernel, extremes, disagreement, kind, seed):
    calls = [text for kinds, texts in CALLS if kind in kinds for text in texts]
    a, b, d = extremes(kind, seed)
    inputs = ", ".join(f'{name}: T.Buffer(({len(a)},), "{kind}")' for name in "ABD")
    values = [re.sub(r"\b[abd]\b", lambda name: f"{name[0].upper()}[i]", text) for text in calls]
    loop = f"for i in range({len(a)}):"
    typed = kernel(inputs, loop + "".join(f"\n    T.evaluate({value})" for value in values))
    types = [str(statement.value.ty.dtype) for statement in typed["main"].body.body.seq]
    outputs = "".join(f', O{j}: T.Buffer(({len(a)},), "{t}")' for j, t in enumerate(types))
    stores = "".join(f"\n    O{j}[i] = {value}" for j, value in enumerate(values))
    mod = kernel(inputs + outputs, loop + stores)

    arrays = [a, b, d, *(np.zeros(len(a), name) for name in types)]
    built = [tvm.runtime.tensor(array) for array in arrays]
    tvm.compile(mod, "llvm")(*built)
    execution = Execution(to_model(mod), InterpreterSettings())
    interpreted = [TensorView.of(execution, array, "an argument") for array in arrays]
    with np.errstate(all="ignore"):
        call_primfunc(execution, execution.module.functions["main"], interpreted)

    for text, ours, theirs in zip(calls, interpreted[3:], built[3:], strict=True):
        at = disagreement(*ours.read(), theirs.numpy())
        assert at is None, f"{text} at a={a[at]}, b={b[at]} is {theirs.numpy()[at]} on llvm"


def test_every_function_is_tested():
    words = set(re.findall(r"\w+", " ".join(t for _, texts in CALLS for t in texts).lower()))
    # C's round is called round_away.
    assert {*FLOAT_FUNCTIONS, *FLOAT_TESTS, *INTEGER_FUNCTIONS} - words == {"round_away"}
