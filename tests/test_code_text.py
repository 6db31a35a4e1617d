"""Python's text is edited around its strings, and a comment names no encoding by accident."""

import pytest

from goldtest import code_text
from goldtest.failure import Mistake
from goldtest.syntax import source
from goldtest.update.new_file.comments import without_coding_line


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("h.a('x h.b', h.c)  # it's h.d\nh.e", "a('x h.b', c)  # it's h.d\ne"),
        ('"""a "\n h.b""" + h.c', '"""a "\n h.b""" + c'),
        (r"'\' h.a' + '\\' + h.b", r"'\' h.a' + '\\' + b"),
        ("f'h.a {h.b[\"h.c\"]:{h.d}} {{h.e}}'", "f'h.a {b[\"h.c\"]:{d}} {{h.e}}'"),
        ("h.a if'{h.b}' else 0", "a if'{h.b}' else 0"),
    ],
)
def test_only_code_is_replaced(code, wanted):
    assert code_text.replaced(code, r"h\.", "") == wanted


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# RUN: step(decoding=True)\n", 1),
        ("# A comment.\n# RUN: step(decoding=True)\n", 2),
        ("\r\n# RUN: step(encoding=ascii)\r\n# \xe9\r\n", 2),
        ("# RUN: step(encoding=hex)\n", 1),
        ("# RUN: step(encoding=utf16)\n", 1),
        ("\ufeff# RUN: step(encoding=cp1252)\n", 1),
    ],
)
def test_a_line_that_names_an_encoding_by_accident(text, line):
    with pytest.raises(Mistake) as raised:
        source.decode("t.py", text.encode())
    (failure,) = raised.value.failures
    assert failure.span.line == line and "move it down" in failure.hint
    assert failure.span.source[failure.span.column - 1 :].startswith("coding=")
    moved = without_coding_line(text.removeprefix("\ufeff"))
    assert source.decode("t.py", moved.encode()).encoding == "utf-8"
