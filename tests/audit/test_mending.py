"""A primitive is accused only if its schedule ends wrong."""

from dataclasses import replace

from goldtest.audit import mending
from goldtest.audit.judgements import Judgement, Standing, not_judged
from goldtest.tvmapi.watching.records import RecordedCall

WRONG, PROVED = Judgement(Standing.WRONG, "a race"), Judgement(Standing.PROVED, "")


def call(before, after, name="sch.bind"):
    return RecordedCall(name, "", before, after)


def test_a_wrong_primitive_is_followed_to_the_end_of_its_own_schedule():
    first, last, of_pass = call("a", "b"), call("x", "y"), call("d", "e", "tirx.Simplify")
    results = [
        (first, WRONG),
        (last, WRONG),
        (call("b", "c"), not_judged("undefined")),
        (call("c", "d"), not_judged("undefined")),
        (of_pass, WRONG),
    ]
    assert mending.sequels(results) == {first.key: replace(first, after="d")}


def test_it_stays_wrong_only_if_that_end_is_wrong():
    assert mending.in_the_end(WRONG, WRONG) is WRONG
    for end in (PROVED, not_judged("too large"), None):
        assert mending.in_the_end(WRONG, end).standing is Standing.NOT_JUDGED
