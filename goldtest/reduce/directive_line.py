"""A directive as text that can be edited, argument by argument."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from goldtest.failure import Span
from goldtest.syntax import grammar, terms
from goldtest.syntax.grammar import DirectiveText, Node


class WrittenArgument(NamedTuple):
    """`key=value`, or with no key just `value`."""

    key: str | None
    value: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}" if self.key else self.value


@dataclass(eq=False)
class DirectiveLine:
    """`results` is what follows the `=>` of an INPUT. A body that is no list is one argument."""

    name: str
    arguments: list[WrittenArgument] = field(default_factory=list)
    results: list[WrittenArgument] = field(default_factory=list)

    @staticmethod
    def parse(line: str) -> DirectiveLine:
        """Raises Mistake."""
        name = line.partition(":")[0]
        text = DirectiveText.at(line, Span("<reduced>", 1))
        rule = "directive" if name in grammar.directive_names() else "check"
        tree = grammar.parse(text, rule, usage="")
        arrows = grammar.tokens(tree, "ARROW")
        parts = [_arguments(text, node) for node in grammar.trees(tree)]
        parts += [[WrittenArgument(None, p.strip())] for p in grammar.tokens(tree, "PATTERN")]
        results = parts.pop() if arrows else []
        return DirectiveLine(name, [each for part in parts for each in part], results)

    @property
    def text(self) -> str:
        arrow = f" => {', '.join(map(str, self.results))}" if self.results else ""
        return f"{self.name}: {', '.join(map(str, self.arguments))}".rstrip() + arrow

    @property
    def expected(self) -> list[WrittenArgument]:
        """The results that a REF lists, or that follow `=>`. Changing the list changes the line."""
        return self.arguments if self.name == "REF" else self.results

    def put(self, key: str, value: str | None) -> None:
        """Sets a keyword argument, or with None removes it."""
        keys = [each.key for each in self.arguments]
        position = keys.index(key) if key in keys else len(keys)
        written = [] if value is None else [WrittenArgument(key, value)]
        self.arguments[position : position + 1] = written


def _arguments(text: DirectiveText, node: Node) -> list[WrittenArgument]:
    if node.data in ("arguments", "keywords"):
        return [each for child in grammar.trees(node) for each in _arguments(text, child)]
    if node.data == "keyword":
        key, value = grammar.tokens(node, "KEY")[0], grammar.trees(node)[0]
        return [WrittenArgument(str(key), terms.part(text, value).text)]
    if node.data == "words":
        return [WrittenArgument(None, word.text) for word in terms.words_of(text, node)]
    return [WrittenArgument(None, terms.part(text, node).text)]
