"""The update of EVAL lines."""

import pytest

HEADER = """\
arith = getattr(tvm, "sym", None) or tvm.arith
x, other = tirx.Var("x", "int32"), tirx.Var("y", "int32")
table = relax.Var("table", R.Tensor((4, 2), "float32"))
seen = []
def type_of(call):
    return relax.BlockBuilder().normalize(call).ty
def fail(text):
    raise OSError(text)
"""
WRITTEN = {
    "# EVAL: 1+1": "# EVAL: 1+1 => 2",
    "#  EVAL:  1+1  =>": "#  EVAL:  1+1  => 2",
    "# EVAL: 'é=>'   =>   3  ": "# EVAL: 'é=>'   =>   \"é=>\"  ",
    "# EVAL: 3 => (1 +  2)": "# EVAL: 3 => (1 +  2)",
    "# EVAL: 1 + \\\n#   1 => \\\n#   [3, \\\n# 4]": "# EVAL: 1 + \\\n#   1 => \\\n#   2",
    "# EVAL: 1 => no_such_name": "# EVAL: 1 => 1",
    "# EVAL: 1 => raises Error": "# EVAL: 1 => 1",
    "# EVAL: seen": "# EVAL: seen => []",
    "# EVAL: seen.append(1)": "# EVAL: seen.append(1) => None",
    "# EVAL: x * 2 + other": "# EVAL: x * 2 + other => x * 2 + other",
    "# EVAL: tirx.Add(x, 0)": "# EVAL: tirx.Add(x, 0) => T.Add(x, 0)",
    "# EVAL: tirx.any(x < 1, x == 5)": "# EVAL: tirx.any(x < 1, x == 5) => tirx.Or(x < 1, x == 5)",
    "# EVAL: {x: np.float32([0.5, np.inf])}": '# EVAL: {x: np.float32([0.5, np.inf])} => {x: [0.5, float("inf")]}',
    "# EVAL: type_of(R.split(table, 2))": '# EVAL: type_of(R.split(table, 2)) => R.Tuple(R.Tensor((2, 2), dtype="float32"), R.Tensor((2, 2), dtype="float32"))',
    "# EVAL: fail('No way. Really')": "# EVAL: fail('No way. Really') => raises OSError: No way.",
    "# EVAL: fail('In [[b]]') => raises c": "# EVAL: fail('In [[b]]') => raises OSError",
}
REFUSED = {
    "# EVAL: arith.iter_map_simplify([(1 - x) % 3], {x: tvm.ir.Range(0, 7)})": "a wrong answer",
    "# EVAL: fail('now') => 1": "delete the value",
    "# EVAL: tirx.Var('z', 'int32') + 1": "no update can write",
    "# EVAL: 1\n# EVAL: typo": "NameError",
    "# EVAL: tirx.Var('z', 'flaot32')": "a name that does not exist",
    "# PARAM: k in [1, 2]\n# EVAL: k => 1": "rows do not all have this value",
}


def source(lines, refused=REFUSED):
    cases = "".join(f"# CASE: refused{i}\n{text}\n" for i, text in enumerate(refused))
    return HEADER + cases + "# CASE: written\n" + "\n".join(lines) + "\n"


@pytest.fixture(scope="module")
def out(run_module):
    shared = {"shared.py": "# EVAL: k => 0\n# CASE: a\nk = 1\n# CASE: b\nk = 0\n"}
    run_module.write({"t.py": source(WRITTEN).replace("\n", "\r\n").encode(), **shared})
    return run_module.again(".", "--update-goldens", "-j", "1")


def test_only_the_right_sides_change(out, run_module):
    wanted = source(WRITTEN.values()).replace("\n", "\r\n")
    assert (out.folder / "t.py").read_bytes().decode() == wanted
    assert run_module.again("t.py::written").statuses == {"written[eval]": "PASS"}


@pytest.mark.parametrize(("index", "words"), list(enumerate(REFUSED.values())))
def test_a_refusal_says_why(out, index, words):
    assert any(words in t["message"] for t in out.tests if t["case"] == f"refused{index}"), out.text


def test_a_line_of_the_header_stays(out):
    assert "other cases share" in out["a[eval]"].message
    assert (out.folder / "shared.py").read_text().startswith("# EVAL: k => 0\n")
