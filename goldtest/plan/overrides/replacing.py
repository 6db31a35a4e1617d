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
    private: Collection[Statement],
) -> set[str]:
    """The names that a case defines before it reads them: `n = n * 2` builds on the header's n."""
    if not rebound:
        return set()
    replaced, read = set(), set()
    using = uses.Uses([*header, *own])
    for statement in own:
        reads = using.reads(statement)
        read |= reads.difference(statement.binds if statement.kind == "script" else ())
        if statement.kind != "import" and statement not in private:
            replaced |= rebound.intersection(statement.binds) - read
    return replaced


def survivors(
    header: Sequence[Statement], replaced: set[str], certain: Collection[str]
) -> list[Statement]:
    """A statement that does work besides defining replaced names stays, unless one is `certain`."""
    using = uses.Uses(header)
    return [
        s
        for s in header
        if not s.binds
        or not replaced.issuperset(s.binds)
        or (not any(name in certain for name in s.binds) and using.works_on_objects(s))
    ]


def several_values(
    replaced: set[str],
    header: Sequence[Statement],
    kept: Sequence[Statement],
    own: Sequence[Statement],
) -> list[Failure]:
    """One value of the case's must not stand for two that the header's code tells apart."""
    using = uses.Uses(header)
    for name in sorted(replaced):
        gone = [at for at, s in enumerate(header) if name in s.binds and s not in kept]
        between = [s for s in header[gone[0] : gone[-1]] if s in kept] if gone else []
        if any(name in using.reads(s) and name not in s.binds for s in between):
            lines = f"lines {header[gone[0]].span.line} and {header[gone[-1]].span.line}"
            message = f"this replaces both values of '{name}', on the header's {lines}"
            span = next(s.span for s in own if name in s.binds)
            return [Failure(Kind.MISTAKE, message, span, hint="give each value a name of its own")]
    return []
