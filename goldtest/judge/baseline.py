"""A module before any step, against which the judge holds what steps make of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from goldtest.engine.pipeline import Stage
from goldtest.executors.interpreter import why_not_run
from goldtest.failure import Failed, Failure, Kind, Span, Undiagnosed, Verdict
from goldtest.judge import intent
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question, Specification
from goldtest.judge.runs import Runs
from goldtest.judge.subject import follow
from goldtest.judge.verdict import ALL_SETS, Judge, Rules
from goldtest.numeric import noise
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.tvmapi.fuzzing import refusals
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module, Target

# How many times the input's operations an output may take.
_GROWTH = 10


@dataclass(frozen=True)
class BaselineReach:
    """How large an input may be. One that is run `in_bulk` is sanitized only statically."""

    operations: int = 400_000
    elements: int = 1 << 14
    in_bulk: bool = False


_SMALL = BaselineReach()


class CannotJudge(Exception):
    """The interpreter has no results for a module, or the module is undefined."""


class Baseline:
    """A function, by default a module's only entry, with the inputs that EXEC would give it.

    Raises CannotJudge.
    """

    def __init__(self, module: Module, entry: str = "", reach: BaselineReach = _SMALL) -> None:
        entries = [entry] if entry else signatures.entries(module)
        if len(entries) != 1:
            raise CannotJudge("there is no single function to call")
        self.module = module
        self._entry = entries[0]
        try:
            subject = follow(module, (), self._entry, Span("<baseline>", 1))
            specification = Specification(max_elements=reach.elements)
            question = Question(subject, specification, Runs(_GROWTH * reach.operations))
            self._plan = InputPlan(question)
            for drawn in self._plan.drawn:
                question.definition_on(drawn, reach.operations)
            endings = [question.definition_on(each) for each in self._plan.usual]
        except Verdict as verdict:
            raise CannotJudge(str(verdict)) from None
        for ending in endings:
            if isinstance(ending, Faulted):
                raise CannotJudge(f"the input is undefined: {ending.kind.value}")
            if not isinstance(ending, Finished):
                raise CannotJudge(why_not_run(ending))
            if ending.in_bulk and not reach.in_bulk:
                raise CannotJudge("the input is too large")
            if not noise.is_finite((ending.returned, ending.arguments)):
                raise CannotJudge("the input's results are not finite")

    def failure(
        self, stages: Sequence[Stage], added: range = ALL_SETS, target: Target | None = None
    ) -> Failure | None:
        """What is wrong with the last stage, and the step to blame. Raises CannotJudge.

        `added` has the numbers of the added input sets to try. With a `target` the output is built
        and run, and one that the build declines cannot be judged.
        """
        if stages and intent.interface_change(self.module, stages[-1].module, self._entry):
            raise CannotJudge("the function takes other arguments")
        question = self._plan.question.after(stages)
        job = replace(question.output_job, target=target)
        try:
            Judge(question, self._plan, job, Rules(locates=False, added=added)).check()
        except Undiagnosed as wrong:
            return wrong.diagnose()[-1]
        except Failed as wrong:
            if wrong.failures[-1].kind is Kind.BUILD and _declines(wrong.__cause__):
                raise CannotJudge(str(wrong)) from None
            return wrong.failures[-1]
        except Verdict as verdict:
            raise CannotJudge(str(verdict)) from None
        return None


def _declines(error: BaseException | None) -> bool:
    """Whether a build that failed with this exception, or with none, meant to."""
    return not isinstance(error, Exception) or refusals.is_refusal(error)
