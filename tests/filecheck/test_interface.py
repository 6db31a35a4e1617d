import subprocess
import sys

import pytest

from goldtest.failure import Mistake, Span
from goldtest.filecheck import CheckLine, Options, match, search, validate

PLACE = Span("golden.py", 1, 9)


def lines(*directives):
    """Each directive is `KIND:pattern`, with no kind for a plain check."""
    return [
        CheckLine("CHECK", *directive.split(":", 1), Span("golden.py", number, 9))
        for number, directive in enumerate(directives, 1)
    ]


def test_validate_reports_every_mistake_once_and_in_place():
    checks = lines("NEXT: a", ":  x   [[V:(]]", ": [[V]]", ":", ": [[sise]]", "LABEL: [[W:a]]")
    found = {failure.span.line: failure for failure in validate(checks, Options(), ["size"])}
    assert sorted(found) == [1, 2, 4, 5, 6]
    assert found[2].span.column == 9 + len("  x   ")
    assert found[5].hint == "did you mean 'size'?"


def test_predefined_variables_are_strings_numbers_and_fit_labels():
    checks = lines("LABEL: f_[[n]]_[[#n+1]]", ": [[dtype]] [[#mul(n,2)]] [[#n+low]]")
    variables = {"n": "4", "low": "-5", "dtype": "float32"}
    assert validate(checks, Options(), variables) == []
    assert match(checks, "f_4_5 float32 8 -1", Options(), variables) == []
    [failure] = match(checks, "f_4_5 float32 9 -1", Options(), variables)
    assert failure.kind == "check"
    assert "dtype = 'float32'" in failure.message
    assert "mul(n,2) = 8" in failure.message


@pytest.mark.parametrize(
    ("directives", "said"),
    [
        ([": absent", "NOT: [[#dtype]]"], "not an integer"),
        ([": [[n:.]]", ": [[#n]]"], "not an integer"),
        ([": [[n:.]]", "LABEL: [[n]]"], "label"),
        ([": [[#n*2]]"], "found '\\*2'"),
        ([": {{((a{255}){255}){255} }}"], "not supported"),
        ([], "no check lines"),
    ],
)
def test_match_raises_for_a_mistake(directives, said):
    with pytest.raises(Mistake, match=said):
        match(lines(*directives), "4 4", Options(), {"n": "4", "dtype": "int8"})


def test_empty_text_fails_even_a_not():
    assert match(lines("NOT: a"), "", Options(), {})


def test_search():
    assert search(" Value{{.*}}: got [[n]] ", PLACE, "ValueError:  got 4", {"n": "4"})
    assert not search("got [[n]]", PLACE, "got 5", {"n": "4"})
    assert not search("got", PLACE, "", {})
    with pytest.raises(Mistake, match="empty"):
        search("  ", PLACE, "anything", {})


def test_each_label_reports_its_own_failure():
    checks = lines("LABEL: f", ": x", ": y", "LABEL: g", "NOT: x")
    assert [each.span.line for each in match(checks, "f\ng\nx", Options(), {})] == [2, 5]


def test_forbidden_match_is_underlined_in_the_text_as_written():
    [failure] = match(lines("NOT: b c"), "é\n    é  b   c d\n", Options(), {})
    assert "2 |     é  b   c d\n           ^^^^^ forbidden" in failure.blocks[0].text


def test_check_out_of_order_is_told_so():
    [failure] = match(lines(": second", ": first"), "first\nsecond\n", Options(), {})
    assert "in order" in failure.hint


def test_excerpt_of_a_huge_input_is_short_and_shows_the_nearest_text():
    rows = ["x = 0; " * 300] * 5000
    rows[3999] += "B[i] = A[i] * T.float32(2.0)"
    [failure] = match(lines(": B[i] = A[i] * T.float32(3.0)"), "\n".join(rows), Options(), {})
    shown = failure.blocks[0].text.split("\n")
    assert len(shown) < 15
    assert max(map(len, shown)) < 160
    at = next(n for n, row in enumerate(shown) if row.startswith("4000 |"))
    assert shown[at][shown[at + 1].index("^") :] == "B[i] = A[i] * T.float32(2.0)"


def test_nested_repeats_do_not_backtrack():
    assert not search("{{^(a+ ?)+$}}", PLACE, "a" * 5000 + "!", {})


def test_import_needs_no_heavy_package():
    code = "import sys, goldtest.filecheck.explain; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"tvm", "numpy", "rich"} & set(loaded)
