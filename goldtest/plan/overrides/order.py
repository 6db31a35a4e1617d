"""Moves a case's definitions up into the header's code, so that it sees the case's values.

The result is the header and then the case, as written, but for the definitions that the header
reads. Each goes up with all that it must not overtake.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence

from goldtest.failure import Failure, Kind
from goldtest.plan.overrides import uses
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read


def interleaved(
    header: Sequence[Statement],
    own: Sequence[Statement],
    replacing: Collection[str],
    private: Collection[Statement],
) -> tuple[tuple[Statement, ...], list[Failure]]:
    """The statements in the order to run them, and the mistakes if there is no such order.

    Names that are `replacing` one of the header's count wherever TVMScript may read them. The
    `private` statements define names for the golden alone.
    """
    defined = {name for statement in own if statement not in private for name in statement.binds}
    if all(defined.isdisjoint(uses.may_read(statement)) for statement in header):
        return (*header, *own), []
    order = _Order(header, own, replacing, private)
    mistakes = [mistake for at in range(len(header)) for mistake in order.place_header(at)]
    placed = [*order.placed, *(at for at in order.own if at not in order.placed)]
    return tuple(order.all[at] for at in placed), mistakes[:1]


class _Order:
    """Statements are known by their index in the header followed by the case."""

    def __init__(
        self,
        header: Sequence[Statement],
        own: Sequence[Statement],
        replacing: Collection[str],
        private: Collection[Statement],
    ) -> None:
        self.all = [*header, *own]
        self.own = range(len(header), len(self.all))
        self.placed: dict[int, None] = {}
        self._own_code = {*own}
        self._replacing = replacing
        self._public = [at for at in self.own if self.all[at] not in private]
        self._uses = uses.Uses(self.all)
        self._reads = functools.cache(lambda at: self._uses.reads(self.all[at]))
        self._writes = functools.cache(lambda at: self._uses.writes(self.all[at]))
        self._changed = functools.cache(uses.changed_in_place)
        self._sources = functools.cache(lambda at: {*self._uses.sources(self.all[at])})

    def place_header(self, at: int) -> list[Failure]:
        """Places a header's statement, after the case's definitions of what it reads."""
        if at in self.placed:
            return []
        reader, mistakes = self.all[at], []
        for supplier, names in self._wanted(at).items():
            if not self._pull(supplier, at):
                # If the name has some value by now, loading refuses a change of that.
                needed = {*self._replacing}
                if self.all[supplier].kind != "import" and not uses.may_read_later(reader):
                    needed |= names_read(reader.source)
                missing = (names & needed).difference(*(self.all[i].binds for i in self.placed))
                mistakes += [_too_late(n, self.all[supplier], reader) for n in sorted(missing)]
        self.placed[at] = None
        return mistakes

    def _wanted(self, at: int) -> dict[int, set[str]]:
        """The case's statements that define what this one of the header reads, with those names."""
        names = self._uses.reads(self.all[at], strictly=True)
        names |= self._reads(at).intersection(self._replacing)
        names.difference_update(self.all[at].binds)
        return {i: some for i in self._public if (some := names.intersection(self.all[i].binds))}

    def _pull(self, first: int, reader: int) -> bool:
        """Places a statement and all that it needs, unless that leads in a circle."""
        done: dict[int, None] = {}
        path = {reader: iter(()), first: iter(self._needs(first))}
        while len(path) > 1:
            last = next(reversed(path))
            need = next((i for i in path[last] if i not in done), None)
            if need is None:
                done[path.popitem()[0]] = None
            elif need in path:
                return False
            else:
                path[need] = iter(self._needs(need))
        self.placed.update(done)
        return True

    def _needs(self, at: int) -> list[int]:
        if at in self.placed:
            return []
        needs = [i for i in range(at) if i not in self.placed and self._precedes(i, at)]
        return needs if at in self.own else [*needs, *self._wanted(at)]

    def _precedes(self, first: int, second: int) -> bool:
        """Whether the later of two statements must not overtake the earlier."""
        one, other = self.all[first], self.all[second]
        if self._reads(second).union(other.binds) & self._writes(first):
            return True
        acts = not (one.inert and other.inert) and not self._is_constant(first)
        if (first in self.own) == (second in self.own):
            if one.kind == "import" or self._reads(first) & self._writes(second):
                return True
            return acts and not self._is_constant(second)
        # One of the two may be filling an object of the header's that the other reads.
        shared = (self._sources(first) & self._sources(second)).difference(self._own_code)
        changed = self._changed(one) | self._changed(other)
        if any(changed.intersection(s.binds) for s in shared):
            return True
        if not acts or (self._is_for_header(other) and not self._changed(one)):
            return False
        return any(map(uses.may_be_mutable, shared))

    def _is_for_header(self, statement: Statement) -> bool:
        """Whether a case's statement makes, or fills, a value that the header reads."""
        changed = self._changed(statement)
        return any(s is statement or changed.intersection(s.binds) for s in self._suppliers)

    @functools.cached_property
    def _suppliers(self) -> set[Statement]:
        return {s for at in range(self.own.start) for s in self._sources(at) & self._own_code}

    def _is_constant(self, at: int) -> bool:
        """It acts on nothing, and nothing can act on it."""
        statement = self.all[at]
        if statement.kind == "script" or not (statement.inert or uses.is_plain_function(statement)):
            return False
        plain = ("assignment", "string")
        return all(s.kind in plain and not uses.may_be_mutable(s) for s in self._sources(at))


def _too_late(name: str, definition: Statement, reader: Statement) -> Failure:
    message = f"the header's line {reader.span.line} reads '{name}', and this cannot run before it"
    hint = f"define '{name}' at the top of the case, from nothing that the header makes later"
    return Failure(Kind.MISTAKE, message, definition.span, hint=hint)
