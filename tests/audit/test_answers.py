"""`goldtest audit` on a program that asks TVM's arithmetic."""

import json

PROGRAM = """
import tvm
from tvm import tirx

arith = getattr(tvm, "sym", None) or tvm.arith
x, z = tirx.Var("x", "int32"), tirx.Var("if", "int32")
analyzer = arith.Analyzer()
analyzer.bind(x, tvm.ir.Range(0, 8))
print(analyzer.simplify(x // 8))
analyzer.int_set(x + z, {z: arith.IntervalSet(0, arith.int_set.pos_inf())})
arith.detect_iter_map([x // 2, x % 2], {x: tvm.ir.Range(0, 8)})
with analyzer.constraint_scope(z > 2):
    analyzer.can_prove(z > 0)
    analyzer.const_int_bound(tirx.truncmod(x - z, 3).astype("uint32"))
arith.iter_map_simplify([(1 - x) % 3], {x: tvm.ir.Range(0, 7)})
"""


def test_wrong_answers_become_files_that_fail(run):
    run.write({"asks.py": PROGRAM})
    out = run.command("audit", "-o", "found", "-j", "1", "--json", "calls.json", "asks.py")
    assert (out.code, out.stdout) == (1, "0\n"), out.text
    assert "6 of 6 answers" in out.stderr
    calls = json.loads((run.folder / "calls.json").read_text())["calls"]
    assert {call["name"]: call["verdict"] for call in calls} == {
        "Analyzer.simplify": "proved",
        "Analyzer.int_set": "proved",
        "detect_iter_map": "proved",
        "Analyzer.can_prove": "proved",
        "Analyzer.const_int_bound": "wrong",
        "iter_map_simplify": "wrong",
    }
    assert run.again("found").statuses == {
        f"{name}_answer[{test}]": status
        for name in ("const_int_bound", "iter_map_simplify")
        for test, status in (("eval", "PASS"), ("prove", "FAIL"))
    }
