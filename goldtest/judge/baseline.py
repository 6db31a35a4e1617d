"""A module before any step, against which the judge holds what steps make of it."""

from __future__ import annotations

from collections.abc import Sequence

from goldtest.engine.pipeline import Stage
from goldtest.failure import Failed, Failure, Span, Undiagnosed, Verdict
from goldtest.judge import intent
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question, Specification
from goldtest.judge.runs import Runs
from goldtest.judge.subject import follow
from goldtest.judge.verdict import ALL_SETS, Judge, Rules
from goldtest.numeric import noise
from goldtest.semantics.outcome import Finished
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module

_INPUT_BUDGET = 400_000
_BUDGET = 10 * _INPUT_BUDGET
_MOST_ELEMENTS = 1 << 14


class CannotJudge(Exception):
    """The interpreter has no results for a module, or the module is undefined."""


class Baseline:
    """A module with the inputs that EXEC would give it. Raises CannotJudge."""

    def __init__(self, module: Module) -> None:
        entries = signatures.entries(module)
        if len(entries) != 1:
            raise CannotJudge("there is no single function to call")
        self.module = module
        self._entry = entries[0]
        try:
            subject = follow(module, (), self._entry, Span("<fuzz>", 1))
            question = Question(subject, Specification(max_elements=_MOST_ELEMENTS), Runs(_BUDGET))
            self._plan = InputPlan(question)
            for drawn in self._plan.drawn:
                question.definition_on(drawn, _INPUT_BUDGET)
            endings = [question.definition_on(each) for each in self._plan.usual]
        except Verdict as verdict:
            raise CannotJudge(str(verdict)) from None
        for ending in endings:
            if not isinstance(ending, Finished) or ending.in_bulk:
                raise CannotJudge("the input has no defined result")
            if not noise.is_finite((ending.returned, ending.arguments)):
                raise CannotJudge("the input has no defined result")

    def failure(self, stages: Sequence[Stage], added: range = ALL_SETS) -> Failure | None:
        """What is wrong with the last stage, and the step to blame. Raises CannotJudge.

        `added` has the numbers of the added input sets to try.
        """
        if intent.interface_change(self.module, stages[-1].module, self._entry):
            raise CannotJudge("the function takes other arguments")
        question = self._plan.question.after(stages)
        try:
            Judge(
                question, self._plan, question.output_job, Rules(locates=False, added=added)
            ).check()
        except Undiagnosed as wrong:
            return wrong.diagnose()[-1]
        except Failed as wrong:
            return wrong.failures[-1]
        except Verdict as verdict:
            raise CannotJudge(str(verdict)) from None
        return None
