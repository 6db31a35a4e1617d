"""Joins the header's code and a case's, by the rule under "Cases" in docs/format.md.

The header runs as written, and then the case. A value that the case sets at its top takes the
place of the header's definition, and is made just before the header first reads it.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from goldtest.failure import Mistake, mistake
from goldtest.plan import uses
from goldtest.plan.uses import Uses, bound_names
from goldtest.syntax.nodes import Statement


def without_replaced(
    header: Sequence[Statement],
    own: Sequence[Statement],
    params: Collection[str],
    roles: Collection[str],
) -> list[Statement]:
    """The header without the definitions that a case replaces. Raises Mistake.

    `n = n * 2` builds on the header's `n`, and replaces nothing. A line that also works on an
    object stays, unless it defines a PARAM, or one of the `roles` of input and golden.
    """
    header_names = bound_names(header)
    in_both, in_header = Uses([*header, *own], header_names), Uses(header, header_names)
    replacements: dict[str, Statement] = {}
    unread = header_names & bound_names(own)
    for statement in own:
        if unread:
            defined = statement.binds if statement.kind == "script" else ()
            unread -= in_both.reads(statement).difference(defined)
        if statement.kind != "import":
            replacements = dict.fromkeys(unread & {*statement.binds}, statement) | replacements
    kept: list[Statement] = []
    first_dropped: dict[str, tuple[Statement, int]] = {}
    for statement in header:
        names = set(statement.binds)
        is_replaced = bool(names) and names <= {*replacements, *params}
        if not is_replaced or (
            names.isdisjoint([*params, *roles]) and in_header.works_on_an_object(statement)
        ):
            kept.append(statement)
            continue
        for name in sorted(names.difference(params)):
            first, start = first_dropped.setdefault(name, (statement, len(kept)))
            if any(name in in_header.reads(s).difference(s.binds) for s in kept[start:]):
                lines = f"lines {first.span.line} and {statement.span.line}"
                message = f"this replaces both values of '{name}', on the header's {lines}"
                raise mistake(message, replacements[name].span, "give each value a name of its own")
    return kept


def joined(
    header: Sequence[Statement],
    own: Sequence[Statement],
    header_names: set[str],
    roles: Collection[str],
) -> list[Statement]:
    """The header, with those of the case's statements that it needs. Raises Mistake.

    `roles` are the names of the case's input and golden, which end its top.
    """
    seen_by_header = Uses([*header, *own], header_names)
    graph = Uses([*header, *own], header_names | bound_names(own))
    ends = [s for s in own if uses.is_action(s) or any(name in roles for name in s.binds)]
    code: list[Statement] = []
    waiting = list(own)
    for index, reader in enumerate(header):
        names = seen_by_header.reads(reader).difference(reader.binds) if waiting else set()
        for definition in [s for s in waiting if not names.isdisjoint(s.binds)]:
            name = min(names.intersection(definition.binds))
            early = _with_what_precedes(definition, waiting, graph)
            try:
                if name not in roles and ends and ends[0].span.line <= definition.span.line:
                    raise not_at_the_top(name, definition, reader)
                _refuse_dependence(name, early, header[index:], graph, own)
            except Mistake:
                # An import may change nothing, and a function not be called. Loading tells.
                is_new = name not in header_names
                if definition.kind == "import" or (is_new and uses.may_read_later(reader)):
                    continue
                raise
            code += early
            waiting = [statement for statement in waiting if statement not in early]
        code.append(reader)
    return code


def not_at_the_top(name: str, statement: Statement, reader: Statement) -> Mistake:
    """The mistake of a statement that sets or changes a name too late for the header."""
    message = f"this changes '{name}' after the header's line {reader.span.line} has read it"
    hint = (
        f"if the header is to see it, set '{name}' to its final value at the top of the case; "
        f"if '{name}' is a temporary of the case, rename it"
    )
    return mistake(message, statement.span, hint)


def _with_what_precedes(
    definition: Statement, waiting: Sequence[Statement], graph: Uses
) -> list[Statement]:
    """A definition, after those of the case's lines above it that it may depend on."""
    early = [definition]
    for above in reversed(waiting[: waiting.index(definition)]):
        if any(_may_interact(above, below, graph) for below in early):
            early.insert(0, above)
    return early


def _may_interact(above: Statement, below: Statement, graph: Uses) -> bool:
    if above.kind == "import" or _uses_what_it_writes(below, above, graph):
        return True
    if graph.reads(above) & graph.writes(below):
        return True
    if above.inert and below.inert:
        return False
    return not _is_constant(above, graph) and not _is_constant(below, graph)


def _uses_what_it_writes(user: Statement, writer: Statement, graph: Uses) -> set[str]:
    return graph.reads(user).union(user.binds) & graph.writes(writer)


def _is_constant(statement: Statement, graph: Uses) -> bool:
    """Whether it calls nothing, and is made of numbers, strings and tuples alone."""
    if statement.kind == "script" or not (statement.inert or uses.is_plain_function(statement)):
        return False
    sources = graph.sources(statement)
    return all(s.kind in ("assignment", "string") and not uses.may_be_mutable(s) for s in sources)


def _refuse_dependence(
    name: str,
    early: Sequence[Statement],
    rest: Sequence[Statement],
    graph: Uses,
    own: Sequence[Statement],
) -> None:
    """Raises Mistake if the `early` lines of a case depend on the `rest` of the header."""
    for statement in early:
        objects = set(filter(uses.may_be_mutable, graph.sources(statement).difference(own)))
        for later in rest:
            shared = _uses_what_it_writes(statement, later, graph)
            if not (statement.inert and later.inert):
                shared |= bound_names(objects & graph.sources(later))
            if shared:
                message = (
                    f"the header's line {rest[0].span.line} needs '{name}', and this cannot run "
                    f"before it: both this and line {later.span.line} use '{min(shared)}'"
                )
                renamed = " and ".join(f"'{each}'" for each in sorted(bound_names(early)))
                hint = (
                    f"set '{name}' first in the case, and without '{min(shared)}'; "
                    f"if the header is not to see it, rename the case's {renamed}"
                )
                raise mistake(message, statement.span, hint)
