"""Orders a header's statements among a case's, so that they see the case's values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read, names_spelt


def may_read(statement: Statement) -> frozenset[str]:
    """TVMScript also reads the names in its strings, and those that Python takes for local."""
    if "@" not in statement.source:
        return names_read(statement.source)
    return names_spelt(statement.source).difference(statement.binds) | names_read(statement.source)


def with_callees(names: Collection[str], statements: Sequence[Statement]) -> set[str]:
    """These names, and those that the functions among them read when they are called."""
    functions = {s.binds[0]: s for s in statements if s.kind == "function"}
    found, pending = set(names), [*names]
    for name in pending:
        new = may_read(functions[name]) - found if name in functions else frozenset()
        found |= new
        pending += new
    return found


def interleaved(
    header: Sequence[Statement],
    own: Sequence[Statement],
    replacing: Collection[str],
    private: Collection[Statement],
) -> tuple[Statement, ...]:
    """Each statement as early as it can run, the header's first.

    A header's statement waits for the case's last definition of each name that it reads. Those
    that are `replacing` one of the header's count wherever TVMScript may read them. The `private`
    statements define names for the golden alone.
    """
    statements = [*header, *own]
    defined = {name for statement in own if statement not in private for name in statement.binds}
    wanted = [
        defined & (names_read(s.source) | may_read(s).intersection(replacing)).difference(s.binds)
        for s in header
    ]
    if not any(wanted):
        return tuple(statements)
    binders = defaultdict(list)
    for index, statement in enumerate(statements):
        for name in statement.binds:
            binders[name].append(index)
    needs = {}
    for index, statement in enumerate(statements):
        names = may_read(statement).union(statement.binds)
        needs[index] = {at for name in names for at in binders[name] if at < index}
        if index < len(header):
            names_wanted = with_callees(wanted[index], own).difference(statement.binds)
            needs[index] |= {at for n in names_wanted for at in binders[n] if at >= len(header)}
    order = []
    while needs:
        ready = next((i for i, those in needs.items() if needs.keys().isdisjoint(those)), None)
        index = _out_of_circle(needs, statements) if ready is None else ready
        order.append(statements[index])
        del needs[index]
    return tuple(order)


def _out_of_circle(needs: dict[int, set[int]], statements: Sequence[Statement]) -> int:
    """A function, which reads nothing until it is called, or else the circle's first statement.

    Loading reports it if that statement then misses a name, or has read one too early.
    """
    path = [min(needs)]
    while (following := min(needs[path[-1]] & needs.keys())) not in path:
        path.append(following)
    circle = path[path.index(following) :]
    return min(circle, key=lambda index: (statements[index].kind != "function", index))
