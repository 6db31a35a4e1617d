"""Seeded properties of the parser and the planner."""

import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldtest.failure import Mistake
from goldtest.failure_text import render_failure
from goldtest.plan import planner
from goldtest.suite import Suite
from goldtest.syntax import directives, source

INPUT = '@T.prim_func(s_tir=True)\ndef before(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
LINES = [f"# {name}: {usage}" for name, usage in directives.USAGE.items()]
LINES += ["# CHECK: a", "# CHECK-NEXT: a", "# CHECK-NOT: a", "# CHECK-COUNT-2: a", "# CUDA: a"]
PIECES = [*LINES, INPUT, INPUT.replace("before", "expected"), "# -----", "# EXPECT:", "'''"]
PIECES += [*"\n\n\n#:\\()[]{}|,=\"'@ \t\f\r\u2028\u00a0", "=>", "&&", "if", "in", "[[", "{{"]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=25),
    st.sampled_from(["", "\n"]),
)
def test_any_text_gives_a_plan_or_a_located_error(pieces, joiner):
    data = joiner.join(pieces).encode()
    try:
        units = planner.plan(source.decode("t.py", data), Suite(), "t.py")
        found = [mistake for unit in units for test in unit.tests for mistake in test.mistakes]
        assert units
    except Mistake as error:
        found = error.failures
    for failure in found:
        assert 1 <= failure.span.line <= data.count(b"\n") + data.count(b"\r") + 1
        assert render_failure(failure).startswith("t.py:")


def _typos(name):
    for at in range(len(name)):
        yield name[:at] + name[at + 1 :]
        for other in string.ascii_letters[::5] + name[at].lower() + "0_-#:. /é\u0421":
            if other != name[at]:
                yield name[:at] + other + name[at + 1 :]


@pytest.mark.parametrize("line", LINES)
def test_one_wrong_character_in_a_name_is_never_ignored(mistakes, line):
    name, _, body = line[2:].partition(":")
    rest = "\n# EMIT: cuda, prefix=CUDA\n# CUDA: b\n# EVAL: 1 => 1\n" + INPUT
    assert mistakes(rest) == ""
    escaped = []
    for typo in _typos(name):
        counts = name.startswith("CHECK-COUNT") and typo[-1].isdigit() and typo[:-1] == name[:-1]
        if not counts and not mistakes(f"# {typo}:{body}{rest}").startswith("t.py:1:"):
            escaped.append(typo)
    assert escaped == []
