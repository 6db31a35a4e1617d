import re
from pathlib import Path

import pytest

from goldtest import filecheck
from goldtest.failure import Span
from goldtest.importer import assertions, errors
from goldtest.tvmapi.recording.hooks import Recorder
from goldtest.update.new_file import layout, naming, wrapping
from goldtest.update.new_file.draft import Draft, Piece


def test_hooks_are_undone():
    import tvm

    def hooked():
        return [
            tvm.transform.Pass.__call__,
            tvm.ir.assert_structural_equal,
            tvm.tirx.transform.UnrollLoop,
            tvm.IRModule.__getitem__,
        ]

    before = hooked()
    with Recorder().hooks:
        assert not {*before} & {*hooked()}
    assert hooked() == before


@pytest.mark.parametrize("message", ["shape [[2]] of {{x}}", "first\nsecond", "a [", "C:\\"])
def test_a_raises_pattern_matches_its_message_and_no_other(message):
    error = ValueError(f"so\nthen {message} ends")
    pattern, notes = errors.pattern(errors.Caught(error, re.escape(message), ("", 1)))
    assert not notes and "\n" not in pattern
    assert filecheck.search(pattern, Span("", 1), f"ValueError: {error}", {})
    assert not filecheck.search(pattern, Span("", 1), "ValueError: so\nthen first ends", {})


def test_file_names_are_distinct_and_discoverable():
    modules = ["/t/a/test_x.py", "/t/a/x_test.py", "/t/b/test__x.py", "/t/b/test_conftest.py"]
    names = ["a/x.py", "a/x-2.py", "b/x.py", "b/cases.py"]
    assert naming.files(modules) == dict(zip(modules, map(Path, names), strict=True))


def test_a_long_value_is_wrapped_and_keeps_its_meaning():
    value = {"é" * 40: [list(range(-30, 30)), ("only" * 21,) * 2], "b": ("one" * 29,)}
    source = wrapping.assignment("value", repr(value))
    names = {}
    exec(source, names)
    assert names["value"] == value
    assert max(map(len, source.splitlines())) <= wrapping.WIDTH


def test_an_input_stays_in_a_case_that_has_other_script():
    before = Piece("before", "@T.prim_func\ndef before(): pass\n")
    argument = Piece("kernel", "@T.prim_func\ndef kernel(): pass\n")
    drafts = [
        Draft("a", "a", "", ("One",), (before,), "EXPECT: unchanged"),
        Draft("b", "b", "", ("Two(kernel)",), (before, argument), "EXPECT: unchanged"),
    ]
    assert layout.text("test_x.py", "", layout.cases(drafts)).count("def before") == 2


def asserts_twice(sch):
    assert sch.is_fine()
    sch.split()
    assert sch.is_fine()


def test_an_assertion_is_lost_if_a_case_has_it_less_often_than_the_test():
    once = "assert sch.is_fine()\n"
    assert assertions.others([asserts_twice], None, [], [once, once]) == [once.strip()]
    assert assertions.others([asserts_twice], None, [], [once * 2]) == []
