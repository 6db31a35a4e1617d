"""Chooses tests and runs them. The command, the API and the pytest plugin all come through here."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from goldtest.failure import UsageError, suggest
from goldtest.plan import features, selection
from goldtest.plan.model import Options, Test, Unit
from goldtest.result import Report, Result
from goldtest.workers import linux
from goldtest.workers.launch import Launcher
from goldtest.workers.pool import Pool


@dataclass(frozen=True)
class Plan:
    """`units` hold the chosen tests alone. `everything` holds all the tests of their files."""

    units: list[Unit]
    everything: list[Unit]

    @property
    def tests(self) -> list[Test]:
        return [test for unit in self.units for test in unit.tests]


def choose(
    paths: Sequence[str],
    keyword: str = "",
    targets: Sequence[str] = (),
    shard: tuple[int, int] | None = None,
    update: bool = False,
) -> Plan:
    """Raises UsageError, also if no test is left before sharding."""
    matches = selection.keyword_filter(keyword)
    everything, wanted = selection.collect(paths, update)
    check_targets(targets, everything)

    def keep(test: Test) -> bool:
        other_target = targets and test.kind and not {test.kind, test.target} & {*targets}
        # A file that cannot be read may hold any test, so no keyword hides it.
        return test.id in wanted and not other_target and (test.case is None or matches(test))

    units = selection.narrow(everything, keep)
    if not units:
        raise UsageError("no test matches the filters" if wanted else "no tests found")
    return Plan(selection.shard(units, *shard) if shard else units, everything)


def check_targets(targets: Sequence[str], units: Sequence[Unit]) -> None:
    """A misspelt target would select nothing, and that would look like success."""
    if targets:
        known = {*features.KINDS, *(t.target or "llvm" for unit in units for t in unit.tests)}
        _check("--target", targets, known.union(*(unit.suite.targets for unit in units)))


def check_required(required: Sequence[str], units: Sequence[Unit]) -> None:
    """A misspelt feature would never be missed."""
    if required:
        suites = {id(unit.suite): unit.suite for unit in units}.values()
        known = {name for suite in suites for name in features.plain_names(suite)}
        for condition in (c for unit in units if unit.case for c in unit.case.conditions):
            known.update(leaf.text for leaf in features.leaves(condition.expression))
        _check("--require", required, known)


def _check(flag: str, names: Sequence[str], known: set[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"{flag} {name} is not known; {suggest(name, known)}".rstrip("; "))


def targets_from_environment() -> tuple[str, ...]:
    """The kinds in TVM_TEST_TARGETS, which TVM's own tests obey."""
    kinds = []
    for entry in filter(None, map(str.strip, os.environ.get("TVM_TEST_TARGETS", "").split(";"))):
        try:
            kinds.append(json.loads(entry)["kind"] if entry[0] == "{" else entry.split()[0])
        except (ValueError, KeyError):
            raise UsageError(f"TVM_TEST_TARGETS holds {entry!r}, which is no target") from None
        # One's own TVM may have more kinds, so only a near miss is refused.
        hint = suggest(str(kinds[-1]), features.KINDS)
        if kinds[-1] not in features.KINDS and hint.startswith("did you mean"):
            raise UsageError(f"TVM_TEST_TARGETS holds {entry!r}, which is no target; {hint}")
    return tuple(kinds)


def stream(
    units: Sequence[Unit], options: Options, launcher: Launcher, jobs: int | None = None
) -> Iterator[Result]:
    """Each test's result as it comes. Closing the iterator ends the workers."""
    with closing(Pool(launcher, options, jobs or linux.usable_cores())) as pool:
        pool.submit(units)
        for _ in range(sum(len(unit.tests) for unit in units)):
            yield pool.next_result()


def gather(
    units: Sequence[Unit],
    results: Iterator[Result],
    observe: Callable[[Result], None] = lambda result: None,
    stop: Callable[[Result], bool] = lambda result: False,
) -> Report:
    """Waits for `results`, until `stop` says so or Ctrl-C is pressed."""
    started = time.perf_counter()
    found: dict[str, Result] = {}
    interrupted = False
    try:
        for result in results:
            found[result.id] = result
            observe(result)
            if stop(result):
                break
    except KeyboardInterrupt:
        interrupted = True
    finally:
        getattr(results, "close", lambda: None)()
    ids = [test.id for unit in units for test in unit.tests]
    ordered = tuple(found[name] for name in ids if name in found)
    return Report(ordered, time.perf_counter() - started, len(ids) - len(ordered), interrupted)
