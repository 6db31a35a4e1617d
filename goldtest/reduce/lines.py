"""Takes the text of a directive apart into its arguments, and puts it together again."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|lambda\b[^:]*:|=>|.""")
_KEYWORD = re.compile(r"([^\W\d][\w.\-]*)\s*=(?![=>])\s*(.*)")


@dataclass(eq=False)
class DirectiveLine:
    """`results` is what follows the `=>` of an INPUT."""

    name: str
    arguments: list[str] = field(default_factory=list)
    results: str = ""

    @staticmethod
    def parse(text: str) -> DirectiveLine:
        name, _, body = text.partition(":")
        arguments = [""]
        results = ""
        depth = 0
        for token in _TOKEN.finditer(body):
            if token[0] == "=>" and depth == 0:
                results = body[token.end() :].strip()
                break
            if token[0] == "," and depth == 0:
                arguments.append("")
                continue
            if token[0] in ("(", "[", "{"):
                depth += 1
            elif token[0] in (")", "]", "}"):
                depth -= 1
            arguments[-1] += token[0]
        return DirectiveLine(name, [each.strip() for each in arguments if each.strip()], results)

    @property
    def text(self) -> str:
        arrow = f" => {self.results}" if self.results else ""
        return f"{self.name}: {', '.join(self.arguments)}".rstrip() + arrow

    @property
    def expected(self) -> list[str]:
        """The results that a REF lists, or that follow `=>`."""
        if self.name == "REF":
            return list(self.arguments)
        return DirectiveLine.parse(f"REF: {self.results}").arguments

    def expect(self, results: list[str]) -> None:
        if self.name == "REF":
            self.arguments = results
        else:
            self.results = ", ".join(results)

    def get(self, key: str) -> str | None:
        """The value of a keyword argument."""
        return next((value_of(each) for each in self.arguments if key_of(each) == key), None)

    def put(self, key: str, value: str | None) -> None:
        """Sets a keyword argument, or with None removes it."""
        keys = [key_of(each) for each in self.arguments]
        written = [] if value is None else [f"{key}={value}"]
        position = keys.index(key) if key in keys else len(keys)
        self.arguments[position : position + 1] = written


def key_of(argument: str) -> str | None:
    """The `key` of `key=value`."""
    found = _KEYWORD.fullmatch(argument)
    return found[1] if found else None


def value_of(argument: str) -> str:
    found = _KEYWORD.fullmatch(argument)
    return found[2] if found else argument
