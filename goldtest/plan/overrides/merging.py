"""Joins the header's statements and a case's into one program."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from goldtest.failure import Failure
from goldtest.plan.overrides import order, replacing, uses
from goldtest.syntax.nodes import Statement
from goldtest.syntax.python import names_read


def combine(
    header: Sequence[Statement],
    own: Sequence[Statement],
    *,
    params: Collection[str],
    role_names: Collection[str],
    golden_only: Collection[Statement],
    unused_input: str | None,
) -> tuple[tuple[Statement, ...], list[Failure]]:
    """Returns the statements in the order to run them, and the mistakes if no order is right.

    `role_names` are the names of inputs and goldens. The `golden_only` statements of the case
    define names for its golden alone. `unused_input` names the header's input if the case has
    another; it is left out unless some code reads it.
    """
    rebound = uses.bound_names(header) & uses.bound_names(own)
    if rebound.issubset(role_names) and _is_independent(header, own, rebound):
        kept = without_definitions(header, {*rebound, *params})
        return (*_without_unread(unused_input, kept, own), *own), []

    replaced = replacing.replaced_names(rebound, header, own, golden_only)
    kept = replacing.kept_statements(header, {*replaced, *params}, {*params, *role_names})
    ambiguous = replacing.ambiguous_replacements(replaced, header, kept, own)
    kept = _without_unread(unused_input, kept, own)
    statements, unordered = order.interleave(kept, own, rebound, golden_only)
    return statements, [*ambiguous, *unordered]


def without_definitions(statements: Sequence[Statement], names: set[str]) -> list[Statement]:
    """Leaves out the statements that define some of these names and no other."""
    return [s for s in statements if not (s.binds and names.issuperset(s.binds))]


def _is_independent(
    header: Sequence[Statement], own: Sequence[Statement], rebound: set[str]
) -> bool:
    """Whether the header reads nothing of the case's, nor the case a value that it replaces."""
    if uses.any_may_read(header, uses.bound_names(own)):
        return False
    not_yet_defined = set(rebound)
    for statement in own:
        old_values = rebound if uses.may_read_later(statement) else not_yet_defined
        if uses.any_may_read([statement], old_values):
            return False
        if statement.kind != "import":
            not_yet_defined.difference_update(statement.binds)
    return not not_yet_defined


def _without_unread(
    name: str | None, header: list[Statement], own: Sequence[Statement]
) -> list[Statement]:
    """Leaves out the header's definitions of a name, unless the remaining code reads it."""
    if name is None:
        return header
    rest = [statement for statement in header if name not in statement.binds]
    if any(name in names_read(statement.source) for statement in (*rest, *own)):
        return header
    return rest
