import pytest

from goldtest.suite import NamedTarget, Suite


def kernel(name="before", value=1):
    return (
        f'@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer((4,), "int32")):\n    A[0] = {value}\n'
    )


def ids(units):
    return [test.id.removeprefix("t.py::") for unit in units for test in unit.tests]


def bound(case):
    return [name for statement in case.code for name in statement.binds]


def test_ids_follow_rows_targets_and_via(plan):
    units = plan(
        "# PARAM: n in [4, 8], m in range(1, n) if n * m in (4, 8)\n"
        "# RUN: a\n# CHECK: x\n"
        '# EXEC: cuda(arch="sm_80"), via=export\n# EXEC: llvm, llvm(mcpu="x")\n'
        "# EMIT: cuda, prefix=CUDA\n# CUDA: x\n" + kernel()
    )
    assert [unit.params for unit in units] == [{"n": 4, "m": 1}, {"n": 4, "m": 2}, {"n": 8, "m": 1}]
    ends = ["", "-CUDA", "-cuda-export", "-llvm", "-llvm-2"]
    assert ids(units[:1]) == [f"t[n=4-m=1{end}]" for end in ends]
    assert [test.target for test in units[0].tests] == [None, "cuda", "cuda", "llvm", "llvm"]


def test_a_param_binds_several_names_at_once(plan):
    (unit,) = plan("# PARAM: a, b in [(1, 2)], (c, d) in [(a, 4)]\n# CHECK: x\n" + kernel())
    assert unit.params == {"a": 1, "b": 2, "c": 1, "d": 4}


def test_a_target_may_be_a_param_or_a_suites_name(plan):
    suite = Suite(targets={"phone": NamedTarget({"kind": "opencl"})})
    units = plan('# PARAM: t in ["c", "phone"]\n# EXEC: t\n' + kernel(), suite)
    assert [(u.tests[0].target, u.tests[0].kind) for u in units] == [
        ("c", "c"),
        ("phone", "opencl"),
    ]


def test_a_case_replaces_some_directives_and_adds_to_others(plan):
    header = "# RUN: a\n# CHECK: h\n# VERIFY: idempotent\n# CONFIG: opt_level=1, x.y=2\n# EXEC: c\n"
    own = "# RUN: b\n# CHECK: o\n# VERIFY: roundtrip\n# CONFIG: opt_level=3\n# EXEC: llvm\n"
    first, second = (u.case for u in plan(f"{header}{kernel()}# CASE: one\n# CASE: two\n{own}"))
    assert [step.text for step in (*first.steps, *second.steps)] == ["a", "b"]
    assert [check.pattern.text for check in second.checks] == [" h", " o"]
    assert [word.text for word in second.verify] == ["idempotent", "roundtrip"]
    assert {a.key.text: a.value.text for a in second.config} == {"opt_level": "3", "x.y": "2"}
    assert [line.targets[0].name for line in second.execs] == ["llvm"]


def test_the_parts_of_a_split_file_inherit_little(plan):
    first = f"# RUN: a\n# CHECK: one\n# XFAIL: *\nsize = 4\n{kernel('f')}{kernel('expected')}"
    units = plan(f"{first}# -----\n# CHECK: two\n{kernel('g')}")
    second = units[1].case
    assert ids(units) == ["1", "2"]
    assert [step.text for step in second.steps] == ["a"]
    assert [check.pattern.text for check in second.checks] == [" two"]
    assert (second.conditions, second.golden, bound(second)) == ((), None, ["size", "g"])


def test_a_headers_code_waits_for_the_definition_that_replaces_its_own(plan):
    header = f"# CHECK: x\nn = 1\nother = 2\n{kernel(value='n')}"
    text = (
        f"{header}# CASE: replaced\nn = 5\n# CASE: built_on\nn = n + 1\n# CASE: own\n{kernel('f')}"
    )
    replaced, built_on, own = (unit.case for unit in plan(text))
    assert bound(replaced) == ["other", "n", "before"]
    assert bound(built_on) == ["n", "other", "n", "before"]
    assert (own.input_name, bound(own)) == ("f", ["n", "other", "f"])


def test_a_syntax_error_costs_its_own_case(plan):
    units = plan(f"# CHECK: x\n{kernel()}# CASE: a\nx = (\n# CASE: b\ny = '\n# CASE: c\n")
    assert [bool(unit.tests[0].mistakes) for unit in units] == [True, True, False]


def test_a_golden_is_found_by_its_name_or_after_expect(plan):
    text = f"# RUN: a\n{kernel()}# CASE: a\n{kernel('expected')}# CASE: b\n# EXPECT:\n{kernel('after')}"
    text += "# CASE: c\nExpected = before\n"
    goldens = [unit.case.golden for unit in plan(text)]
    assert [(g.name, g.computed) for g in goldens] == [
        ("expected", False),
        ("after", False),
        ("Expected", True),
    ]


CHECKED = "# RUN: a\n# CHECK: x\n" + kernel()


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (kernel(), 1, "has no directive"),
        ("# RUN: a\n" + kernel(), 1, "checks nothing"),
        ("# CHECK: a\n", 1, "has no input"),
        (CHECKED + "# RUN: b\n", 6, "a second RUN"),
        (CHECKED + kernel(), 6, "defined again"),
        (CHECKED + kernel("Before"), 6, "both Before and before"),
        (CHECKED + kernel("After"), 6, "nothing uses it"),
        (CHECKED + "def test_it():\n " + kernel("x").replace("\n", "\n "), 6, "nothing uses it"),
        (CHECKED + kernel("expected") + kernel("expected", 2), 9, "defined again"),
        (CHECKED + kernel("Expected") + kernel("expected"), 9, "nothing compares"),
        (CHECKED + "# EXPECT: unchanged\n" + kernel("expected"), 7, "nothing compares"),
        (CHECKED + "# EXPECT: text\n" + kernel("expected"), 7, "not of the form"),
        (CHECKED + "# RAISES: x\n", 2, "needs an output"),
        (CHECKED + "# PARAM: n in [1, 2]\nn = 3\n", 7, "replaces the PARAM"),
        ("# RUN: a\n# RAISES: x\n" + kernel() + kernel("expected"), 6, "nothing compares"),
        ("# RUN: a\n# RAISES@+1: x\n" + kernel(), 2, "only a parser's error"),
        (CHECKED + "# CASE: a\n# CASE: a\n", 7, "a case of this name"),
        (CHECKED + "# CASE: two words\n", 6, "unexpected 'words'"),
        (CHECKED + kernel("after") + "# CASE: a\n", 6, "nothing uses it"),
        (CHECKED + "# REF: A=1\n# CASE: a\n", 6, "no case uses the header's REF"),
        (CHECKED + "# CASE: a\n# RAISES: x\n", 2, "no case uses the header's CHECK"),
        (CHECKED + kernel("expected") + "# CASE: a\n# EXPECT: unchanged\n", 6, "in no case"),
        (
            CHECKED + "# CASE: a\n# EMIT: c, prefix=SRC\n# SRC: x\n# CASE: b\n# SRC: y\n",
            10,
            "no EMIT",
        ),
        (CHECKED + "# CASE: a\nBefor = before\n", 7, "'Befor' is no input"),
        (CHECKED + "# CASE: a\n" + kernel("After"), 7, "replace the header's input"),
        (CHECKED + "class TestIt:\n " + kernel("expected").replace("\n", "\n "), 6, "nothing uses"),
        (CHECKED + "if True:\n " + kernel("other").replace("\n", "\n "), 6, "nothing uses it"),
        (CHECKED + kernel("expected") + "# EXPECT:\n" + kernel("g"), 6, "nothing compares"),
        (CHECKED + "@cache\ndef test_it(): pass\\\n#\nAfter = 1\n", 9, "nothing uses it"),
        (CHECKED + "<<<<<<< HEAD\n", 6, "merge conflict"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_would_pass_by_accident_is_a_mistake(mistakes, text, line, message):
    shown = mistakes(text).splitlines()
    assert any(row.startswith(f"t.py:{line}:") and message in row for row in shown), shown


def test_a_raising_case_may_stand_under_a_header_that_checks_outputs(mistakes):
    assert mistakes(CHECKED + "# CASE: works\n# CASE: raises\n# RAISES: x\n") == ""


def test_a_string_with_no_end_hides_no_case(plan):
    units = plan(CHECKED + '# CASE: a\nx = """\n# CASE: b\n# CASE: c\n"""A docstring."""\n')
    assert [(u.case.name, bool(u.tests[0].mistakes)) for u in units] == [
        ("a", True),
        ("b", False),
        ("c", False),
    ]


@pytest.mark.parametrize(
    ("fault", "spreads"), [("# CHEKC: x\n", False), ("def f(:\n", False), ("# EXEC: ,\n", True)]
)
def test_a_fault_of_the_first_part_spreads_only_if_it_is_inherited(plan, fault, spreads):
    first, second = plan(f"size = 4\n{CHECKED}{fault}# -----\n# CHECK: x\n{kernel('g')}")
    assert first.tests[0].mistakes
    assert (bool(second.tests[0].mistakes), bound(second.case)) == (spreads, ["size", "g"])


def test_cases_see_what_the_header_declares_above_its_golden(plan):
    header = f"# RUN: a\n# EXPECT:\nn = 1\n{kernel('expected', 'n')}"
    (unit,) = plan(f"{header}# CASE: a\n{kernel(value='n')}")
    assert [statement.binds for statement in unit.case.golden.statements] == [("expected",)]


def test_a_value_below_the_golden_is_too_late_for_the_header(mistakes):
    header = f"# RUN: a\nn = 1\n{kernel(value='n')}# CASE: a\n"
    assert "t.py:8:1: this changes 'n'" in mistakes(f"{header}expected = before\nn = 8\n")
    assert not mistakes(f"{header}n = 8\nexpected = before\n")


@pytest.mark.parametrize("shadow", ['interp = Target("llvm")', '# PARAM: interp in ["llvm"]'])
def test_a_case_that_runs_on_interp_cannot_define_it(mistakes, shadow):
    found = mistakes(f"# EXEC: interp\n{shadow}\n{kernel()}")
    assert found.startswith("t.py:2:") and "'interp' is goldtest's interpreter" in found


def test_another_case_may_use_the_name_interp(mistakes):
    assert not mistakes(
        f"# EXEC: llvm\n# REF: A=interp(1, [1], [1])\ninterp = np.interp\n{kernel()}"
    )


def test_prove_is_a_directive_in_every_suite(mistakes):
    suite = Suite(comment_words=frozenset({"PROVE"}))
    assert "t.py:1:" in mistakes(f"# PROVE: by induction\n{CHECKED}", suite)
    assert "cannot be a prefix" in mistakes(f"# EMIT: c, prefix=PROVE\n{CHECKED}")
