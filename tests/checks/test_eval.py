"""EVAL: its comparison, its errors, and the proof of TVM's answers."""

import pytest

HEADER = """
import dataclasses
Pair = dataclasses.make_dataclass("Pair", ["a", "b"])
arith = getattr(tvm, "sym", None) or tvm.arith
x, y = tirx.Var("x", "int32"), tirx.Var("y", "int32")
n = tirx.Var("n", "int64")
table = relax.Var("table", R.Tensor((n, 4), "float32"))
simplify = arith.Analyzer().simplify
def type_of(call):
    return relax.BlockBuilder().normalize(call).ty
"""
KERNEL = '@T.prim_func(s_tir=True)\ndef before(A: T.Buffer((1,), "int32")):\n    A[0] = 1\n'

LINES = {
    "simplify(x + 1 - 1) => x": "PASS",
    "x + 1 => y + 1": "the value is `x + 1`, but the line says `y + 1`",
    'x => tirx.Var("x", "int32")': "two variables of one name",
    "simplify(x - x) => 0": "PASS",
    "simplify(x - x) => T.int64(0)": "the value is `0`",
    "simplify(x - x) => False": "the value is `0`",
    "simplify(x == x) => True": "PASS",
    "x < y => True": "the value is `x < y`",
    "x == y => tirx.EQ(x, y)": "PASS",
    "x == y => y == x": "the value is `x == y`",
    'type_of(R.exp(table)) => R.Tensor((n, 4), "float32")': "PASS",
    'type_of(R.exp(table)) => R.Tensor(dtype="float32", ndim=2)': "the line says",
    '(table.ty.shape, table.ty.dtype) => ((n, 4), "float32")': "PASS",
    "tvm.runtime.convert([x, [1]]) => (x, [1])": "PASS",
    "[x, y] => [x]": "the value is `[x, y]`",
    "tvm.runtime.convert({x: 1, y: 2}) => {y: 2, x: 1}": "PASS",
    "{x: 1, y: 2} => {x: 2, y: 1}": "the line says",
    "arith.IntervalSet(x, 3) => arith.IntervalSet(x, 3)": "PASS",
    "arith.IntervalSet(x, 3) => arith.IntervalSet(x, 4)": "max_value=4",
    'np.array([[1, np.nan]]) => [[1, float("nan")]]': "PASS",
    'np.array(np.nan, "bfloat16") => float("nan")': "PASS",
    "Pair(x + 1, 2) => Pair(x + 1, 2)": "PASS",
    "Pair(x + 1, 2) => Pair(y + 1, 2)": "the line says",
    "{1: x}.values() => [x]": "PASS",
    "R.const([1, 2]) => R.const([1, 3])": 'the value is `R.const([1, 2], "int32")`',
    "np.ones(3) => 1": "the value is `[1.0, 1.0, 1.0]`",
    "np.int64(1) => [1]": "the value is `1`",
    '"a => b # c" => "a => b # c"': "PASS",
    "type_of(R.sum(table, 2)) => raises ValueError: {{.*}}out of range": "PASS",
    "type_of(R.sum(table, 2)) => raises TypeError": "the error does not match",
    "type_of(R.sum(table, 1)) => raises Error": "the line says `raises Error`",
    "type_of(R.sum(table, 2)) => 1": "the expression raised ValueError",
    'tirx.Var("v", "flaot32") => raises unknown dtype': "PASS",
}
TYPOS = [
    "type_of(R.sum(tabel, 2)) => raises Error",
    "type_of(R.summ(table, 2)) => raises Error",
    "tvm.script.nope => raises Error",
    "type_of(R.sum(table, axs=2)) => raises Error",
    "table.tyy => raises Error",
    "[1][2] => raises Error",
    'int("x") => raises ValueError',
    'tirx.Var("v", "flaot32") => raises ValueError',
    'tvm.ir.Op.get("relax.ad") => raises Error',
    'tvm.target.Target("llvmm") => raises ValueError',
    "simplify(x < y and y < 3) => raises ValueError",
    "x => xx",
    "1 // 0 => 1",
]
PROOFS = {
    "right": ("simplify((x * 4 + 2) // 4) => x", "PASS", "that are proved: 1"),
    "needs_the_range": ("ranged.simplify(x // 8) => 0", "PASS", ""),
    "needs_the_new_range": ("overridden().const_int_bound(x).min_value => 8", "PASS", ""),
    "needs_the_scope": ("within(x > 4, lambda: ranged.can_prove(x > 3)) => True", "PASS", ""),
    "needs_the_clone": ("ranged.clone().const_int_bound(x).max_value => 7", "PASS", ""),
    "type": ('type_of(R.sum(table, 0)) => R.Tensor((4,), "float32")', "PASS", "results have: 1"),
    "type_needs_a_size": ("len(type_of(R.topk(table, 5, 0)).fields) => 2", "PASS", ""),
    "type_needs_room": (
        "type_of(R.strided_slice(table, [0], [0], [5], assume_inbound=True)).ndim => 2",
        "PASS",
        "",
    ),
    "both_sides_divide": (
        "ranged.can_prove_equal(x, x + x // y * 0 + x // y - x // y) => True",
        "PASS",
        "",
    ),
    "wrong_type": ("type_of(R.arange(5, -3, -3)).ndim => 1", "FAIL", "of shape (3,)"),
    "wrong_emitted_type": ("emitted(R.arange(5, -3, -3)).ty.ndim => 1", "FAIL", "of shape (3,)"),
    "open": ("simplify(T.vscale() * 0 + T.vscale()) is None => False", "FAIL", "no counterexample"),
    "no_answer": ("x => x", "ERROR", "nothing is proved"),
    # Each of these has TVM's C++ give a false answer.
    "simplify": ("lie('AnalyzerSimplify', x, lambda: simplify(x // 2 * 2))", "FAIL", "and x is"),
    "can_prove": ("lie('AnalyzerCanProve', True, lambda: ranged.can_prove(x < 7))", "FAIL", "x=7"),
    "scope_has_ended": (
        "within(x > 4, int) or lie('AnalyzerCanProve', True, lambda: ranged.can_prove(x > 4))",
        "FAIL",
        "x > 4 is False",
    ),
    "old_range_is_gone": (
        "lie('AnalyzerSimplify', x * 0, lambda: overridden().simplify(x // 8))",
        "FAIL",
        "x // 8 is 1",
    ),
    "rare": (
        "lie('AnalyzerCanProve', True, lambda: arith.Analyzer().can_prove(x != 123456))",
        "FAIL",
        "x=123456",
    ),
    "bound": (
        "lie('AnalyzerConstIntBound', arith.ConstIntBound(0, 13), lambda: ranged.const_int_bound(x * 2))",
        "FAIL",
        "x * 2 is 14",
    ),
    "residue": (
        "lie('AnalyzerModularSet', arith.ModularSet(4, 0), lambda: ranged.modular_set(x * 2))",
        "FAIL",
        "is wrong",
    ),
    "set": (
        "lie('AnalyzerIntSet', arith.IntervalSet(y, y + 2), lambda: ranged.int_set(x + y, {x: arith.IntervalSet(0, 3)}))",
        "FAIL",
        "x=3",
    ),
    "new_division": (
        "lie('AnalyzerSimplify', x * y // y, lambda: simplify(x))",
        "FAIL",
        "divides by zero",
    ),
    "wider": (
        "lie('AnalyzerSimplify', x.astype('int64') + 2**32, lambda: simplify(x))",
        "FAIL",
        "is wrong",
    ),
    "float": (
        "lie('AnalyzerSimplify', f, lambda: simplify(f * 2))",
        "FAIL",
        "f * 2.0 is",
    ),
}
PROOF_HELPERS = """
f = tirx.Var("f", "float32")
ranged = arith.Analyzer()
ranged.bind(x, tvm.ir.Range(0, 8))
def overridden():
    ranged.bind(x, tvm.ir.Range(8, 16), allow_override=True)
    return ranged
def within(condition, ask):
    with ranged.constraint_scope(condition):
        return ask()
def emitted(call):
    builder = relax.BlockBuilder()
    with builder.testing_scope([]):
        return builder.emit(call)
def lie(name, answer, ask):
    setattr(arith._ffi_api, name, lambda *_: answer)
    ask()
"""


@pytest.fixture(scope="module")
def out(run_module):
    source = HEADER + "# CASE: lines\n" + "".join(f"# EVAL: {line}\n" for line in LINES)
    source += "".join(f"# CASE: typo{i}\n# EVAL: {line}\n" for i, line in enumerate(TYPOS))
    proofs = HEADER + PROOF_HELPERS
    for name, (line, _, _) in PROOFS.items():
        proofs += f"# CASE: {name}\n# PROVE:\n# EVAL: {line}{'' if '=>' in line else ' => None'}\n"
    run_module.write({"t.py": source, "proofs.py": proofs})
    return run_module.again(".", "-j", "1")


def test_each_line_that_fails_is_reported_at_its_place(out):
    message = out["lines[eval]"].message
    assert out["lines[eval]"].status == "FAIL"
    reports = dict(part.split(":", 1) for part in f"\n{message}".split("\nt.py:")[1:])
    for number, (line, wanted) in enumerate(LINES.items(), HEADER.count("\n") + 2):
        assert wanted in reports.get(str(number), "PASS"), line


@pytest.mark.parametrize("index", range(len(TYPOS)), ids=TYPOS)
def test_a_typo_is_an_error(out, index):
    assert out[f"typo{index}[eval]"].status == "ERROR", out[f"typo{index}[eval]"].message


@pytest.mark.parametrize("name", PROOFS)
def test_a_proof_checks_the_answers(out, name):
    _, status, words = PROOFS[name]
    assert out[f"{name}[eval]"].status == "PASS", out[f"{name}[eval]"].message
    assert out[f"{name}[prove]"].status == status, out[f"{name}[prove]"].message
    assert words in out[f"{name}[prove]"].message


def test_lines_go_with_the_rest_of_a_file(run):
    source = f"""
# RUN: tirx.RemoveNoOp
# CHECK: A[0] = 1
# CONFIG: opt_level=1
# CASE: no_input
# PARAM: k in [1, 2]
# EVAL: tvm.transform.PassContext.current().opt_level * k => k
# CASE: both
# EVAL: len(before.params) => 1
{KERNEL}"""
    assert run(source, "--prove").statuses == {
        **{f"no_input[k={k}-eval]": "PASS" for k in (1, 2)},
        **{f"no_input[k={k}-prove]": "UNSUPPORTED" for k in (1, 2)},
        **{"both": "PASS", "both[eval]": "PASS", "both[prove]": "PASS"},
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("# EVAL: 1 + 1", "does not say what is expected"),
        ("# EVAL: 1 => 1  # why", "a comment cannot follow"),
        ("# EVAL: 1 => raises", "ends too early"),
        ("# EVAL: 1 => raises {{(}}", "t.py:1:"),
        ("# EVAL: 1 => 1\n# eval: 1 => 2", "not in capitals"),
        ("# EVAL: 1 => 1\n# EVAL 1 => 2", "no colon"),
        ("# EVL: 1 => 2", "did you mean 'EVAL'"),
        ("# EVAL: 1 => 1\n# CHECK: a", "the case has no input"),
        (f"# EVAL: 1 => 1\n{KERNEL}", "no check uses 'before'"),
        (f"# RUN: tirx.RemoveNoOp\n# EVAL: 1 => 1\n{KERNEL}", "nothing checks the output"),
        ("# RUN: tirx.RemoveNoOp\n# CASE: a\n# EVAL: 1 => 1", "no case uses the header's RUN"),
    ],
)
def test_mistakes(mistakes, source, words):
    assert words in mistakes(source)


@pytest.mark.parametrize(
    ("comments", "prose"),
    [
        ("# eval: 2 + 2 => 4\n# Eval: x\n# EVAL mode is off", ()),
        ("# EVAL: the model is in that mode", ("EVAL",)),
        ("# EMIT: c, prefix=EVAL\n# EVAL: int32_t\n# EVAL-NOT: float", ()),
    ],
)
def test_a_file_may_use_the_word_for_something_else(plan, comments, prose):
    from goldtest.suite import Suite

    (unit,) = plan(f"{comments}\n# CHECK: A\n{KERNEL}", Suite(comment_words=prose))
    assert not unit.case.evals
    assert not any(test.mistakes for test in unit.tests)
