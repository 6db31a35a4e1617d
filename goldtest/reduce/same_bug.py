"""Decides whether a candidate still shows the same bug, and not merely some failure."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeVar

from goldtest.bug import Bug, bug_of
from goldtest.failure import Kind
from goldtest.plan.model import Unit
from goldtest.reduce.answers import INSPECTION, InputFacts
from goldtest.reduce.directive_line import DirectiveLine, WrittenArgument
from goldtest.reduce.mutators.schedules import shorter_schedules
from goldtest.reduce.reducer import Candidate
from goldtest.reduce.reproducer import Reproducer
from goldtest.reduce.runs import TrialRunner
from goldtest.result import Result, Status

_T = TypeVar("_T")
# Where nothing is executed, the interpreter only has to keep the input from turning into nonsense.
_QUICK_BUDGET = 2_000_000
_BUDGET = 20_000_000
_LEAST_SECONDS = 15
_SLOWDOWN = 4


@dataclass(frozen=True)
class Confirmed:
    """A reproducer that has been run, with what came of that."""

    reproducer: Reproducer
    result: Result
    bug: Bug
    facts: InputFacts = field(default_factory=InputFacts)


def shows(result: Result, bug: Bug) -> bool:
    """Whether a test has failed in this way."""
    found = bug_of(result.failures)
    return found is not None and bug.is_shown_by(found)


def has_written_reference(reproducer: Reproducer) -> bool:
    lines = map(DirectiveLine.parse, reproducer.directives)
    return any(line.name == "REF" or line.results for line in lines)


def reference_check(reproducer: Reproducer) -> Reproducer:
    """A test that passes if the input itself, interpreted, gives the written reference."""
    directives = []
    for line in map(DirectiveLine.parse, reproducer.directives):
        if line.name == "EXEC":
            options = [each for each in line.arguments if each.key in ("func", "rtol", "atol")]
            line.arguments = [WrittenArgument(None, "interp"), *options]
        if line.name in ("EXEC", "INPUT", "REF", "ALLOW"):
            directives.append(line.text)
    bare = replace(reproducer, steps=(), directives=tuple(directives))
    unneeded = bare.unneeded_code()
    return replace(bare, code=tuple(s for at, s in enumerate(bare.code) if at not in unneeded))


def _executes(reproducer: Reproducer) -> bool:
    return any(text.startswith(("EXEC", "PROVE")) for text in reproducer.directives)


class CandidateJudge:
    """`current` is the last reproducer that it has accepted. `on_trial` hears of each run."""

    def __init__(
        self, runner: TrialRunner, start: Confirmed, on_trial: Callable[[str], None]
    ) -> None:
        self._runner = runner
        self._on_trial = on_trial
        self._seconds = max(_LEAST_SECONDS, _SLOWDOWN * start.result.seconds)
        self._is_cut = False
        self.current = replace(start, facts=self._facts(start.reproducer))

    def first_failing(self, candidates: Iterable[Candidate]) -> Candidate | None:
        """Accepts the first candidate that shows the same bug. Raises OutOfTime."""
        promising = filter(self._is_worth_running, candidates)
        with closing(self._results(promising, lambda each: each.reproducer)) as results:
            for candidate, result in results:
                mutator = candidate.mutator
                self._on_trial(mutator.activity)
                if self._accepts(candidate.reproducer, result, mutator.keeps_defined):
                    return candidate
        return None

    def _is_worth_running(self, candidate: Candidate) -> bool:
        """While trials are too large for the interpreter, they are slow, so it is asked first."""
        facts = self.current.facts
        if facts.is_defined or facts.fault or not _executes(candidate.reproducer):
            return True
        return candidate.mutator.keeps_defined or self._facts(candidate.reproducer).is_defined

    def accept_rewrite(self, reproducer: Reproducer, activity: str, step: str = "") -> bool:
        """Accepts another form of the same test, in which the blamed step may read `step`."""
        self._on_trial(activity)
        before = self.current
        if step:
            self.current = replace(before, bug=replace(before.bug, step=step))
        if self._accepts(reproducer, self._runner.run(reproducer, self._seconds), True):
            return True
        self.current = before
        return False

    def cut_schedule(self) -> None:
        """Ends the blamed schedule with its guilty primitive, which from now on must stay so."""
        self._is_cut = True
        shorter = shorter_schedules(self.current.reproducer, self.current.bug.step)
        with closing(self._results(shorter, lambda each: each)) as results:
            for reproducer, result in results:
                self._on_trial("looking for the guilty primitive")
                if shows(result, self.current.bug):
                    self.current = replace(self.current, reproducer=reproducer, result=result)
                    return

    def _results(
        self, items: Iterable[_T], reproducer_of: Callable[[_T], Reproducer]
    ) -> Generator[tuple[_T, Result], None, None]:
        submitted: deque[_T] = deque()

        def units() -> Iterator[Unit]:
            for item in items:
                submitted.append(item)
                yield self._runner.unit_of(reproducer_of(item))

        with closing(self._runner.in_order(units(), self._seconds)) as results:
            for result in results:
                yield submitted.popleft(), result

    def _accepts(self, reproducer: Reproducer, result: Result, keeps_defined: bool) -> bool:
        current = self.current
        bug = bug_of(result.failures)
        if bug is None or not current.bug.is_shown_by(bug):
            return False
        facts = current.facts
        old = current.reproducer
        if (reproducer.module, reproducer.directives) != (old.module, old.directives):
            facts = self._facts(reproducer)
            if not _is_as_sound(facts, current.facts, keeps_defined or not _executes(reproducer)):
                return False
            if facts.oversteps and not (current.facts.oversteps or keeps_defined):
                return False
        if bug.kind is Kind.NUMBERS and has_written_reference(reproducer):
            check = self._runner.run(reference_check(reproducer), self._seconds)
            if check.status is not Status.PASS:
                return False
        if self._is_cut and self._fails_without_last_primitive(reproducer, bug):
            return False
        self.current = Confirmed(reproducer, result, bug, facts)
        return True

    def _fails_without_last_primitive(self, reproducer: Reproducer, bug: Bug) -> bool:
        shorter = shorter_schedules(reproducer, bug.step)
        return bool(shorter) and shows(self._runner.run(shorter[-1], self._seconds), bug)

    def _facts(self, reproducer: Reproducer) -> InputFacts:
        budget = _BUDGET if _executes(reproducer) else _QUICK_BUDGET
        unit = self._runner.unit_of(reproducer)
        function = f"{INSPECTION}:input_facts"
        strict: InputFacts = self._runner.ask(function, unit, budget, True) or InputFacts()
        if not strict.fault:
            return strict
        usual: InputFacts = self._runner.ask(function, unit, budget, False) or InputFacts()
        return replace(usual, oversteps=usual.fault != strict.fault)


def _is_as_sound(new: InputFacts, old: InputFacts, needs_no_interpreter: bool) -> bool:
    """Whether an input has no fault that the one before it did not have."""
    if new.is_defined:
        return True
    if old.is_defined or new.fault != old.fault:
        return False
    return bool(new.fault) or needs_no_interpreter
