"""ONNX models as inputs. Each case states its verdict, and words of its message after a colon."""

import re

import pytest

SOURCE = """
# RUN: from_onnx
# EXEC: llvm
import onnx
from tvm.relax.frontend import detach_params
from tvm.relax.frontend.onnx import from_onnx

def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "acme" : 1]> g {text}')

def converting(text, opset=18, **options):
    return lambda model: from_onnx(parse(text, opset), **options)

SUB = "(float[3] a, float[3] b) => (float[3] y) { y = Sub(a, b) }"
WEIGHTS = "(float[2] x) => (float[2] y) <float[2] w = {1, 2}, float[2] b = {3, 5}> { m = Mul(x, w) y = Add(m, b) }"
GATHER = "(float[5, 2] x, int64[6] i) => (float[6, 2] y) { y = Gather(x, i) }"
CHAIN = "(float[2, 4] x) => (float[2, 4] y) { a = Exp(x) b = Softmax<axis = 1>(a) c = Add(b, x) y = Tanh(c) }"

# CASE: right
# is PASS: run by onnxruntime
# RUN: from_onnx | relax.LegalizeOps | relax.FuseOps
# CHECK: call_tir
# VERIFY: deterministic
before = parse(CHAIN)

# CASE: wrong_node
# is FAIL: the first wrong node of the model is b = Softmax(a)
# RUN: converting(CHAIN.replace("axis = 1", "axis = 0")) | relax.LegalizeOps
before = parse(CHAIN)

# CASE: wrong_later_step
# is FAIL: spoil is the first step
# RUN: from_onnx | spoil
spoil = lambda module: from_onnx(parse(CHAIN.replace("Tanh", "Sin")))
before = parse(CHAIN)

# CASE: dropped_last_node
# is FAIL: node of the model is y = Tanh(c)
# RUN: converting(CHAIN.replace("Tanh", "Identity"))
before = parse(CHAIN)

# CASE: converter_edits_the_model
# is FAIL: node of the model is y = Sub(a, b)
# RUN: edit
def edit(model):
    model.graph.node[0].op_type = "Add"
    return from_onnx(model)
before = parse(SUB)

# CASE: inputs_swapped
# is FAIL: differs from the model
# RUN: converting(SUB.replace("float[3] a, float[3] b", "float[3] b, float[3] a"))
before = parse(SUB)

# CASE: outputs_swapped
# is FAIL: it returns p, q of the model, but not in the model's order
# RUN: converting(TWO.replace("float[3] p, float[3] q", "float[3] q, float[3] p"))
TWO = "(float[3] x) => (float[3] p, float[3] q) { p = Sin(x) q = Cos(x) }"
before = parse(TWO)

# CASE: output_lost
# is FAIL: but the model has a tuple of 2
# RUN: converting("(float[3] x) => (float[3] p) { p = Sin(x) }")
before = parse("(float[3] x) => (float[3] p, float[3] q) { p = Sin(x) q = Cos(x) }")

# CASE: other_input_type
# is FAIL: 'a' was float32[3] and is float64[3]
# RUN: converting(SUB.replace("float", "double"))
before = parse(SUB)

# CASE: narrower_inside
# is FAIL: differs from the model
# RUN: converting("(float[9] x) => (float[9] y) { h = Cast<to = 10>(x) e = Exp(h) y = Cast<to = 1>(e) }")
before = parse("(float[9] x) => (float[9] y) { y = Exp(x) }")

# CASE: other_float8_rounding
# is FAIL: differs from the model
# RUN: converting(F8.replace("Identity(x)", "Mul(x, k)"), 19)
F8 = "(float[64] x) => (float8e4m3fn[64] y) <float k = {1.03}> { m = Identity(x) y = Cast<to = 17>(m) }"
# INPUT: x=uniform(1, 2)
before = parse(F8, 19)

# CASE: weights_as_parameters
# is PASS
# RUN: from_onnx(keep_params_in_input=True)
before = parse(WEIGHTS)

# CASE: weights_detached
# is PASS
# RUN: detached
detached = lambda model: detach_params(from_onnx(model, keep_params_in_input=True))[0]
before = parse(WEIGHTS)

# CASE: weights_in_another_order
# is FAIL: m = Mul(x, w)
# RUN: reverse
def reverse(model):
    main = from_onnx(model, keep_params_in_input=True)["main"]
    return main.with_attr("params", list(main.attrs["params"])[::-1])
before = parse(WEIGHTS)

# CASE: weight_given
# is ERROR: 'w' is a weight
# RUN: from_onnx(keep_params_in_input=True)
# INPUT: w=[0, 0]
before = parse(WEIGHTS)

# CASE: names_of_the_model
# is PASS
# INPUT: input.1=[[1, 2]], onnx__Add_0=3
before = parse('(float[n, 2] "input.1", float[n, 2] "onnx::Add_0") => (float[n, 2] y) { y = Add("input.1", "onnx::Add_0") }')

# CASE: sizes_with_arithmetic
# is PASS
before = parse('(float[n] a, float["n + 1"] b) => (float[?] y) { y = Concat<axis = 0>(a, b) }')

# CASE: sizes_that_must_be_equal
# is PASS
# RUN: converting("(float[2, k] a, float[k, 3] b) => (float[2, 3] y) { y = MatMul(a, b) }")
before = parse("(float[2, ?] a, float[?, 3] b) => (float[2, 3] y) { y = MatMul(a, b) }")

# CASE: two_sizes_taken_for_one
# is FAIL
# RUN: converting("(float[k] a, float[k] b) => (float[?] y) { y = Concat<axis = 0>(a, b) }")
before = parse("(float[m] a, float[n] b) => (float[?] y) { y = Concat<axis = 0>(a, b) }")

# CASE: size_bound_by_the_converter
# is PASS
# RUN: from_onnx(shape_dict={"x": [7, 2]})
before = parse("(float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }")

# CASE: size_lost_by_the_converter
# is FAIL: it needs n=7
# RUN: converting("(float[7, 2] x) => (float[7, 2] y) { y = Relu(x) }")
before = parse("(float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }")

# CASE: indices_fit
# is PASS
before = parse(GATHER)

# CASE: negative_indices_forgotten
# is FAIL: take is the first step whose output has this fault
# RUN: take
@R.function
def taking(x: R.Tensor((5, 2), "float32"), i: R.Tensor((6,), "int64")):
    return R.take(x, i, axis=0)
take = lambda model: taking.with_attr("global_symbol", "main")
before = parse(GATHER)

# CASE: domain_is_found
# is PASS
before = parse("(float[8] x) => (float[8] y) { y = Acosh(x) }")

# CASE: nan_is_lost
# is FAIL: y = Sqrt(x)
# RUN: converting("(float[8] x) => (float[8] y) { a = Abs(x) y = Sqrt(a) }")
before = parse("(float[8] x) => (float[8] y) { y = Sqrt(x) }")

# CASE: nan_through_a_maximum
# is PASS
before = parse("(float[8] x) => (float[8] y) { s = Sqrt(x) y = Relu(s) }")

# CASE: long_sums_in_another_order
# is PASS
before = parse("(float[4, 4096] a, float[4096, 4] b) => (float[4, 4] y) { y = MatMul(a, b) }")

# CASE: integer_division
# is PASS
before = parse("(int32[8] a, int32[8] b) => (int32[8] y) { y = Div(a, b) }")

# CASE: division_of_the_converter
# is FAIL: division by zero
# RUN: converting("(int32[8] a) => (int32[8] y) { one = Div(a, a) y = Mul(a, one) }")
before = parse("(int32[8] a) => (int32[8] y) { y = Identity(a) }")

# CASE: test_for_infinity_is_lost
# is FAIL: infinities
# RUN: converting("(float[8] x) => (float[8] y) { y = Identity(x) }")
before = parse("(float[8] x) => (float[8] y) <float z = {0}> { i = IsInf(x) y = Where(i, z, x) }")

# CASE: special_number_is_lost
# is FAIL: differs from the model
# RUN: converting("(int64[8] x) => (int64[8] y) { y = Identity(x) }")
before = parse("(int64[8] x) => (int64[8] y) <int64 pad = {50256}, int64 z = {0}> { i = Equal(x, pad) y = Where(i, z, x) }")

# CASE: type_that_onnxruntime_lacks
# is PASS: run by the reference evaluator
before = parse(SUB.replace("float", "bfloat16"))

# CASE: no_scale_is_zero
# is PASS
before = parse("(float[6] x, float s) => (uint8[6] y) <uint8 z = {128}> { y = QuantizeLinear(x, s, z) }")

# CASE: erf_of_doubles
# is PASS: run by the reference evaluator
before = parse("(double[8] x, bfloat16[1] unused) => (double[8] y) { y = Gelu(x) }", 20)

# CASE: onnxruntime_shares_the_fault
# is UNSUPPORTED: ONNX's evaluator give different results
before = parse('(float[1, 1, 6] x) => (float[1, 1, ?] y) { y = AveragePool<auto_pad = "SAME_UPPER", dilations = [2], kernel_shape = [3], strides = [2]>(x) }', 19)

# CASE: unknown_operator
# is UNSUPPORTED: the model cannot be run
# RUN: converting(SUB)
before = parse(SUB.replace("Sub", "acme.Sub"))

# CASE: unknown_operator_with_a_reference
# is PASS
# RUN: converting(SUB)
# REF: a - b
before = parse(SUB.replace("Sub", "acme.Sub"))

# CASE: converter_against_a_reference
# is FAIL: y = Sub(a, b)
# RUN: converting(SUB.replace("Sub", "Add"))
# REF: a - b
before = parse(SUB)

# CASE: model_against_a_reference
# is FAIL: the input already disagrees with REF
# REF: a + b
before = parse(SUB)

# CASE: refused_input
# is UNSUPPORTED: onnxruntime
# INPUT: i=7
before = parse(GATHER)

# CASE: random
# is UNSUPPORTED: other results on each run
before = parse("(float[2] x) => (float[2] y) <float r = {0.5}, bool t = {1}> { y = Dropout(x, r, t) }")

# CASE: no_converter
# is ERROR: start RUN with from_onnx
# RUN: relax.LegalizeOps
before = parse(SUB)

# CASE: converter_twice
# is ERROR: from_onnx takes an ONNX model, and is given a module
# RUN: from_onnx | from_onnx
before = parse(SUB)

# CASE: misspelt_option
# is ERROR: keep_params
# RUN: from_onnx(keep_params=True)
before = parse(SUB)

# CASE: unchanged_and_snapshot
# is ERROR: a model is its own reference
# EXPECT: unchanged
# REF: snapshot
before = parse(SUB)

# CASE: driver
# is ERROR: a driver cannot call a model
# EXEC: llvm, driver=drive
drive = lambda main: main(np.ones(3, "float32"), np.ones(3, "float32"))
before = parse(SUB)

# CASE: known_bug
# is XFAIL
# XFAIL: *, match="node of the model is y = Sub"
# RUN: converting(SUB.replace("Sub", "Add"))
# INPUT: a=[1, 2, 3]
before = parse(SUB)
"""
STATED = re.findall(r"# CASE: (\w+)\n# is (\w+):? ?(.*)", SOURCE)
ONE_NODE = """
import onnx
before = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18]> g (float[3] x) => (float[3] y) { y = Relu(x) }')
"""


@pytest.fixture(scope="module")
def outcome(run_module):
    return run_module(SOURCE, "-j1")


@pytest.mark.parametrize(("name", "status", "words"), STATED, ids=[row[0] for row in STATED])
def test_verdict(outcome, name, status, words):
    tests = [test for key, test in outcome.rows.items() if key.partition("[")[0] == name]
    said = "\n".join(test["message"] for test in tests)
    assert {test["status"] for test in tests} == {status}, said
    assert words in said


def test_checks_of_the_ir(run):
    cases = {
        "golden": "# EXPECT:",
        "raises": "# RUN: from_onnx(opset='x')\n# RAISES: TypeError",
        "verify": "# VERIFY: has_relu\nhas_relu = lambda model, module: model.graph.node[0].op_type == 'Relu'",
        "idempotent": "# RUN: from_onnx | relax.LegalizeOps\n# VERIFY: idempotent",
        "proof": "# RUN: from_onnx | relax.LegalizeOps\n# PROVE:",
    }
    source = "".join(f"\n# CASE: {name}\n{text}\n" for name, text in cases.items())
    out = run(f"# RUN: from_onnx{ONE_NODE}{source}", "-j1", "--update-goldens")
    assert "R.nn.relu(x)" in (run.folder / "t.py").read_text()
    assert [out.statuses[name] for name in ("raises", "verify", "idempotent")] == ["PASS"] * 3
    assert out["proof[prove]"].status == "FAIL"
    assert "the prover cannot read an ONNX model" in out["proof[prove]"].message


def test_onnx_is_imported_ahead_and_only_for_its_files(run):
    probe = "import sys\nwas_loaded = 'onnx' in sys.modules\n"
    plain = "@T.prim_func(s_tir=True)\ndef before():\n    T.evaluate(0)\n"
    run.write(
        {
            "a.py": f"# RUN: from_onnx\n# CHECK: relu\n{probe}assert was_loaded{ONE_NODE}",
            "b.py": f"# RUN: tirx.RemoveNoOp\n# CHECK: main\n{probe}assert not was_loaded\n{plain}",
        }
    )
    out = run.again(".", "-j1")
    assert [test["status"] for test in out.tests] == ["PASS", "PASS"], out.text
