"""Writes the check lines of an `EMIT` with `auto=True`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from goldtest.tvmapi.runtime.listing_parts import STRING, Dialect

# What FileCheck or a comment would read as something else: `[[`, `{{`, and a last backslash.
_SPECIAL = r"\[(?=\[)|\{(?=\{)|\\$"


def check_lines(prefix: str, functions: Sequence[Sequence[str]], dialect: Dialect) -> list[str]:
    """One comment for each line: a LABEL for each function's first, and a NEXT for the others."""
    comments = []
    for first, *rest in functions:
        # A LABEL cannot capture, so the names in a function's first line stay as they are.
        variables: dict[str, str | None] = dict.fromkeys(
            found[0] for found in re.finditer(dialect.names, first)
        )
        comments.append(f"# {prefix}-LABEL: {_pattern(first, dialect, variables)}")
        comments += [f"# {prefix}-NEXT:  {_pattern(line, dialect, variables)}" for line in rest]
    return comments


def count_captures(patterns: Iterable[str]) -> int:
    """How many names the patterns capture."""
    return sum(len(re.findall(r"\[\[V\d+:", pattern)) for pattern in patterns)


def _pattern(line: str, dialect: Dialect, variables: dict[str, str | None]) -> str:
    """The line as a pattern. `variables` has the variable of each name so far, None if literal."""
    parts = []
    done = 0
    pieces = f"(?P<string>{STRING})|(?P<name>{dialect.names})|(?P<counter>{dialect.counters})"
    for found in re.finditer(pieces, line):
        name = found[0]
        if found["string"]:
            continue  # A number in a string counts: it may say which kernel is launched.
        if found["counter"]:
            replacement = "{{[0-9]+}}"
        elif name not in variables:
            variables[name] = f"V{sum(map(bool, variables.values())) + 1}"
            replacement = f"[[{variables[name]}:{_any_number(found)}]]"
        elif variables[name]:
            replacement = f"[[{variables[name]}]]"
        else:
            continue
        parts += [_escaped(line[done : found.start()], replacement[0]), replacement]
        done = found.end()
    return "".join([*parts, _escaped(line[done:], "")])


def _any_number(found: re.Match[str]) -> str:
    """A regular expression for a name, whatever its number."""
    stem = found.groupdict().get("stem")
    if stem is None:
        return "[a-zA-Z0-9_.]+"
    digits = "[0-9]+" if found["number"].isdigit() else "[0-9_]+"
    return re.sub(r"[.$]", r"\\\g<0>", stem) + digits


def _escaped(text: str, following: str) -> str:
    """Literal text as a pattern. `following` is the character that comes next in the pattern."""
    whole = re.sub(_SPECIAL, lambda found: "{{\\" + found[0] + "}}", text + following)
    return whole.removesuffix(following)
