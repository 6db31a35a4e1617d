"""One import of the pytest files in Inputs/, looked at from many sides."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

INPUTS = Path(__file__).with_name("Inputs")


@pytest.fixture(scope="module")
def imported(run_module):
    run_module.write({f"test_{path.name}": path.read_text() for path in INPUTS.glob("*.py")})
    outcome = run_module.command("import", ".", "-o", "out", "-j1", "--json", "account.json")
    assert outcome.code == 0, outcome.text
    out = outcome.folder / "out"
    tests = json.loads((outcome.folder / "account.json").read_text())["tests"]
    files = {path.stem: path.read_text() for path in out.glob("*.py")}
    cases = {
        section.partition("\n")[0]: section
        for text in files.values()
        for section in text.split("# CASE: ")[1:]
    }
    account = {test["test"].rpartition("::test_")[2]: test for test in tests}
    return SimpleNamespace(out=out, text=outcome.text, files=files, cases=cases, account=account)


@pytest.mark.parametrize(
    "case, lines",
    [
        ("config", ['# CONFIG: tirx.UnrollLoop={"auto_max_step": 4}', "def expected("]),
        ("config", ["# Short loops are unrolled.", "# COM: Check: both", "# COM: CHECK: this"]),
        ("raises_for_a_missing_name", ["Cannot find a block with the name: absent"]),
        ("unchanged", ["# EXPECT: unchanged"]),
        ("symbol_ignored", ["def expected("]),
        ("bodies", ["def expected(", "NOTE: the test compares the bodies alone"]),
        ("one_function", ["# EXPECT: func=rolled"]),
        ("idempotent", ["# VERIFY: idempotent"]),
        ("passes_on_both_sides", ['"sm_80"})) | tirx.UnrollLoop\n', "after=(tirx.BindTarget("]),
        (
            "rows",
            ['# PARAM: (lanes, dtype) in [(4, "float32"), (8, "int32")]', "((lanes,), dtype)"],
        ),
        ("rows", ['# TARGET: llvm(mcpu="skylake", mtriple="x86_64-linux-gnu")']),
        ("raises", ["# RUN: tirx.RemoveNoOp | tirx.VectorizeLoop\n", "vectorize loop with extent"]),
        ("free_variables", ["# ALLOW: free_vars", "A[0] = y"]),
        ("own_pass", ["# RUN: Replace(True)", "prim_func_pass(opt_level=0)\nclass Replace:"]),
        ("scheduled_input", ["# RUN: schedule(primitives) | s_tir.LowerInitBlock", "T.grid(2, 4)"]),
        ("own_statements", ["# PARAM: factors in [[2, 4], [None, 4]]", "# VERIFY: trace"]),
        ("own_statements", ["def primitives(s):", "    assert s.get(outer).extent == 2\n"]),
        ("own_statements", ["NOTE: the test ignores global_symbol", "only through JSON"]),
        ("own_statements", ["def before(", "for outer, inner in T.grid(2, 4)"]),
        ("own_statements", ['    assert len(s.get_loops("A")) == 2\n']),
        ("exact_symbol", ["# EXPECT: unchanged", "def before("]),
        ("recorded_calls", ["loop2 = sch.fuse(loop0, loop1)", "sch.split(loop3, factors=[1, 8])"]),
        ("applied_trace", ["sch.split(loop=l1, factors=[2, 4]"]),
        ("Tiling.attribute", ["sch.split(loop0, [None, 4])"]),
        ("two_errors", ["primitive 'compute-inline'", "output block"]),
        ("two_errors-2", ["[2, 4])\n    sch.split(outer, [None, None])", "takes an earlier one"]),
        ("intrinsic", ['register("importer_test.sevens", four_sevens, four_sevens_call']),
        ("seeded", ["    sch.seed(5)\n"]),
        ("only_asserts", ["# VERIFY: well_formed", '    assert "T.parallel(8)" in text']),
        ("pass_keeps_schedule", ["# RUN: s_tir.LowerInitBlock", "# EXPECT: unchanged"]),
        ("skip_marks", ["# REQUIRES: module=json && !windows && !python<3.9 && llvm\n"]),
        ("skip_marks", ["NOTE: not carried over: the skip if sys.maxsize < 100"]),
        ("input_without_script", ["def before():", "# ALLOW: ill_formed"]),
        ("golden_without_script", ["def expected():\n    return bound_twice('new')"]),
        ("golden_without_builder", ["# EXPECT: text", "NOTE: the golden is compared as text"]),
        ("Unrolling.subtests-2", ["# EXPECT: unchanged"]),
        ("Unrolling.unittest_raises", ["target None{{ *$}}"]),
        ("lucky", ["NOTE: the test is marked xfail"]),
        ("output_from_import", ["# CONFIG: tirx.UnrollLoop", "def expected("]),
        ("expectation_from_import", ["# VERIFY: deterministic"]),
        ("disabled_in_vain", ['disabled_pass=["tirx.UnrollLoop"]']),
        ("callback_in_a_loop", ['# PARAM: key in ["a", "b"]']),
        ("registration_of_the_module", ['@tvm.register_global_func("importer_test.keep"']),
        ("distributed", ["from tvm.script.parser import relax as R"]),
        ("two_targets", ["# TARGET: c\n", "NOTE: the input is what tirx.RemoveNoOp made"]),
        (
            "config_for_one_step",
            ["RemoveNoOp | tirx.UnrollLoop", "NOTE: the test gives this CONFIG"],
        ),
        ("instrument", ["NOTE: the instrument PassTimingInstrument"]),
        ("tensor_and_builder", ['{Before["main"].params[1]: stored("graphs.', "R.const(stored("]),
        ("shared_pattern", ["node = wildcard()", 'is_op("relax.add")(node, node)']),
        ("callback", ["accepted = False", "lambda context: accepted"]),
        ("registration", ['@tvm.register_global_func("importer_test.verdict"']),
    ],
)
def test_carries_over(imported, case, lines):
    assert case in imported.cases, imported.text
    for line in lines:
        assert line in imported.cases[case]


@pytest.mark.parametrize(
    "test, reason",
    [
        ("reparsed_output", "made from the pass's own output"),
        ("rebuilt_output", "made from the pass's own output"),
        ("changed_output", "changes the pass's output"),
        ("only_asks", "outside an assertion"),
        ("two_settings", "under two settings"),
        ("copied_attributes", "made from the pass's own output"),
        ("expression", "smaller than a function"),
        ("only_builds", "by other means"),
        ("schedule_against_itself", "the output with itself"),
        ("schedule_of_a_rule", "made inside TVM"),
        ("wrong", "fails under pytest"),
        ("teardown", "fails under pytest"),
        ("skipped", "skips it"),
        ("no_pass", "applies no pass"),
        ("state_outside_the_case", "does not pass"),
        ("unwritable_argument", "cannot be written down"),
    ],
)
def test_leaves_out_with_a_reason(imported, test, reason):
    entry = imported.account[test]
    assert (entry["status"], entry["cases"]) == ("left out", [])
    assert reason in entry["reasons"][0]["text"]
    assert entry["test"] in imported.text
    assert test not in imported.cases


def test_accounts_for_every_test(imported):
    sources = "".join(path.read_text() for path in INPUTS.glob("*.py"))
    assert {name.partition("[")[0] for name in imported.account} == {
        *re.findall(r"def test_(\w+)", sources)
    }


@pytest.mark.parametrize(
    "test, case, assertion",
    [
        ("more_assertions", "more_assertions", "assert 'for ' not in str(mod)"),
        ("method", "Unrolling.method", "self.assertEqual(len(after.functions), 1)"),
        ("conjunction", "conjunction", "assert not after.attrs"),
        ("raising_fixture", "raising_fixture", "raise ValueError('attributes')"),
        ("later_match", "later_match", "caught.match('extent')"),
    ],
)
def test_names_the_assertions_that_it_drops(imported, test, case, assertion):
    note = f"not carried over: {assertion}"
    assert imported.account[test]["notes"] == [note]
    assert f"# NOTE: {note}" in imported.cases[case]
    assert note in imported.text
    assert imported.account["config"]["notes"] == []


def test_puts_what_is_common_into_the_header(imported):
    kernels, graphs = (imported.files[name].split("# CASE:")[0] for name in ("kernels", "graphs"))
    assert kernels.startswith("# Tests of TIR passes") and "# RUN: tirx.UnrollLoop\n" in kernels
    assert "class Before:" in graphs and "import is_op, wildcard" in graphs
    assert imported.files["graphs"].count("class Before:") == 1


def test_leaves_only_its_files(imported):
    names = sorted(re.sub(r"\.[0-9a-f]{12}", "", path.name) for path in imported.out.iterdir())
    assert names == ["graphs.npy", "graphs.py", "kernels.py", "schedules.py"]


def test_the_cases_pass_and_notice_a_pass_that_stops_working(imported, run_module):
    lazy = imported.files["kernels"].replace('"auto_max_step": 4', '"auto_max_step": 1')
    run_module.write({"lazy.py": lazy})
    outcome = run_module.again("out", "lazy.py", "-j1", "--strict")
    statuses = {test["id"]: test["status"] for test in outcome.tests}
    written = {case for entry in imported.account.values() for case in entry["cases"]}
    assert {i.partition("[")[0] for i in statuses if i.startswith("out")} == written
    assert {status for i, status in statuses.items() if i.startswith("out")} == {"PASS"}
    for case in ("config", "symbol_ignored", "bodies", "one_function", "passes_on_both_sides"):
        assert statuses[f"lazy.py::{case}"] == "FAIL"
        (test,) = (test for test in outcome.tests if test["id"] == f"lazy.py::{case}")
        assert "the output differs from" in test["message"]


def test_schedule_cases_notice_a_primitive_that_does_something_else(imported, run_module):
    changed = (
        imported.files["schedules"]
        .replace("[2, 4])", "[4, 2])")
        .replace("sch.parallel(", "sch.unroll(")
        .replace('sch.compute_inline("A")', "sch.split(*sch.get_loops('A'), [None, None])")
    )
    run_module.write({"changed.py": changed})
    tests = {test["id"]: test for test in run_module.again("changed.py", "-j1").tests}
    for case, why in [
        ("exact_symbol", "differs from"),
        ("skip_marks", "differs from"),
        ("only_asserts", "AssertionError"),
        ("two_errors", "the error does not match"),
    ]:
        assert tests[f"changed.py::{case}"]["status"] == "FAIL"
        assert why in tests[f"changed.py::{case}"]["message"]


def test_says_that_a_failed_call_is_not_repeated(imported):
    notes = imported.account["goes_on_after_an_error"]["notes"]
    assert "not carried over: that a failed compute_inline changes nothing" in notes


def test_says_which_tests_apply_a_primitive(imported):
    assert imported.account["only_builds"]["schedules"]
    assert not imported.account["config"]["schedules"]
