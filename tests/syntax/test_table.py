"""Every row of the table of directives is consumed by something."""

import dataclasses
import re
from pathlib import Path

import pytest

from goldtest.plan.model import Case
from goldtest.syntax.directives import TABLE, Inheritance, IrCheck, Modifies, OwnTest, Setting

INPUT = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 1

def other(mod):
    return before.with_body(tirx.BufferStore(before.params[0], 2, [0]))
"""
PASSING = "# CHECK: A[0]"
# For each directive, a passing case and a body with which that case passes no longer.
PROBES = {
    "RUN": ("# CHECK: A[0] = 1", "other"),
    "CONFIG": (PASSING, "no_such_key=1"),
    "TARGET": (PASSING, '"no such tag"'),
    "PARAM": (
        "# CHECK: A[0]\n# VERIFY: bound\ndef bound(a, b): return 'n' not in globals()",
        "n in [1]",
    ),
    "TIMEOUT": (PASSING, "0"),
    "ALLOW": (
        "# VERIFY: same\n# RUN: keep\ndef keep(m): seen.append(m); return m\nseen = []\ndef same(a, b): return seen[0]['main'].same_as(a['main'])",
        "mutation",
    ),
    "RAISES": ("# RUN: other", "anything"),
    "EXPECT": (f"# RUN: other\n{PASSING}", "unchanged"),
    "CHECK": ("# VERIFY: well_formed", "no such text"),
    "FILECHECK": (PASSING, "match_full_lines"),
    "VERIFY": (f"{PASSING}\ndef never(a, b): return False", "never"),
    "EMIT": (PASSING, "c\n# C: no such text"),
    "EXEC": (f"# RUN: other\n{PASSING}", "llvm"),
    "INPUT": ("# EXEC: llvm\n# REF: A=1", "A=0 => A=2"),
    "REF": ("# EXEC: llvm\n# RUN: tirx.RemoveNoOp", "A=2"),
    "RAISES-BUILD": ("# EXEC: llvm\n# RUN: tirx.RemoveNoOp", "anything"),
    "RAISES-EXEC": ("# EXEC: llvm\n# RUN: tirx.RemoveNoOp", "anything"),
    "EVAL": (PASSING, "1 + 1 => 3"),
    "PROVE": (f"# RUN: other\n{PASSING}", ""),
    "REQUIRES": (PASSING, "false"),
    "UNSUPPORTED": (PASSING, "true"),
    "XFAIL": (PASSING, "*"),
}


def test_each_directive_changes_a_verdict(run):
    assert {*PROBES, "CASE"} == set(TABLE)
    source = INPUT
    for name, (case, body) in PROBES.items():
        extra = PASSING if name == "RAISES" else ""
        source += f"# CASE: without_{name}\n{case}\n{extra}\n# CASE: with_{name}\n# {name}: {body}\n{case}\n"
    out = run(source)
    for name in PROBES:
        assert {t["status"] for t in out.tests if t["case"] == f"without_{name}"} == {"PASS"}, (
            out.text
        )
        assert {t["status"] for t in out.tests if t["case"] == f"with_{name}"} - {"PASS"}, name


@pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)
def test_what_a_row_names_exists(row):
    match row.use:
        case IrCheck(module) | OwnTest(module):
            path = Path(__file__).parents[2] / "goldtest/checks" / f"{module.replace('.', '/')}.py"
            assert "\ndef check(view" in path.read_text()
        case Modifies(partners):
            assert all(isinstance(TABLE[name].use, IrCheck | OwnTest) for name in partners)
        case Setting(field):
            assert field in {each.name for each in dataclasses.fields(Case)}


@pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)
def test_the_manual_says_how_each_is_inherited(row):
    manual = (Path(__file__).parents[2] / "docs/format.md").read_text()
    assert re.search(rf"^\|[^|]*`{row.name}`", manual, re.M)
    adding = re.search(r"^A case's (.*) add to the header's", manual, re.M)[1]
    adding = adding.replace("check lines", "`CHECK`")
    assert (f"`{row.name}`" in adding) == (row.inheritance is Inheritance.ADDS)
