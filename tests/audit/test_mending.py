"""A primitive is accused only if its schedule ends wrong."""

import json
from dataclasses import replace

from goldtest.audit import mending
from goldtest.audit.judgements import Judgement, Standing, not_judged
from goldtest.tvmapi.watching.records import RecordedCall

WRONG, PROVED = Judgement(Standing.WRONG, "a race"), Judgement(Standing.PROVED, "")
TWO_STEPS = """\
from tvm import s_tir, te

A = te.placeholder((2, 4), "int32")
k = te.reduce_axis((0, 4))
S = te.compute((2,), lambda i: te.sum(A[i, k], k), "S")
B = te.compute((2, 4), lambda i, j: A[i, j] - S[i], "B")
sch = s_tir.Schedule(te.create_prim_func([A, B]))
row, column = sch.get_loops("B")
sch.bind(row, "blockIdx.x")
sch.bind(column, "threadIdx.x")
sch.set_scope("S", 0, "shared")
sch.compute_at("S", row, preserve_unit_loops=True)
sch.bind(sch.fuse(sch.get_loops("S")[-1]), "threadIdx.x")
"""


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


def test_a_schedule_that_binds_threads_in_two_steps_is_not_accused(run):
    run.write({"p.py": TWO_STEPS})
    out = run.command("audit", "-o", "found", "-j1", "--json", "a.json", "p.py")
    assert out.code == 0, out.text
    messages = [c["message"] for c in json.loads((run.folder / "a.json").read_text())["calls"]]
    assert "its output is faulty, which later primitives mend" in messages
