"""Names that nothing reads: the mistakes and the warnings that planning finds."""

import pytest

from goldtest.failure_text import render_failure


def kernel(name="before", shape="4", dtype='"int32"'):
    signature = f"def {name}(A: T.Buffer(({shape},), {dtype})):"
    return f"@T.prim_func(s_tir=True)\n{signature}\n    A[0] = 1\n"


UNCHANGED = "# RUN: tirx.RemoveNoOp\n# EXPECT: unchanged\n"
HEADER = (
    '# RUN: schedule(transform)\n# CHECK: A\ndtype = "int32"\nN = 4\ntile1 = tile_x = 2\n'
    "def transform(sch):\n    return tile1, tile_x\n" + kernel(shape="N", dtype="dtype")
)


@pytest.fixture
def warnings(plan):
    def warnings(text):
        tests = [test for unit in plan(text) for test in unit.tests]
        assert not any(test.mistakes for test in tests), tests[0].mistakes
        return "\n".join(map(render_failure, dict.fromkeys(w for t in tests for w in t.warnings)))

    return warnings


@pytest.mark.parametrize(
    ("own", "name", "meant"),
    [
        ("def transfrom(sch):\n    pass\n", "transfrom", "transform"),
        ("transfom = lambda sch: None\n", "transfom", "transform"),
        ('dytpe = "int8"\n', "dytpe", "dtype"),
        ('dtypes: str = str("int8")\n', "dtypes", "dtype"),
        ('N, dtpye = 8, "int8"\n', "dtpye", "dtype"),
        ("n = 8\n", "n", "N"),
        ('# PARAM: dytpe in ["int8"]\n', "dytpe", "dtype"),
    ],
)
def test_a_misspelt_override_is_a_mistake(mistakes, own, name, meant):
    found = mistakes(f"{HEADER}# CASE: a\n# CASE: b\n{own}")
    assert f"nothing uses '{name}', so the case runs with the header's '{meant}'" in found


@pytest.mark.parametrize(
    "own",
    [
        'dtypes = ["int8"]\ndtype = dtypes[0]\n',
        "M = 8\ntile2 = tile_y = 3\n_dtype = 1\n",
        "# RUN: schedule(transforms)\ndef transforms(sch):\n    transform(sch)\n",
        "n = 8\n" + kernel(shape='"n"'),
        "sizes = [1]\ndtypes = sizes.pop()\n",
        "for n in range(2):\n    pass\n",
    ],
)
def test_a_name_that_is_only_similar_is_none(warnings, own):
    assert not warnings(f"{HEADER}# CASE: a\n# CASE: b\n{own}")


@pytest.mark.parametrize(
    "text",
    [
        f"# PARAM: n in [1, 2]\n{UNCHANGED}{kernel()}",
        f"# PARAM: m, n in [(1, 2)]\n{UNCHANGED}{kernel(shape='m')}",
        f"# PARAM: n in [1, 2]\n{UNCHANGED}def size(n):\n    return n\n{kernel(shape='size(4)')}",
        f"# PARAM: n in [1, 2]\n{UNCHANGED}{kernel()}# CASE: a\n# CASE: b\n",
    ],
)
def test_an_unread_param(warnings, text):
    assert warnings(text).count("warning: nothing reads the PARAM 'n'") == 1


@pytest.mark.parametrize(
    "text",
    [
        f"# PARAM: n in [1, 2]\n# CHECK: [[#n+1]]\n{kernel()}",
        f"# PARAM: n in [1, 2]\n# RUN: specialize(m=n)\n# CHECK: A\n{kernel()}",
        f"# PARAM: n in [1, 2], m in [n * 2]\n{UNCHANGED}{kernel(shape='m')}",
        f"# PARAM: label, n in [('a', 1)], _again in [1, 2]\n{UNCHANGED}{kernel(shape='n')}",
        f"# PARAM: n in [1, 2]\n{UNCHANGED}{kernel()}# CASE: a\n# CASE: b\n{kernel(shape='n')}",
        f"# PARAM: t in ['llvm', 'c']\n# EXEC: t\n{kernel()}",
        "# PARAM: n in [1, 2]\n# EXEC: c\n" + kernel(shape='"n"'),
        "# PARAM: n in [1, 2]\n# EXEC: c\nfrom _models import before\n",
    ],
)
def test_a_param_that_is_read(warnings, text):
    assert not warnings(text)


def test_a_test_function_that_nothing_calls(warnings):
    text = f"{UNCHANGED}{kernel()}def test_it(*pair):\n    pass\n"
    assert "nothing calls 'test_it'" in warnings(text)
    assert "nothing calls 'test_it'" in warnings(f'{text}if __name__ == "__main__":\n    test_it()')
    assert not warnings(f"# VERIFY: test_it\n{text}")
    assert not warnings(f"{text}# CASE: a\n# CASE: b\ntest_it()\n")


def test_a_headers_input_that_no_case_uses(warnings):
    text = f"{UNCHANGED}{kernel()}# CASE: a\n{kernel()}"
    assert "t.py:3:1: warning: no case uses the header's input 'before'" in warnings(text)
    assert not warnings(f"{text}# CASE: b\n")
    assert not warnings(f"{text}# CASE: b\nbefore = before.with_attr('a', 1)\n")


@pytest.mark.parametrize("name", ["expected_a", "ExpectedFused", "exepcted", "after_unroll"])
def test_a_misnamed_golden_is_no_input_to_bless(plan, name):
    (_, unit) = plan(f"# RUN: tirx.RemoveNoOp\n{kernel()}# CASE: a\n# CASE: b\n{kernel(name)}")
    blocking = [m.message for m in unit.tests[0].mistakes if not m.updatable]
    assert blocking == [
        f"'{name}' is named like a golden, but as the only definition it is the input"
    ]


def test_a_misnamed_golden_beside_another_check(warnings):
    header = f"{UNCHANGED}{kernel()}# CASE: a\n# CASE: b\n"
    assert "named like a golden" in warnings(header + kernel("expected_b"))
    assert not warnings(header + kernel("after_fusion"))
    assert not warnings(header + kernel("unexpected_loop"))
