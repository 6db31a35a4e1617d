"""Merges a header's directives into a case's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from goldtest.failure import Failure, Kind, Span
from goldtest.syntax import nodes
from goldtest.syntax.directives import TABLE, Inheritance, Modifies, Setting, row_of
from goldtest.syntax.nodes import Directive

_D = TypeVar("_D", bound=Directive)

_LEAVES = (str, int, Span, nodes.Word)


def of_type(directives: Iterable[Directive], kind: type[_D], name: str = "") -> list[_D]:
    """The directives of one class, and of one name if that is given."""
    return [d for d in directives if isinstance(d, kind) and name in ("", d.name)]


def repeats(directives: Sequence[Directive]) -> Iterator[Failure]:
    """Directives and CONFIG keys that one section gives twice."""
    seen: dict[str, int] = {}
    for directive in directives:
        if isinstance(directive, nodes.Config):
            for key in (argument.key for argument in directive.arguments if argument.key):
                if seen.setdefault(f"={key.text}", key.span.line) != key.span.line:
                    yield Failure(Kind.MISTAKE, f"CONFIG gives '{key.text}' twice", key.span)
        elif not row_of(directive).repeatable:
            first = seen.setdefault(directive.name, directive.span.line)
            if first != directive.span.line:
                message = f"a second {directive.name}: a case takes one, and line {first} has it"
                hint = row_of(directive).once_hint
                yield Failure(Kind.MISTAKE, message, directive.span, hint=hint)


def inherited(
    header: Sequence[Directive], own: Sequence[Directive], has_golden: bool, has_input: bool
) -> list[Directive]:
    """The header's directives that hold for a case.

    Besides those that the case replaces, this leaves out those with nothing to act on in it.
    A header's directive that no case keeps is reported by the planner.
    """
    names = {directive.name for directive in own}
    kept = [d for d in header if row_of(d).inheritance is Inheritance.ADDS or d.name not in names]
    if has_golden:
        kept = [d for d in kept if not (isinstance(d, nodes.Expect) and d.form == "unchanged")]
    if "RAISES" in names:
        kept = [d for d in kept if not row_of(d).needs_output]
    has_values = bool(of_type([*kept, *own], nodes.Eval))
    if has_values and not has_input:
        kept = [d for d in kept if not needs_input(d)]
    if not has_values and not of_type([*kept, *own], nodes.Run):
        kept = [d for d in kept if not isinstance(d, nodes.Prove)]
    prefixes = {"CHECK", *(emit.prefix for emit in of_type([*kept, *own], nodes.Emit))}
    kept = [d for d in kept if not isinstance(d, nodes.Check) or d.prefix in prefixes]
    return [d for d in kept if missing_partner(d, [*kept, *own]) is None]


def needs_input(directive: Directive) -> bool:
    """Whether a directive is about a case's input or output, and has no use without them."""
    if isinstance(directive, nodes.Eval | nodes.Prove):
        return False
    return isinstance(directive, nodes.Run) or not isinstance(row_of(directive).use, Setting)


def is_shared_by_parts(name: str) -> bool:
    """Whether the later parts of a split file inherit the directive of this name."""
    return name in TABLE and TABLE[name].shared_by_parts


def missing_partner(directive: Directive, others: Sequence[Directive]) -> str | None:
    """Names the directives that would consume this one, if none of them is among `others`."""
    use = row_of(directive).use
    if not isinstance(use, Modifies):
        return None
    if isinstance(directive, nodes.FileCheckOptions) and directive.implicit_not is not None:
        return None  # That is a pattern in itself.
    if any(row_of(other).name in use.partners for other in others):
        return None
    return " or ".join(use.partners)


def values(node: object) -> Iterator[nodes.Value]:
    """Every Python expression under a node. A step, a target or a check may be a name too."""
    if isinstance(node, nodes.Value):
        yield node
    elif isinstance(node, tuple | list):
        for item in node:
            yield from values(item)
    elif isinstance(node, nodes.Step):
        yield _as_value(node.name)
        yield from values(node.arguments)
    elif isinstance(node, nodes.TargetRef):
        yield _as_value(nodes.Word(node.name, node.span))
        yield from values(node.attributes)
    elif isinstance(node, nodes.Words):
        yield from map(_as_value, node.words)
    elif isinstance(node, Directive | nodes.Argument) and not isinstance(node, nodes.Check):
        for part in vars(node).values():
            if part and not isinstance(part, _LEAVES):
                yield from values(part)


def _as_value(word: nodes.Word) -> nodes.Value:
    return nodes.Value(word.text, word.span, frozenset({word.text.partition(".")[0]}))


def names_used(directives: Sequence[Directive]) -> set[str]:
    """The Python names that the directives' values read."""
    return {name for value in values(directives) for name in value.names}
