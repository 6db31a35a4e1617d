"""Takes a failing reproducer through the whole reduction."""

from __future__ import annotations

import ast
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from goldtest.bug import Bug, bug_of
from goldtest.failure import Kind
from goldtest.plan.model import Unit
from goldtest.reduce import mutators
from goldtest.reduce.answers import INSPECTION, ModuleText
from goldtest.reduce.mutators.base import Mutator
from goldtest.reduce.parsed import ParsedReproducer, schedule_name
from goldtest.reduce.reducer import Candidate, Reducer
from goldtest.reduce.reproducer import Reproducer, schedule_function, words
from goldtest.reduce.runs import OutOfTime, TrialRunner
from goldtest.reduce.same_bug import CandidateJudge, Confirmed, shows
from goldtest.result import Result, Status

_REPEATS = 4
_SECONDS_FOR_REPEATS = 8
# One step on a longer module is a better bug report than several steps, up to a point.
_ALLOWED_GROWTH = 2
_FEW_LINES = 12


class NotReducible(Exception):
    """Says why a test cannot be reduced."""


@dataclass(frozen=True)
class Reduced:
    """`is_complete` is false if the time ran out first."""

    reproducer: Reproducer
    result: Result
    is_complete: bool = True


def shrink(
    reproducer: Reproducer,
    runner: TrialRunner,
    seconds: float | None = None,
    on_better: Callable[[Reduced], None] | None = None,
) -> Reduced:
    """The smallest reproducer found that fails in the same way. Raises NotReducible."""
    result = runner.run(reproducer)
    start = Confirmed(reproducer, result, require_bug(result))
    require_steady(runner, runner.unit_of(reproducer), result)
    return Shrinker(runner, start, on_better).run(seconds)


def require_bug(result: Result) -> Bug:
    """How a test fails. Raises NotReducible if it does not, or not in a way that can shrink."""
    if not result.status.bad:
        if result.status is Status.UNSUPPORTED:
            raise NotReducible(f"it cannot run here: {result.reason}")
        raise NotReducible("it passes")
    message = result.failures[0].message.partition("\n")[0]
    if result.status is Status.ERROR:
        raise NotReducible(f"the test itself is wrong: {message}")
    bug = bug_of(result.failures)
    if bug is None:
        raise NotReducible(
            "it fails a check that was written for this very module, which any smaller module"
            f" would fail too: {message}\nif the output is wrong, let EXEC or PROVE show that"
        )
    return bug


def require_steady(runner: TrialRunner, unit: Unit, result: Result, at_least: int = 0) -> None:
    """Runs a test again, as often as a few seconds allow. Raises NotReducible if it varies."""
    bug = require_bug(result)
    repeats = min(_REPEATS, int(_SECONDS_FOR_REPEATS / max(result.seconds, 0.1)))
    for number in range(2, 2 + max(repeats, at_least)):
        again = runner.run_unit(unit, max(result.seconds * 4, runner.options.timeout or 120))
        if not shows(again, bug):
            outcome = again.failures[0].message if again.failures else again.status.value
            raise NotReducible(
                f"it fails only sometimes, or not always alike; run {number} gave: {outcome}"
            )


def positions_to_start_from(steps: Sequence[str], bug: Bug) -> list[int]:
    """How many steps could be applied in advance, the most first."""
    if bug.step in steps:
        return [at for at in reversed(range(len(steps))) if steps[at] == bug.step]
    return [at for at in (len(steps), len(steps) - 1) if at >= 0]


def starting_from(reproducer: Reproducer, position: int, module: ModuleText) -> Reproducer:
    """The reproducer whose input is what its first steps make."""
    steps = reproducer.steps[position:]
    return replace(reproducer, module=module.source, files=module.files, steps=steps)


class Shrinker:
    """`on_better` hears of the start, and of each better reproducer. `stem` names stored files."""

    def __init__(
        self,
        runner: TrialRunner,
        start: Confirmed,
        on_better: Callable[[Reduced], None] | None = None,
        on_trial: Callable[[str], None] = lambda activity: None,
        stem: str = "reduced",
    ) -> None:
        self._runner = runner
        self._on_better = on_better or (lambda reduced: None)
        self._on_trial = on_trial
        self._stem = stem
        self._history: list[Confirmed] = []
        self._most_lines = math.inf
        self._keep(start)

    def run(self, seconds: float | None = None) -> Reduced:
        """Reduces for at most so long, or until the runner's deadline. Raises NotReducible."""
        deadline = self._runner.deadline
        self._runner.deadline = min(deadline, time.monotonic() + (seconds or math.inf))
        try:
            self._reduce(CandidateJudge(self._runner, self._history[-1], self._on_trial))
            return self._steadiest()
        except OutOfTime:
            best = self._history[-1]
            return Reduced(best.reproducer, best.result, is_complete=False)
        finally:
            self._runner.deadline = deadline

    def _reduce(self, judge: CandidateJudge) -> None:
        self._spell_out_schedules(judge)
        judge.cut_schedule()
        self._keep(judge.current)
        self._mutate(judge, _mutators_for(judge.current))

        self._most_lines = max(_FEW_LINES, _ALLOWED_GROWTH * judge.current.reproducer.lines_of_ir)
        before = judge.current
        if self._skip_to_guilty_step(judge):
            self._keep(judge.current)
            self._mutate(judge, _mutators_for(judge.current))
            if judge.current.reproducer.lines_of_ir > self._most_lines:
                judge.current = before
        self._most_lines = math.inf
        self._mutate(judge, mutators.FINISHERS)

    def _mutate(self, judge: CandidateJudge, chosen: Sequence[Mutator]) -> None:
        def first_failing(candidates: Iterable[Candidate]) -> Candidate | None:
            found = judge.first_failing(candidates)
            if found:
                self._keep(judge.current)
            return found

        start = judge.current
        Reducer(
            start.reproducer,
            first_failing,
            start.bug.step,
            lambda reproducer: judge.current.facts.types,
        ).run(chosen)

    def _keep(self, confirmed: Confirmed) -> None:
        """Makes a reproducer the best so far, unless it has yet to make up for a skipped step."""
        is_known = bool(self._history) and self._history[-1].reproducer == confirmed.reproducer
        if not is_known and confirmed.reproducer.lines_of_ir <= self._most_lines:
            self._history.append(confirmed)
            self._on_better(Reduced(confirmed.reproducer, confirmed.result, is_complete=False))

    def _skip_to_guilty_step(self, judge: CandidateJudge) -> bool:
        reproducer = judge.current.reproducer
        unit = self._runner.unit_of(reproducer)
        for position in filter(None, positions_to_start_from(reproducer.steps, judge.current.bug)):
            module = self._runner.ask(f"{INSPECTION}:module_after", unit, position, self._stem)
            if module and judge.accept_rewrite(
                starting_from(reproducer, position, module), "skipping to the guilty step"
            ):
                return True
        return False

    def _spell_out_schedules(self, judge: CandidateJudge) -> None:
        """Replaces each schedule that is more than a list of primitives by its trace."""
        steps = judge.current.reproducer.steps
        involved = [
            at for at, step in enumerate(steps) if _is_involved(judge.current.reproducer, step)
        ]
        if not involved or judge.current.bug.kind is Kind.TIMEOUT:
            return
        unit = self._runner.unit_of(judge.current.reproducer)
        traces = self._runner.ask(f"{INSPECTION}:traces", unit) or {}
        for position in (at for at in involved if at in traces):
            old = judge.current.reproducer
            name = "primitives"
            while name in words([*old.code, *old.steps]):
                name = f"more_{name}"
            step = f"schedule({name})"
            new = replace(
                old,
                steps=(*old.steps[:position], step, *old.steps[position + 1 :]),
                code=(*old.code, schedule_function(name, traces[position])),
            )
            is_guilty = steps[position] == judge.current.bug.step
            judge.accept_rewrite(new, "spelling out a schedule", step if is_guilty else "")

    def _steadiest(self) -> Reduced:
        """The smallest reproducer that fails each time. Raises NotReducible if none does."""
        self._on_trial("running the result again")
        while True:
            best = self._history[-1]
            try:
                require_steady(self._runner, self._runner.unit_of(best.reproducer), best.result, 1)
                break
            except NotReducible:
                if len(self._history) == 1:
                    raise
                self._history.pop()
        reduced = Reduced(best.reproducer, best.result)
        self._on_better(reduced)
        return reduced


def _mutators_for(confirmed: Confirmed) -> list[Mutator]:
    facts = confirmed.facts
    return mutators.for_case(confirmed.bug, facts.is_defined, bool(facts.fault))


def _is_involved(reproducer: Reproducer, step: str) -> bool:
    """Whether a step is a schedule whose function does more than call methods of its argument."""
    if not step.startswith("schedule("):
        return False
    name = schedule_name(step)
    if name is None:
        return not step.startswith("schedule(lambda sch: sch.")
    functions = [f for f in ParsedReproducer(reproducer, None, {}).schedules if f.name == name]
    if not functions or len(functions[-1].args.args) != 1:
        return True
    function = functions[-1]
    methods = f"{function.args.args[0].arg}."
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    is_flat = all(isinstance(each, ast.Assign | ast.Expr) for each in function.body)
    return not is_flat or any(not ast.unparse(call).startswith((methods, "T.")) for call in calls)
