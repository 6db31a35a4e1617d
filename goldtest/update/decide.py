"""Decides which proposals become changes, and why the others do not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from goldtest.plan.model import Case, Unit
from goldtest.result import (
    NewGolden,
    NewSnapshots,
    NewTextGolden,
    NewValues,
    Proposal,
    Result,
    Status,
)
from goldtest.syntax import nodes


@dataclass(frozen=True)
class Change:
    """One golden, or one case's snapshots, check lines or values.

    `tests` pass once it is written.
    """

    case: Case
    title: str
    proposal: Proposal
    tests: tuple[str, ...]

    @property
    def files(self) -> Mapping[str, bytes]:
        """What is to be written beside the golden file, by name."""
        return self.proposal.files if isinstance(self.proposal, NewGolden | NewSnapshots) else {}


def shares_header_golden(case: Case) -> bool:
    """Whether the case is compared with the header's golden, which may be an empty EXPECT."""
    if case.golden:
        return case.golden.inherited
    expect = case.expect
    if expect is None or expect.form == "unchanged" or expect.functions:
        return False
    return not case.owns(expect.span)


def group_of(unit: Unit) -> Hashable:
    """Units of one group have one golden between them."""
    if unit.case is None:
        return unit.source.path, None
    return unit.source.path, "header" if shares_header_golden(unit.case) else unit.case.span.line


def widen(everything: Sequence[Unit], chosen: Iterable[Unit]) -> list[Unit]:
    """All that has a say in the chosen tests' goldens: each row, each target, each sharer."""
    groups = {group_of(unit) for unit in chosen}
    return [unit for unit in everything if group_of(unit) in groups]


def decide(
    units: Sequence[Unit], results: Mapping[str, Result], chosen: Collection[str]
) -> tuple[list[Change], dict[str, str]]:
    """The changes to one file, and for each test whose proposal is refused, the reason."""
    groups: dict[Hashable, list[Unit]] = defaultdict(list)
    for unit in units:
        groups[group_of(unit)].append(unit)
    changes: list[Change] = []
    refused: dict[str, str] = {}
    for group in groups.values():
        tests = [test for unit in group for test in unit.tests]
        proposing = [r for t in tests if (r := results.get(t.id)) and r.proposals]
        if not any(result.id in chosen for result in proposing):
            continue
        goldens = [r for r in proposing if isinstance(r.proposals[0], NewGolden | NewTextGolden)]
        snapshots = [r for r in proposing if isinstance(r.proposals[0], NewSnapshots)]
        ir_tests = [results.get(test.id) for test in tests if test.subject is None]
        reason = (
            _other_fault({test.id: results.get(test.id) for test in tests})
            or _disagreement(goldens, [result for result in ir_tests if result])
            or _conflict(snapshots)
        )
        if reason:
            refused.update((result.id, reason) for result in proposing)
            continue
        case = group[0].case
        assert case is not None
        if any(result.id in chosen for result in goldens):
            owner = "the header" if shares_header_golden(case) else case.name
            ids = tuple(result.id for result in goldens)
            changes.append(Change(case, f"the golden of {owner}", goldens[0].proposals[0], ids))
        changes += _snapshot_changes(group, snapshots, chosen)
        in_lines = (
            *_check_line_changes(group, results, chosen),
            *_value_changes(group, results, chosen),
        )
        for change, objection in in_lines:
            if objection:
                refused.update(dict.fromkeys(change.tests, objection))
            else:
                changes.append(change)
    return changes, refused


def _other_fault(results: Mapping[str, Result | None]) -> str:
    for name, result in results.items():
        if result is None:
            return f"{name} did not run"
        others = [failure for failure in result.failures if not failure.updatable]
        if result.status is Status.XFAIL:
            return f"{name} is expected to fail"
        if result.status.bad and (others or not result.proposals):
            cause = (others or result.failures)[0].message.partition("\n")[0]
            return f"{name} is {result.status.value}: {cause}"
    return ""


def _disagreement(proposing: Sequence[Result], compared: Sequence[Result]) -> str:
    """Why the tests that share a golden cannot have the proposed one; empty if they can."""
    if not proposing:
        return ""
    first = proposing[0]
    for other in compared:
        if other.status is Status.UNSUPPORTED:
            return f"{other.id} shares this golden, and cannot run here"
        if other.proposals[:1] != first.proposals[:1]:
            what = "PARAM rows" if other.case == first.case else "cases"
            return (
                f"{what} that share this golden disagree: {first.id} and {other.id} have different "
                "outputs; write the golden yourself, or give each a case and a golden of its own"
            )
    return ""


def _files_of(results: Sequence[Result]) -> dict[str, bytes]:
    """The snapshots that the results propose, by name."""
    files: dict[str, bytes] = {}
    for result in results:
        for proposal in result.proposals:
            if isinstance(proposal, NewSnapshots):
                files.update(proposal.files)
    return files


def _conflict(snapshots: Sequence[Result]) -> str:
    stored: dict[str, bytes] = {}
    for result in snapshots:
        for name, data in _files_of([result]).items():
            if stored.setdefault(name, data) != data:
                return f"the tests that share {name} disagree about its content"
    return ""


def _snapshot_changes(
    group: Sequence[Unit], snapshots: Sequence[Result], chosen: Collection[str]
) -> Iterable[Change]:
    by_id = {result.id: result for result in snapshots}
    for unit in group:
        own = [by_id[test.id] for test in unit.tests if test.id in by_id]
        if unit.case and any(result.id in chosen for result in own):
            title = f"the snapshot of {unit.case.name}" + (f"[{own[0].row}]" if own[0].row else "")
            yield Change(unit.case, title, NewSnapshots(_files_of(own)), tuple(r.id for r in own))


def _check_line_changes(
    group: Sequence[Unit], results: Mapping[str, Result], chosen: Collection[str]
) -> Iterable[tuple[Change, str]]:
    """A change for each case and prefix that has a proposal, and why it is refused if it is."""
    sharers: dict[tuple[str, str], list[Result]] = defaultdict(list)
    cases = {unit.case.name: unit.case for unit in group if unit.case}
    for test in (test for unit in group for test in unit.tests):
        if isinstance(test.subject, nodes.Emit) and test.case and test.id in results:
            sharers[test.case, test.subject.prefix].append(results[test.id])
    for (name, prefix), compared in sharers.items():
        proposing = [result for result in compared if result.proposals]
        if not any(result.id in chosen for result in proposing):
            continue
        case = cases[name]
        objection = _disagreement(proposing, compared)
        if any(check.prefix == prefix and not case.owns(check.span) for check in case.checks):
            objection = f"the header has {prefix} lines, which other cases share"
        ids = tuple(result.id for result in proposing)
        yield (
            Change(case, f"the {prefix} lines of {name}", proposing[0].proposals[0], ids),
            objection,
        )


def _value_changes(
    group: Sequence[Unit], results: Mapping[str, Result], chosen: Collection[str]
) -> Iterable[tuple[Change, str]]:
    """A change for each case whose EVAL lines have a proposal, and why it is refused if it is."""
    rows: dict[str, list[Result]] = defaultdict(list)
    cases = {unit.case.name: unit.case for unit in group if unit.case}
    for test in (test for unit in group for test in unit.tests):
        if isinstance(test.subject, nodes.Eval) and test.case and test.id in results:
            rows[test.case].append(results[test.id])
    for name, compared in rows.items():
        proposing = [result for result in compared if result.proposals]
        if not any(result.id in chosen for result in proposing):
            continue
        case, proposal = cases[name], proposing[0].proposals[0]
        assert isinstance(proposal, NewValues)
        objection = ""
        if any(other.proposals != (proposal,) for other in compared):
            objection = "the PARAM rows do not all have this value; write it in terms of the PARAM"
        if any(e.span.line in proposal.texts and not case.owns(e.span) for e in case.evals):
            objection = "the line is the header's, which other cases share; write it yourself"
        ids = tuple(result.id for result in proposing)
        yield Change(case, f"the values of {name}", proposal, ids), objection
