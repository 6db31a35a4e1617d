import pytest

from goldtest.suite import Suite
from goldtest.syntax import directives, grammar

INPUT = '@T.prim_func(s_tir=True)\ndef before(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
GOOD = "# VERIFY: well_formed\n" + INPUT


@pytest.mark.parametrize(
    ("comment", "column", "texts"),
    [
        ("# CHEKC: a", 3, ["unknown directive 'CHEKC'", "did you mean 'CHECK'?"]),
        ("# CHECK-NXT: a", 3, ["'CHECK-NEXT'"]),
        ("# CHECK_NEXT: a", 3, ["'CHECK-NEXT'"]),
        ("# CHECK-Nxt: a", 3, ["'CHECK-NEXT'"]),
        ("# CHECK{LITERL}: a", 3, ["'CHECK{LITERAL}'"]),
        ("# CHECK-COUNT-x: a", 3, ["unknown directive"]),
        ("# CHECK-COUNT-0: a", 18, ["at least 1"]),
        ("# CHECK : a", 3, ["no colon"]),
        ("# RUN tirx.RemoveNoOp", 3, ["no colon"]),
        ("# RN: tirx.RemoveNoOp", 3, ["'RUN'"]),
        ("# run: tirx.RemoveNoOp", 3, ["not in capitals", "'RUN:'"]),
        ("# Check: any words at all", 3, ["not in capitals"]),
        ("# exec: llvm, rtl=1", 3, ["not in capitals"]),
        ("## CHECK: a", 2, ["would be ignored"]),
        ("# CUDA: a", 3, ["need an EMIT"]),
        ("x = 1  # CHECK: a", 10, ["follows code"]),
        ("# RUN: opt %s | FileCheck %s", 12, ["not a shell command"]),
        ("# RUN: a |", 11, ["ends too early"]),
        ("# RUN: a(1", 11, ["')' is missing"]),
        ("# RUN: a, b", 9, ["unexpected ','"]),
        ("# RUN: a(1 +* 2)", 13, ["not a Python expression"]),
        ("# RUN: a(k=1, k=2)", 15, ["given twice"]),
        ("# RUN: a  # why", 11, ["a comment cannot follow"]),
        ("# RUN: a \\", 10, ["no comment line follows"]),
        ("# RUN: a(\u201cx\u201d)", 10, ["smart quote"]),
        ("# RUN:\u00a0a", 7, ["no-break space"]),
        ("#\u00a0RUN: a", 2, ["no-break space"]),
        ("# RU\u200bN: a", 5, ["zero width space"]),
        ("# CHECK-NOT: a\u00a0b", 15, ["no-break space"]),
        ("# CHECK-NOT: \u201cfloat32\u201d", 14, ["smart quote"]),
        ("# CHECK-NOT: a\f", 15, ["control character"]),
        ("# CHECK-NOT:\va", 13, ["control character"]),
        ("# CHECK-NOT: a\x85", 15, ["control character"]),
        ("#\u00a0CHECK-NOT\u00a0: a", 2, ["no-break space"]),
        ("# a note\u2028# CHECK: a", 12, ["follows another comment"]),
        ("# a note\f# CHECK: a", 12, ["follows another comment"]),
        ("# noqa  # CHECK: a", 11, ["follows another comment"]),
        ("# CHECK-NOT: a  # noqa: E501", 17, ["forbids nothing"]),
        ("// RUN: a", 1, ["start with '#'"]),
        ("# EXEC: llvm, rtl=1", 15, ["unknown option 'rtl'", "'rtol'"]),
        ("# EXEC: llvm, via=exprot", 19, ["'export'"]),
        ("# EXEC: llvm, via=jit, export", 24, ["brackets"]),
        ("# EXEC: lvm", 9, ["unknown target 'lvm'", "'llvm'"]),
        ("# EXEC: rtol=1", 3, ["names no target"]),
        ("# EMIT: llvm, form=lll, prefix=L", 20, ["'ll'"]),
        ("# EMIT: llvm, prefix=RUN", 22, ["cannot be a prefix"]),
        ("# EMIT: llvm, prefix=LL", 3, ["EMIT checks nothing"]),
        ("# EXPECT: unchangd", 11, ["'unchanged'"]),
        ("# ALLOW: illformed", 10, ["'ill_formed'"]),
        ("# FILECHECK: match_full_line", 14, ["'match_full_lines'"]),
        ("# FILECHECK: match_full_lines", 3, ["nothing uses FILECHECK"]),
        ("# VERIFY: idempotnet", 11, ["'idempotent'"]),
        ("# VERIFY: idempotent", 11, ["with no RUN"]),
        ("# CONFIG: 3", 11, ["key=value"]),
        ("# REQUIRES: cdua", 13, ["'cuda'"]),
        ("# REQUIRES: tvm>=new", 13, ["not a version"]),
        ("# REQUIRES: llvm && (c", 23, ["')' is missing"]),
        ("# UNSUPPORTED: target=lvm", 16, ["'llvm'"]),
        ("# UNSUPPORTED: modul=torch", 16, ["'module'"]),
        ('# XFAIL: *, raeson="x"', 13, ["'reason'"]),
        ('# XFAIL: *, match="{{(}}"', None, ["("]),
        ("# REF: A=1", 3, ["nothing uses REF"]),
        ("# INPUT: A=1", 3, ["nothing uses INPUT"]),
        ("# RAISES-EXEC: a", 3, ["nothing uses RAISES-EXEC"]),
        ("# RAISES:", 10, ["ends too early"]),
        ("# CHECK-NEXT: a", None, ["NEXT"]),
        ("# CHECK: [[nowhere]]", None, ["nowhere"]),
        ("# EXPECT:", 3, ["no golden follows"]),
        ("# EXPECT: unchanged", 3, ["compared with itself"]),
        ("# PARAM: n in []", 3, ["no rows"]),
        ("# PARAM: n in sizes", 15, ["unknown name 'sizes'"]),
        ("# PARAM: n in 'ab'", 15, ["a list of values"]),
        ("# PARAM: n in [1], n in [2]", 20, ["given twice"]),
        ("# PARAM: n in [().__class__]", 15, ["cannot be used"]),
        ("# PARAM: n in range(10**9)", 15, ["limit"]),
        ("# PARAM: n in [sum(sum(range(10**6)) for i in range(10**5))]", 15, ["limit"]),
        ("# check : a", 3, ["'CHECK'"]),
        ("# Check-Nxt: a", 3, ["'CHECK-NEXT'"]),
        ("# expect: unchagned", 3, ["not in capitals"]),
        ("# PARAM: n in [9**9**9]", 15, ["limit"]),
        ("# PARAM: n in [[[0] * 9999] * 9999]", 15, ["limit"]),
        ("# PARAM: n in [0] * 10**10", 15, ["limit"]),
        ("# PARAM: n in range(200), m in range(200)", 3, ["10,000 rows"]),
        ("# PARAM: n in range(9999), m in range(9999) if 0", 3, ["limit"]),
        ("# RUN: a(" + "(" * 5000 + ")" * 5000 + ")", None, ["nested"]),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_mistake_is_located_and_explained(mistakes, comment, column, texts):
    shown = mistakes(f"{comment}\n\n{GOOD}")
    assert shown.startswith(f"t.py:1:{column}: " if column else "t.py:1:")
    for text in texts:
        assert text in shown


@pytest.mark.parametrize(
    "comment",
    [
        "# Input: a 4x4 matrix",
        "# Ref: see the paper for this",
        "# Expect: the loop is gone",
        "# TODO: CHECK: this",
        "# TODO(someone): later",
        "# COM: CHECK-NXT: off",
        "# # CHECK: commented out",
        "# Write a line such as # CHECK: a",
        "# COM: x = 1  # CHECK: a",
        "if __name__ == 1" + "+1" * 500 + ": pass",
        "# SPDX-License-Identifier: Apache-2.0",
        "# -*- coding: utf-8 -*-",
        "#!/usr/bin/env python",
        "# ruff: noqa: E501",
        "# RUNNING this is slow",
        "# IR: before the pass",
        "# ----------",
        '"""\n# CHEKC: in a string\n"""',
        "x = '# CHEKC: in a string'",
    ],
)
def test_prose_is_left_alone(mistakes, comment):
    assert mistakes(f"{comment}\n{GOOD}") == ""


def test_a_suite_adds_prose_words_but_cannot_hide_a_directive(mistakes, plan):
    suite = Suite(comment_words=frozenset({"SAFETY", "CHECK"}))
    assert "SAFETY" in mistakes(f"# SAFETY: none\n{GOOD}")
    assert mistakes(f"# SAFETY: none\n{GOOD}", suite) == ""
    assert plan(f"# CHECK: a\n{INPUT}", suite)[0].case.checks


def test_all_of_a_files_mistakes_come_at_once(mistakes):
    shown = mistakes(f"# CHEKC: a\n# RUN: a |\n# REQUIRES: cdua\n{INPUT}def f(:\n")
    places = [line.split(":")[1] for line in shown.splitlines() if line.startswith("t.py")]
    assert places == ["1", "2", "3", "7"]


def test_a_continued_directive_keeps_each_lines_place(plan, mistakes):
    text = "# RUN: a(x | y, f=lambda p, q: p) \\\n  #   | b \\\n# | c(k='|')\n" + GOOD
    steps = plan(text)[0].case.steps
    assert [step.text for step in steps] == ["a(x | y, f=lambda p, q: p)", "b", "c(k='|')"]
    assert [(step.span.line, step.span.column) for step in steps] == [(1, 8), (2, 9), (3, 5)]
    assert "t.py:2:7: unexpected '|'" in mistakes("# RUN: a \\\n#   | | b\n" + GOOD)
    assert "starts another" in mistakes("# RUN: a \\\n# RUN: | b\n" + GOOD)


def test_conditions_bind_as_in_lit(plan):
    (condition,) = plan("# REQUIRES: !cuda || llvm && tvm>=0.27\n" + GOOD)[0].case.conditions
    negation, both = condition.expression.operands
    assert (condition.expression.operator, negation.operator, both.operator) == ("||", "!", "&&")
    assert [feature.text for feature in both.operands] == ["llvm", "tvm>=0.27"]


def test_every_directive_of_the_grammar_has_a_usage_that_parses(plan):
    assert set(directives.USAGE) == {*grammar.directive_names(), "CHECK"}
    for name, usage in directives.USAGE.items():
        text = grammar.DirectiveText.at(f"{name}: {usage}", plan(GOOD)[0].case.span)
        assert directives.directive(name, text).name == name
