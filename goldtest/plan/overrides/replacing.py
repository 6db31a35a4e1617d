"""Decides which of a header's statements a case's definitions replace."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from goldtest.failure import Failure, Kind
from goldtest.plan.overrides import uses
from goldtest.syntax.nodes import Statement


def replaced_names(
    rebound: set[str],
    header: Sequence[Statement],
    own: Sequence[Statement],
    golden_only: Collection[Statement],
) -> set[str]:
    """The names that a case defines before it reads them: `n = n * 2` builds on the header's n."""
    graph = uses.UseGraph([*header, *own])
    replaced: set[str] = set()
    read: set[str] = set()
    for statement in own:
        reads = graph.reads(statement)
        if statement.kind == "script":
            reads.difference_update(statement.binds)
        read |= reads
        if statement.kind != "import" and statement not in golden_only:
            replaced |= rebound.intersection(statement.binds) - read
    return replaced


def kept_statements(
    header: Sequence[Statement], replaced: set[str], always_dropped: set[str]
) -> list[Statement]:
    """The header without the statements that only define replaced names.

    One that also changes an object stays, unless it defines one of the `always_dropped` names.
    """
    graph = uses.UseGraph(header)
    kept = []
    for statement in header:
        is_replaced = bool(statement.binds) and replaced.issuperset(statement.binds)
        if is_replaced and always_dropped.isdisjoint(statement.binds):
            is_replaced = not graph.may_change_an_object(statement)
        if not is_replaced:
            kept.append(statement)
    return kept


def ambiguous_replacements(
    replaced: set[str],
    header: Sequence[Statement],
    kept: Sequence[Statement],
    own: Sequence[Statement],
) -> list[Failure]:
    """Reports the first name whose one new value would stand for two that the header uses."""
    graph = uses.UseGraph(header)
    remaining = set(kept)
    for name in sorted(replaced):
        dropped = [at for at, s in enumerate(header) if name in s.binds and s not in remaining]
        if not dropped:
            continue
        first, last = dropped[0], dropped[-1]
        between = [s for s in header[first:last] if s in remaining]
        if any(name in graph.reads(s) and name not in s.binds for s in between):
            lines = f"lines {header[first].span.line} and {header[last].span.line}"
            message = f"this replaces both values of '{name}', on the header's {lines}"
            span = next(s.span for s in own if name in s.binds)
            return [Failure(Kind.MISTAKE, message, span, hint="give each value a name of its own")]
    return []
