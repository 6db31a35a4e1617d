"""goldtest on forks of TVM, whose Python differs from a release's."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

_spec = importlib.util.spec_from_file_location(
    "edited_tvm", Path(__file__).with_name("edited_tvm.py")
)
edited_tvm = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(edited_tvm)
replacing = edited_tvm.replacing

CORE = "script/parser/core"
TOP_LEVEL = """\
# CASE: top
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = {before}

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[0] = {expected}
"""
NESTED = """\
# CASE: nested
# VERIFY: well_formed
def make():
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "int32")):
        A[0] = 1

    return main

before = make()
"""
SAME = TOP_LEVEL.format(before="1", expected="1")


@pytest.fixture
def fork(tmp_path_factory):
    def environment(edits, **more):
        folder = edited_tvm.write(tmp_path_factory.mktemp("fork"), edits)
        return {"PYTHONPATH": str(folder), "GOLDTEST_PLAIN_PARSER": "0", **more}

    return environment


def shortcuts_off(text):
    return [line.split("`")[1] for line in text.splitlines() if "parser shortcut `" in line]


def test_the_function_that_python_makes_of_annotations_is_no_edit(monkeypatch):
    from tvm.script.parser.core.parser import VarTable

    from goldtest.tvmapi.parsing.fast.fingerprints import fingerprint

    name = "tvm.script.parser.core.parser:VarTable"
    before = fingerprint(name)
    monkeypatch.setattr(VarTable, "__annotate_func__", lambda form: {}, raising=False)
    assert fingerprint.__wrapped__(name) == before


def test_added_functions_leave_the_shortcuts_on(run, fork):
    run.write({"t.py": SAME + NESTED})
    out = run.command("t.py", "-v", "-j1", env=fork(edited_tvm.FUNCTION_ADDED))
    assert (out.code, shortcuts_off(out.text)) == (0, []), out.text


@pytest.mark.parametrize(
    ("file", "old", "new", "off"),
    [
        (
            "evaluator",
            "        if isinstance(node, doc.BoolOp):\n",
            "        if getattr(node, 'value', None) == 41:\n            node.value = 42\n"
            "        if isinstance(node, doc.BoolOp):\n",
            ["evaluator"],
        ),
        (
            "evaluator",
            "    return eval(exe, dict_globals)",
            "    value = eval(exe, dict_globals)\n    return 42 if value.__class__ is int and value == 41 else value",
            ["steps", "evaluator"],
        ),
    ],
    ids=["ExprEvaluator", "_eval_expr"],
)
def test_the_meaning_of_an_edited_evaluator_holds(run, fork, file, old, new, off):
    run.write({"t.py": TOP_LEVEL.format(before="A[1] + 41", expected="A[1] + 42")})
    out = run.command("t.py", "-v", "-j1", env=fork({f"{CORE}/{file}.py": replacing(old, new)}))
    assert (out.code, shortcuts_off(out.text)) == (0, off), out.text
    assert "this TVM has changed tvm.script.parser.core.evaluator." in out.text


def test_new_code_that_writes_to_the_table_of_names_turns_its_shortcut_off(run, fork):
    def add(text):
        return f"{text}\ndef forget(self, name):\n    self.var_table.name2value[name].pop()\n"

    run.write({"t.py": SAME})
    out = run.command("t.py", "-v", "-j1", env=fork({"tirx/script/parser/parser.py": add}))
    assert (out.code, shortcuts_off(out.text)) == (0, ["names"]), out.text


def keep_as_alias(text):
    renamed = replacing("= getsourcelines(program)", "= lines_of(program)")(text)
    return f"{renamed}\nlines_of = getsourcelines\n"


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (replacing(" getsourcelines(", " lines_of("), "it has no tvm.script.parser.core.diag"),
        (keep_as_alias, "getsourcelines is not used"),
    ],
    ids=["renamed", "bypassed"],
)
def test_nested_script_is_refused_if_its_patch_does_not_hold(run, fork, edit, said):
    def without_parser(text):
        text = replacing("import Parser\n", "import Parser as Reader\n")(text)
        return replacing("= Parser(", "= Reader(")(text)

    run.write({"t.py": SAME + NESTED})
    env = fork({f"{CORE}/diagnostics.py": edit, f"{CORE}/entry.py": without_parser})
    out = run.command("t.py", "-j1", env=env)
    assert "PASS t.py::top" in out.text and "ERROR t.py::nested" in out.text, out.text
    assert said in out.text and "define it at the top level" in out.text


def without_source(text):
    text = replacing("import Source\n", "import Source as Text\n")(text)
    return replacing("= Source(", "= Text(")(text)


@pytest.mark.parametrize(
    ("command", "edits", "said"),
    [
        (
            ["t.py"],
            {f"{CORE}/entry.py": without_source},
            "has no tvm.script.parser.core.entry.Source",
        ),
        (["passes"], {"script/parser/core/doc_core.py": None}, "doc_core"),
    ],
    ids=["run", "passes"],
)
def test_an_unusable_tvm_gets_one_message(run, fork, command, edits, said):
    run.write({"t.py": SAME + NESTED})
    out = run.command(*command, env=fork(edits))
    assert out.code == 2 and "Traceback" not in out.text, out.text
    assert len([line for line in out.text.splitlines() if said in line]) == 1, out.text


def test_a_checkout_s_version_can_be_stated(run, fork):
    env = fork({"_version.py": None, **edited_tvm.EVALUATOR_EDITED})
    code = "from goldtest.cli import probes; probes._versions(); probes._parser()"
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | env, text=True)
    assert "may be stale" in said and shortcuts_off(said) == ["evaluator"]
    run.write({"t.py": "# REQUIRES: tvm>=0.99\n" + SAME})
    out = run.command("t.py", "-j1", env={**env, "GOLDTEST_TVM_VERSION": "0.99.dev0"})
    assert "PASS t.py::top" in out.text
    out = run.command("t.py", "-j1", env={**env, "GOLDTEST_TVM_VERSION": "main"})
    assert out.code == 2 and "must be a version such as 0.28, not 'main'" in out.text
