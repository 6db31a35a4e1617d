"""Moves a case's definitions up into the header's code, so that it sees the case's values.

The result is the header and then the case, as written, but for the definitions that the header
reads. Each goes up with all that it must not overtake.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Sequence

from goldtest.failure import Failure, Kind
from goldtest.plan.overrides import uses
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read


def interleave(
    header: Sequence[Statement],
    own: Sequence[Statement],
    rebound: set[str],
    golden_only: Collection[Statement],
) -> tuple[tuple[Statement, ...], list[Failure]]:
    """Returns the statements in the order to run them, and a mistake if there is no such order.

    The `rebound` names, which both the header and the case define, count as read wherever
    TVMScript may read them. The `golden_only` statements define nothing for the header.
    """
    visible = [statement for statement in own if statement not in golden_only]
    defined = uses.bound_names(visible)
    if all(defined.isdisjoint(uses.may_read(statement)) for statement in header):
        return (*header, *own), []
    order = _Order(header, own, visible, rebound)
    mistakes = []
    for statement in header:
        mistakes += order.place_header_statement(statement)
    rest = [statement for statement in own if statement not in order.placed]
    return (*order.placed, *rest), mistakes[:1]


class _Order:
    """The statements that have been given their place so far, in `placed`."""

    def __init__(
        self,
        header: Sequence[Statement],
        own: Sequence[Statement],
        visible: Sequence[Statement],
        rebound: set[str],
    ) -> None:
        self.placed: dict[Statement, None] = {}
        self._as_written = [*header, *own]
        self._own = set(own)
        self._visible = visible
        self._rebound = rebound
        self._graph = uses.UseGraph(self._as_written)
        self._conflicts = _Conflicts(self._graph, header, own)

    def place_header_statement(self, reader: Statement) -> list[Failure]:
        """Places a header's statement, after the case's definitions of what it reads."""
        if reader in self.placed:
            return []
        mistakes = []
        for definition, names in self._definitions_for(reader).items():
            if not self._place_early(definition, reader):
                for name in sorted(self._missing(names, definition, reader)):
                    mistakes.append(_too_late(name, definition, reader))
        self.placed[reader] = None
        return mistakes

    def _missing(self, names: set[str], definition: Statement, reader: Statement) -> set[str]:
        """Which names the reader lacks if their definition cannot run before it."""
        needed = set(self._rebound)
        if definition.kind != "import" and not uses.may_read_later(reader):
            needed |= names_read(reader.source)
        # If a name has some value by now, loading refuses a change of that.
        return (names & needed) - uses.bound_names(self.placed)

    def _definitions_for(self, reader: Statement) -> dict[Statement, set[str]]:
        """The case's statements that define what a header's statement reads, with those names."""
        names = self._graph.reads(reader, python_only=True)
        names |= self._graph.reads(reader) & self._rebound
        names.difference_update(reader.binds)
        return {s: names.intersection(s.binds) for s in self._visible if names & set(s.binds)}

    def _place_early(self, definition: Statement, reader: Statement) -> bool:
        """Places a statement and all that it needs. Returns False if that leads in a circle."""
        done: dict[Statement, None] = {}
        # A depth-first search: each statement on the path, with its needs that are still to visit.
        path: dict[Statement, Iterator[Statement]] = {reader: iter(())}
        path[definition] = iter(self._needs(definition))
        while len(path) > 1:
            last = next(reversed(path))
            need = next((s for s in path[last] if s not in done), None)
            if need is None:
                del path[last]
                done[last] = None
            elif need in path:
                return False
            else:
                path[need] = iter(self._needs(need))
        self.placed.update(done)
        return True

    def _needs(self, statement: Statement) -> list[Statement]:
        """The statements that must run before this one."""
        if statement in self.placed:
            return []
        needs = []
        for earlier in self._as_written:
            if earlier is statement:
                break
            if earlier not in self.placed and self._conflicts.must_precede(earlier, statement):
                needs.append(earlier)
        if statement not in self._own:
            needs += self._definitions_for(statement)
        return needs


class _Conflicts:
    """Tells which statements must stay in the order in which they are written."""

    def __init__(
        self, graph: uses.UseGraph, header: Sequence[Statement], own: Sequence[Statement]
    ) -> None:
        self._graph = graph
        self._own = set(own)
        self._own_used_by_header = graph.sources(header) & self._own
        variables = [s for s in (*header, *own) if not _defines_a_constant(s)]
        self._readers_of_variables = graph.dependents(variables)
        # Each of these is asked again for every other statement.
        self._reads = functools.cache(graph.reads)
        self._writes = functools.cache(graph.writes)
        self._changed = functools.cache(uses.changed_in_place)
        self._dependents = functools.cache(graph.dependents)
        self._header_sources = functools.cache(self._find_header_sources)
        self._mutable_header_sources = functools.cache(self._find_mutable_header_sources)

    def must_precede(self, earlier: Statement, later: Statement) -> bool:
        """Whether running the later statement first could change a value."""
        if self._reads(later).union(later.binds) & self._writes(earlier):
            return True
        both_inert = earlier.inert and later.inert
        may_interact = not both_inert and not self._is_movable(earlier)
        if later in self._own and earlier not in self._own:
            return self._share_an_object(earlier, later, may_interact)
        if earlier.kind == "import" or self._reads(earlier) & self._writes(later):
            return True
        return may_interact and not self._is_movable(later)

    def _share_an_object(self, header: Statement, own: Statement, may_interact: bool) -> bool:
        """Whether one of the two may be filling an object of the header's that the other reads."""
        changed = self._graph.definitions(self._changed(header) | self._changed(own))
        if header in self._dependents(self._header_sources(own) & changed):
            return True
        if not may_interact:
            return False
        if self._supplies_header(own) and not self._changed(header):
            return False
        return header in self._dependents(self._mutable_header_sources(own))

    def _find_header_sources(self, statement: Statement) -> frozenset[Statement]:
        return frozenset(self._graph.sources([statement]) - self._own)

    def _find_mutable_header_sources(self, statement: Statement) -> frozenset[Statement]:
        return frozenset(filter(uses.may_be_mutable, self._header_sources(statement)))

    def _supplies_header(self, statement: Statement) -> bool:
        """Whether a case's statement makes, or fills, a value that the header reads."""
        changed = self._changed(statement)
        used = self._own_used_by_header
        return statement in used or any(changed.intersection(s.binds) for s in used)

    def _is_movable(self, statement: Statement) -> bool:
        """Whether it has no side effect and reads only constants."""
        if statement.kind == "script":
            return False
        if not statement.inert and not uses.is_plain_function(statement):
            return False
        return statement not in self._readers_of_variables


def _defines_a_constant(statement: Statement) -> bool:
    return statement.kind in ("assignment", "string") and not uses.may_be_mutable(statement)


def _too_late(name: str, definition: Statement, reader: Statement) -> Failure:
    message = f"the header's line {reader.span.line} reads '{name}', and this cannot run before it"
    hint = (
        f"if '{name}' is a temporary of the case, rename it; to replace the header's, define it "
        "at the top of the case, from nothing that the header makes later"
    )
    return Failure(Kind.MISTAKE, message, definition.span, hint=hint)
