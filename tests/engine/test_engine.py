"""Steps and runs with no file and no case."""

import gc

import numpy as np
import tvm

from goldtest.bug import bug_of
from goldtest.engine.pipeline import Action, Environment, Stage, apply_steps
from goldtest.engine.reference import reference_job
from goldtest.engine.run import Builds, run
from goldtest.executors.base import Job
from goldtest.failure import Failure, Kind, Span
from goldtest.judge.stages import first_wrong_stage
from goldtest.tvmapi.runtime import signatures

SPAN = Span("nowhere", 1)


def storing(value):
    source = (
        f'@T.prim_func(s_tir=True)\ndef main(A: T.Buffer((1,), "int32")):\n    A[0] = {value}\n'
    )
    return tvm.IRModule({"main": tvm.script.from_source(source, s_tir=True)})


def test_the_stages_before_a_failing_step_are_kept():
    def refuse(module):
        raise ValueError("not this")

    actions = [Action("two", SPAN, lambda _: storing(2)), Action("refuse", SPAN, refuse)]
    applied = apply_steps(actions * 2, storing(1), Environment())
    assert [stage.step for stage in applied.stages] == ["two"]
    (failure,) = applied.stop.failures
    assert (failure.kind, failure.step, failure.error) == (
        Kind.STEP_RAISED,
        "refuse",
        "ValueError: not this",
    )


def test_a_dropped_module_never_lends_its_build_to_another():
    builds = Builds()
    for value in range(4):
        module = storing(value)
        job = reference_job(Job(module, "main", signatures.read(module, "main"), None, SPAN))
        assert run(job, {"A": np.array([9], "int32")}, builds=builds).values["A"] == value
        assert builds.of(job) is builds.of(reference_job(job))
        del module, job
        gc.collect()


def test_the_first_wrong_stage_comes_with_those_that_could_not_be_judged():
    verdicts = {"a": None, "b": True, "c": None, "d": False, "e": True, "f": False}
    wrong = first_wrong_stage([Stage(name, None) for name in verdicts], lambda s: verdicts[s.step])
    assert (wrong.stage.step, [stage.step for stage in wrong.unknown]) == ("d", ["c"])


def test_a_bug_ignores_names_and_sizes_but_not_the_error_or_the_step():
    def signature(error, step="tirx.Narrow(32)"):
        return bug_of(
            [Failure(Kind.STEP_RAISED, "any", step=step, error=error)]
        ).without_arguments()

    first = signature("InternalError: extent 12 of 'A' isn't v0")
    assert first == signature(
        "InternalError: extent -3 of 'long name' isn't v17", "tirx.Narrow(16)"
    )
    assert first != signature("InternalError: stride 12 of 'A' isn't v0")
    assert first != signature("InternalError: extent 12 of 'A' isn't v0", "tirx.Other")
