"""A short diff of two printed functions, in which the choice of names makes no noise."""

from __future__ import annotations

import difflib
import keyword
import re
from collections.abc import Iterator, Sequence

CONTEXT = 3
_MOST_CHANGED = 20
_MOST_LINES = 60
_WIDEST = 200
# Aligning lines takes quadratic time, so far-reaching changes are aligned piece by piece.
_WINDOW = 200

_TOKEN = re.compile(r'T\.sblock\("[^"]*"|"(?:[^"\\]|\\.)*"|(?<![\w.])[^\W\d]\w*\b(?![=(])')
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*")
_FIXED = {*keyword.kwlist, "I", "T", "R", "Tx", "cls", "Module", "metadata"}
_SIZE = re.compile(r"\s*(\w+) = (?:T\.int\d+\(\)|TypeVar\(.*\))$")
_BINDERS = re.compile(
    r"^\s*for ([\w, ]+) in |^\s*([\w, ]+?)(?::.*)? = | as \(?([\w, ]+)\)?:$|lambda ([\w, ]+):"
)
_PARAMETER = re.compile(r"(?:\(|, )(\w+):")

Opcode = tuple[str, int, int, int, int]


def unified(expected: str, actual: str, labels: tuple[str, str]) -> str:
    """The diff, with the names of `actual` on both sides; empty if only names differ."""
    right = actual.splitlines()
    left = _renamed(expected.splitlines(), right)
    changes = [op for op in _align(left, right) if op[0] != "equal"]
    if not changes:
        return ""
    out = [f"--- {labels[0]}", f"+++ {labels[1]}"]
    for index, (_, i1, i2, j1, j2) in enumerate(changes):
        before = changes[index - 1][2] if index else 0
        after = changes[index + 1][1] if index + 1 < len(changes) else len(left)
        if not index or i1 - before > 2 * CONTEXT:
            if len(out) > _MOST_LINES:
                out.append(f"... and {len(changes) - index} more changes")
                break
            start = max(i1 - CONTEXT, 0)
            out.append(f"@@ -{start + 1} +{j1 - (i1 - start) + 1} @@")
            out += [" " + clip(line) for line in left[start:i1]]
        out += _changed("-", left[i1:i2], right[j1:j2])
        out += _changed("+", right[j1:j2], left[i1:i2])
        joined = index + 1 < len(changes) and after - i2 <= 2 * CONTEXT
        out += [" " + clip(line) for line in left[i2 : after if joined else i2 + CONTEXT]]
        if joined and len(out) > _MOST_LINES:
            out.append(f"... and {len(changes) - index - 1} more changes")
            break
    return "\n".join(out)


def clip(line: str, column: int = 0) -> str:
    """The part of a long line around a column."""
    start = column - _WIDEST // 2 if column > _WIDEST - 40 else 0
    end = start + _WIDEST
    return ("..." if start else "") + line[start:end] + ("..." if len(line) > end else "")


def _changed(sign: str, lines: list[str], others: list[str]) -> Iterator[str]:
    """The lines of one side of a change, clipped around where they differ from the other's."""
    for index, line in enumerate(lines[:_MOST_CHANGED]):
        other = others[index] if index < len(others) else ""
        column = _common_prefix_length(line, other) if max(len(line), len(other)) > _WIDEST else 0
        yield sign + clip(line, column)
    if len(lines) > _MOST_CHANGED:
        yield f"{sign}... {len(lines) - _MOST_CHANGED} more lines"


def _common_prefix_length(a: Sequence[str], b: Sequence[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((index for index, (x, y) in pairs if x != y), min(len(a), len(b)))


def _align(left: list[str], right: list[str]) -> Iterator[Opcode]:
    """difflib's opcodes for two lists of lines, in time linear in their length."""
    head = _common_prefix_length(left, right)
    tail = _common_prefix_length(left[head:][::-1], right[head:][::-1])
    left_end, right_end = len(left) - tail, len(right) - tail
    yield "equal", 0, head, 0, head
    i = j = head
    while i < left_end or j < right_end:
        a, b = left[i : min(i + _WINDOW, left_end)], right[j : min(j + _WINDOW, right_end)]
        ops: list[Opcode] = [*difflib.SequenceMatcher(None, a, b, autojunk=False).get_opcodes()]
        cut_short = i + len(a) < left_end or j + len(b) < right_end
        if cut_short and len(ops) > 1 and ops[-1][0] != "equal":
            ops.pop()
        for tag, i1, i2, j1, j2 in ops:
            yield tag, i + i1, i + i2, j + j1, j + j2
        i, j = i + ops[-1][2], j + ops[-1][4]
    yield "equal", left_end, len(left), right_end, len(right)


class _Side:
    """The lines of one side, and the names in them that the IR's meaning does not depend on."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.sizes = {found[1] for line in lines if (found := _SIZE.match(line))}
        # Sizes are declared in the order of their names, so only their uses pair them up.
        self.unseen_sizes = set(self.sizes)

    def rewrite(self, line: str, names: dict[str, str] | None) -> str:
        """The line under other names; with None, under no names at all."""

        def word(name: str) -> str:
            if name in _FIXED:
                return name
            return "_" if names is None else names.get(name, name)

        def token(found: re.Match[str]) -> str:
            text = found[0]
            if text.startswith('"'):
                return _WORD.sub(lambda w: word(w[0]) if w[0] in self.sizes else w[0], text)
            return word(text)

        return _TOKEN.sub(token, line)

    def bound(self, line: str) -> list[str]:
        """The names that a line introduces, in order."""
        if _SIZE.match(line):
            return []
        if line.lstrip().startswith("def "):
            names = _PARAMETER.findall(line)
        else:
            groups = (group for found in _BINDERS.findall(line) for group in found)
            names = [name for group in groups for name in _WORD.findall(group)]
        names += [token for token in _TOKEN.findall(line) if token.startswith("T.sblock")]
        if self.unseen_sizes:
            for name in _WORD.findall(line):
                if name in self.unseen_sizes:
                    self.unseen_sizes.remove(name)
                    names.append(name)
        return names


def _renamed(expected: list[str], actual: list[str]) -> list[str]:
    """`expected`, with each name changed to the one that `actual` binds in the same place."""
    left, right = _Side(expected), _Side(actual)
    shapes = [[side.rewrite(line, None) for line in side.lines] for side in (left, right)]
    partners = {
        i: j
        for _, i1, i2, j1, j2 in _align(*shapes)
        for i, j in zip(range(i1, i2), range(j1, j2), strict=False)
    }
    offered = [right.bound(line) for line in actual]
    taken = {name for line in offered for name in line if not name.startswith("T.")}
    names: dict[str, str] = {}
    out = []
    for index, line in enumerate(expected):
        ours = left.bound(line)
        theirs = offered[partners[index]] if index in partners else []
        alike = len(ours) == len(theirs) and all(
            a.startswith("T.") == b.startswith("T.") for a, b in zip(ours, theirs, strict=True)
        )
        for position, name in enumerate(ours):
            if alike:
                names[name] = theirs[position]
            elif name in taken and any(v == name != k for k, v in names.items()):
                names[name] = name + "_"  # two variables must not come to look like one
            else:
                names.pop(name, None)
        out.append(left.rewrite(line, names))
    declarations = [index for index, line in enumerate(expected) if _SIZE.match(line)]
    redeclared = sorted(left.rewrite(expected[index], names) for index in declarations)
    in_order = [line for line in actual if _SIZE.match(line)]
    if redeclared == sorted(in_order):
        for index, line in zip(declarations, in_order, strict=True):
            out[index] = line
    return out
