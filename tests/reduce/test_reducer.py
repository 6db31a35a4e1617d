"""The reducer and its mutators edit text, so these tests need no TVM."""

import textwrap

import pytest

from goldtest.bug import bug_of
from goldtest.failure import Failure, Kind
from goldtest.reduce.directive_line import DirectiveLine
from goldtest.reduce.mutators import bindings, expressions, loops, schedules, sizes
from goldtest.reduce.parsed import ParsedReproducer, binding_types
from goldtest.reduce.reducer import Reducer
from goldtest.reduce.reproducer import Reproducer, schedule_function

SUM = """\
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "int32"), B: T.Buffer((4,), "int32")):
    for i, k in T.grid(4, 6):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk] * 3
"""


def graph(length):
    lines = [
        f'v{n + 1}: R.Tensor((8,), "int32") = R.{"sign" if n == 37 else "abs"}(v{n})'
        for n in range(length)
    ]
    body = textwrap.indent("\n".join([*lines, f"R.output(v{length})"]), " " * 8)
    heading = '@R.function\ndef main(v0: R.Tensor((8,), "int32")):\n    with R.dataflow():\n'
    return f"{heading}{body}\n    return v{length}\n"


def each_edit(mutator, reproducer, guilty=None):
    types = binding_types(reproducer.module)
    for position in range(len(list(mutator.edits(ParsedReproducer(reproducer, guilty, types))))):
        work = ParsedReproducer(reproducer, guilty, types)
        list(mutator.edits(work))[position]()
        yield work.finish()


def reduced(start, fails, read_ahead=0):
    tried = []

    def first_failing(candidates):
        for candidate in candidates:
            tried.append(candidate)
            if fails(candidate.reproducer):
                list(zip(range(read_ahead), candidates, strict=False))
                return candidate
        return None

    types = binding_types(start.module)
    return Reducer(start, first_failing, "guilty", lambda _: types).run(), len(tried)


def test_a_long_graph_takes_few_trials_and_reading_ahead_changes_nothing():
    start = Reproducer(graph(100), ("first", "guilty", "last"))
    best, trials = reduced(start, lambda each: "R.sign(" in each.module)
    assert best.steps == ("guilty",)
    assert best.module.splitlines()[1:] == [
        'def main(v37: R.Tensor((1,), "int32")):',
        "    return R.sign(v37)",
    ]
    assert trials < 40
    assert reduced(start, lambda each: "R.sign(" in each.module, read_ahead=3) == (best, trials)


def test_a_long_graph_is_halved_from_either_end():
    halves = [each.module for each in each_edit(bindings.KeepHalf(), Reproducer(graph(100)))]
    assert [("R.sign(" in half, "v99" in half) for half in halves] == [(True, False), (False, True)]
    assert all(len(half.splitlines()) < 60 for half in halves)


def test_a_binding_that_was_never_used_survives_other_edits():
    module = graph(3).replace("        R.output", "        idle = R.sign(v1)\n        R.output")
    edited = next(each_edit(bindings.ReturnEarlier(), Reproducer(module))).module
    assert "idle = R.sign(v1)" in edited and "v2" not in edited and "R.output(v1)" in edited


def test_a_dropped_loop_takes_its_axis_and_its_place_in_the_schedule_along():
    code = schedule_function("plan", ['i, k = sch.get_loops("sum")', "sch.unroll(k)"])
    start = Reproducer(SUM, ("schedule(plan)",), code=(code,))
    edited = list(each_edit(loops.DropLoops(), start))[1]
    assert 'vk = T.axis.remap("R", [k])' in edited.module
    assert "for k in range(6):" in edited.module and "B[0] = B[0] + A[0, vk] * 3" in edited.module
    assert "k, = sch" in edited.code[0].replace("(k,)", "k,")


def test_a_reduction_stays_one():
    stores = {
        each.module.splitlines()[-1].strip()
        for each in each_edit(expressions.SimplifyExpressions(), Reproducer(SUM))
    }
    assert "B[vi] = B[vi] + A[vi, vk]" in stores
    assert all(store.startswith("B[vi] = B[vi]") for store in stores)


def test_given_tensors_shrink_with_their_shapes():
    start = Reproducer(SUM, directives=("INPUT: A=1, B=[5, 6, 7, 8]",))
    edited = next(each_edit(sizes.CapSizes(), start))
    assert "T.grid(2, 2)" in edited.module
    assert edited.directives == ("INPUT: A=1, B=[5, 6]",)


def test_the_guilty_primitive_and_what_it_needs_stay():
    lines = ['b = sch.get_sblock("sum")', "i, k = sch.get_loops(b)", "sch.parallel(i)"]
    lines += ["o, n = sch.split(k, [2, 3])", "sch.unroll(n)"]
    start = Reproducer(SUM, ("schedule(plan)",), code=(schedule_function("plan", lines),))
    (dropped,) = each_edit(schedules.DropPrimitives(), start, "schedule(plan)")
    assert "parallel" not in dropped.code[0] and "unroll(n)" in dropped.code[0]
    (bypassed,) = each_edit(schedules.BypassPrimitives(), start, "schedule(plan)")
    assert "split" not in bypassed.code[0] and "unroll(k)" in bypassed.code[0]
    shorter = schedules.shorter_schedules(start, "schedule(plan)")
    assert [each.code[0].count("\n") for each in shorter] == [4, 5]


def test_a_reference_that_stays_loses_the_results_of_dropped_buffers():
    module = SUM.replace("):\n", ', C: T.Buffer((1,), "int32")):\n    C[0] = 9\n', 1)
    start = Reproducer(module, directives=("INPUT: A=1 => B=18, C=nine()", "REF: B=18, C=9"))
    best, _ = reduced(start, lambda each: "* 3" in each.module and "B=18" in each.directives[0])
    assert "C" not in best.module + "".join(best.directives)


def test_code_is_needed_through_other_code():
    code = ("import os\n", "n = 2\n", "def f(x):\n    return n\n", "x = 3\n", "register(f)\n")
    assert Reproducer(SUM, ("f",), code=code).unneeded_code() == [0, 3, 4]


@pytest.mark.parametrize(
    ("text", "arguments", "results"),
    [
        ('EXEC: cuda(a="x,y", b=1), via=[jit, rpc]', ['cuda(a="x,y", b=1)', "via=[jit, rpc]"], ""),
        ("INPUT: f=lambda a, b: a, A=[1, 2] => B=1", ["f=lambda a, b: a", "A=[1, 2]"], "B=1"),
        ("PROVE:", [], ""),
        ("INPUT: => B=[1, 2], C=3", [], "B=[1, 2], C=3"),
        ("ALLOW: ill_formed, mutation", ["ill_formed", "mutation"], ""),
        ('TARGET: cuda(a="x", b=1)', ['cuda(a="x", b=1)'], ""),
        ("CODE: a, b => {{.}}", ["a, b => {{.}}"], ""),
    ],
)
def test_a_directive_is_taken_apart_and_put_together(text, arguments, results):
    line = DirectiveLine.parse(text)
    assert list(map(str, line.arguments)) == arguments
    assert (", ".join(map(str, line.results)), line.text) == (results, text)


def numbers(in_build):
    return Failure(Kind.NUMBERS, "in 1 of 2 elements", in_build=in_build)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (
            Failure(Kind.ILL_FORMED, "", error="undefined variable X at <root>.body.seq[3].value"),
            Failure(Kind.ILL_FORMED, "", error="undefined variable X at <root>.body"),
            True,
        ),
        (
            Failure(Kind.BUILD, "", error="Compilation error:\na.c:3: error: no float4"),
            Failure(Kind.BUILD, "", error="Compilation error:\na.c:3: error: expected a brace"),
            False,
        ),
        (
            Failure(Kind.CRASH, "died", signal=11, activity="building"),
            Failure(Kind.CRASH, "died", signal=11, activity="running"),
            False,
        ),
        (numbers(""), numbers("Simplify"), True),
        (numbers("Simplify"), numbers("Unroll"), False),
        (
            Failure(Kind.REFUTED, "", detail="values"),
            Failure(Kind.REFUTED, "", detail="interface"),
            False,
        ),
        (
            Failure(Kind.STEP_RAISED, "", step="schedule(a)"),
            Failure(Kind.STEP_RAISED, "", step="schedule(b)"),
            False,
        ),
    ],
)
def test_which_failures_are_the_same(first, second, is_same):
    assert bug_of([first]).is_shown_by(bug_of([second])) == is_same
