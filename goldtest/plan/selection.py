"""Collects the tests that paths and ids name, and narrows them down."""

from __future__ import annotations

import ast
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from goldtest.failure import Mistake, UsageError, nearest, suggest
from goldtest.failure_text import shown_path
from goldtest.plan import features, planner
from goldtest.plan.discovery import DiscoveredFile, discover
from goldtest.plan.model import Test, Unit
from goldtest.suite import Suites
from goldtest.syntax import nodes, source


@dataclass(frozen=True)
class Plan:
    """The tests to run.

    `units` hold the chosen tests alone. `everything` holds all the tests of their files.
    """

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
    prove: bool = False,
) -> Plan:
    """Plans the paths and applies the filters. Raises UsageError, also if no test is left."""
    matches = keyword_filter(keyword)
    everything, wanted = collect(paths, update, prove)
    check_targets(targets, everything)

    def keep(test: Test) -> bool:
        other_target = targets and test.kind and not {test.kind, test.target} & {*targets}
        # A file that cannot be read may hold any test, so no keyword hides it.
        return test.id in wanted and not other_target and (test.case is None or matches(test))

    units = narrow(everything, keep)
    if not units:
        raise UsageError("no test matches the filters" if wanted else "no tests found")
    return Plan(take_shard(units, *shard) if shard else units, everything)


def check_targets(targets: Sequence[str], units: Sequence[Unit]) -> None:
    """Raises UsageError for an unknown target, which would select nothing and so succeed."""
    if targets:
        known = {*features.KINDS, *(t.target or "llvm" for unit in units for t in unit.tests)}
        _require_known("--target", targets, known.union(*(unit.suite.targets for unit in units)))


def check_required(required: Sequence[str], units: Sequence[Unit]) -> None:
    """Raises UsageError for an unknown feature, which no test would ever miss."""
    if required:
        suites = {id(unit.suite): unit.suite for unit in units}.values()
        known = {name for suite in suites for name in features.plain_names(suite)}
        for condition in (c for unit in units if unit.case for c in unit.case.conditions):
            known.update(leaf.text for leaf in features.leaves(condition.expression))
        _require_known("--require", required, known)


def _require_known(flag: str, names: Sequence[str], known: set[str]) -> None:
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
        if kinds[-1] not in features.KINDS and nearest(str(kinds[-1]), features.KINDS):
            hint = suggest(str(kinds[-1]), features.KINDS)
            raise UsageError(f"TVM_TEST_TARGETS holds {entry!r}, which is no target; {hint}")
    return tuple(kinds)


def plan_file(found: DiscoveredFile, update: bool = False, prove: bool = False) -> list[Unit]:
    """Reads and plans one file. One that cannot be read gives a single ERROR test."""
    shown = shown_path(str(found.path))
    try:
        if found.faults:
            raise Mistake(*found.faults)
        text = source.read(str(found.path))
    except Mistake as error:
        unread = nodes.Source(str(found.path), "", "utf-8", "")
        return [planner.faulty(unread, found.suite, shown, error.failures)]
    suite = replace(found.suite, prove=True) if prove else found.suite
    return planner.plan(text, suite, shown, update)


def collect(
    paths: Sequence[str], update: bool = False, prove: bool = False
) -> tuple[list[Unit], set[str]]:
    """Every unit of the files that `paths` lead to, and the ids of the tests that they name.

    Raises UsageError for a path or an id that does not exist.
    """
    suites = Suites()
    files: dict[tuple[str, bool], list[Unit]] = {}
    wanted: set[str] = set()
    for written in paths:
        path, _, name = (written, "", "") if os.path.lexists(written) else written.partition("::")
        if not os.path.lexists(path):
            raise UsageError(f"no such file or folder: {path}")
        if name and os.path.isdir(path):
            raise UsageError(f"{path} is a folder, and an id starts with a file")
        for found in discover(Path(os.path.abspath(path)), suites):
            # One file under two names is planned once, so that an update writes it once.
            key = (os.path.realpath(found.path), bool(found.faults))
            if key not in files:
                files[key] = plan_file(found, update, prove)
            tests = [test for unit in files[key] for test in unit.tests]
            wanted.update(test.id for test in (_named(tests, name, path) if name else tests))
    return [unit for units in files.values() for unit in units], wanted


def _named(tests: Sequence[Test], name: str, path: str) -> list[Test]:
    """The tests that the part of an id after `::` names. Raises UsageError."""

    def own(test: Test) -> str:
        return test.id[len(test.file) + 2 :]

    # A case that is wrong has one test, which stands for all that it would have had.
    base = name.partition("[")[0]
    found = [
        t for t in tests if name in (t.case, own(t)) or (t.mistakes and t.case in (base, None))
    ]
    if not found:
        raise UsageError(
            f"{path} has no test '{name}'; {suggest(name, map(own, tests))}".strip("; ")
        )
    return found


def narrow(units: Iterable[Unit], keep: Callable[[Test], bool]) -> list[Unit]:
    """The units with only the tests to keep, less those that have none left."""
    narrowed = []
    for unit in units:
        kept = tuple(filter(keep, unit.tests))
        if kept:
            narrowed.append(unit if len(kept) == len(unit.tests) else replace(unit, tests=kept))
    return narrowed


def keyword_filter(expression: str) -> Callable[[Test], bool]:
    """pytest's -k: parts of ids, whatever their case, joined by and, or, not and parentheses."""
    words: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        if found[0] in ("and", "or", "not"):
            return found[0]
        words.append(found[0].lower())
        return f"w{len(words) - 1}"

    python = re.sub(r"[^\s()]+", placeholder, expression).strip() or "True"
    try:
        tree = ast.parse(python, mode="eval")
        if any(isinstance(node, ast.Call | ast.Tuple) for node in ast.walk(tree)):
            raise SyntaxError
    except (SyntaxError, RecursionError, MemoryError):
        raise UsageError(f"-k takes words joined by and, or and not: {expression!r}") from None
    code = compile(tree, "-k", "eval")

    def matches(name: str) -> bool:
        return bool(eval(code, {f"w{i}": word in name.lower() for i, word in enumerate(words)}))

    return lambda test: any(map(matches, (test.id, *test.stands_for)))


def take_shard(units: Sequence[Unit], index: int, count: int) -> list[Unit]:
    """Shard `index` of `count`, from 1. Every machine cuts the same tests the same way.

    Whole units are dealt, largest first, each to the shard with the fewest tests. The order comes
    from names inside the suite, not from the order of paths or the place of the checkout.
    """

    def rank(at: int) -> tuple[int, int, str]:
        unit, test = units[at], units[at].tests[0]
        root = unit.suite.roots[-1] if unit.suite.roots else os.path.dirname(unit.source.path)
        name = Path(os.path.relpath(unit.source.path, root)).as_posix() + test.id[len(test.file) :]
        return -len(unit.tests), zlib.crc32(name.encode(errors="replace")), name + test.id

    loads = [0] * min(count, len(units))
    mine = []
    for at in sorted(range(len(units)), key=rank):
        lightest = loads.index(min(loads))
        loads[lightest] += len(units[at].tests)
        if lightest == index - 1:
            mine.append(at)
    return [units[at] for at in sorted(mine)]
