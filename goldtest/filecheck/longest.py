"""Finds the leftmost, then longest, match of a sequence of regex nodes.

Python's `re` takes the first alternative that works, where POSIX takes the longest, and that
changes what later checks see. It also backtracks without bound on long lines. Here a set of
positions is the bits of one integer, and each node moves the whole set at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from goldtest.filecheck.regex import Anchor, Chars, Choice, Loop, Node, Nodes, chars, posix_class


class Mark(NamedTuple):
    """The start or the end of the text that `name` captures."""

    name: str
    is_end: bool


class Again(NamedTuple):
    """The text that `name` captured earlier in this match. `shape` matches at least that."""

    name: str
    shape: Nodes


class MatchRange(NamedTuple):
    start: int
    end: int
    captures: dict[str, str]


Piece: TypeAlias = Node | Mark | Again

_NEWLINE = chars(b"\n")
_WORD = chars(posix_class("alnum") | {ord("_")})


def find(pieces: Sequence[Piece], text: str, start: int, end: int, fold: bool) -> MatchRange | None:
    """The first match in `text[start:end]`, whose ends count as ends of a line, as in LLVM."""
    for low, high in _windows(pieces, text, start, end, fold):
        found = _Window(text[low:high], fold).search(pieces)
        if found:
            return MatchRange(low + found.start, low + found.end, found.captures)
    return None


def _lower(text: str) -> str:
    """Only ASCII letters have a case here: the other bytes are parts of UTF-8 sequences."""
    return text.encode("latin-1").lower().decode("latin-1")


def _crosses_lines(piece: Piece) -> bool:
    if isinstance(piece, str):
        return "\n" in piece
    if isinstance(piece, Chars):
        return piece.table[ord("\n")] == ord("1")
    if isinstance(piece, Choice):
        return any(_crosses_lines(node) for branch in piece.branches for node in branch)
    return isinstance(piece, Loop) and any(map(_crosses_lines, piece.body))


def _windows(
    pieces: Sequence[Piece], text: str, start: int, end: int, fold: bool
) -> Iterator[tuple[int, int]]:
    """The ranges worth searching: as a rule, the lines that hold the longest fixed text."""
    if any(map(_crosses_lines, pieces)):
        yield start, end
        return
    needle = max((piece for piece in pieces if isinstance(piece, str)), key=len, default="")
    if fold:
        text, needle = _lower(text), _lower(needle)
    while (hit := text.find(needle, start, end)) >= 0:
        newline = text.find("\n", hit, end)
        high = end if newline < 0 else newline
        yield max(start, text.rfind("\n", start, hit) + 1), high
        start = high + 1


def _descending(positions: int) -> Iterator[int]:
    while positions:
        highest = positions.bit_length() - 1
        yield highest
        positions ^= 1 << highest


class _Window:
    """Bit i of a set stands for the position before byte i."""

    def __init__(self, text: str, fold: bool) -> None:
        self.text = text
        self.fold = fold
        # Reversed, because `int` reads the highest bit first.
        self.reversed = (_lower(text) if fold else text).encode("latin-1")[::-1]
        self.everywhere = (2 << len(text)) - 1
        self.masks: dict[bytes | str, int] = {}

    def search(self, pieces: Sequence[Piece]) -> MatchRange | None:
        starts = self.move(pieces, self.everywhere, forward=False)
        # The first start and end are the match, unless a repeated capture rules them out.
        while starts:
            lowest = starts & -starts
            start = lowest.bit_length() - 1
            for end in _descending(self.move(pieces, lowest, forward=True)):
                captures = self.divide(pieces, start, end)
                if captures is not None:
                    return MatchRange(start, end, captures)
            starts ^= lowest
        return None

    def divide(self, pieces: Sequence[Piece], start: int, end: int) -> dict[str, str] | None:
        """Shares the match out: from the left, each piece takes all that the rest can spare."""
        if not any(isinstance(piece, Mark) for piece in pieces):
            return {}
        viable = [1 << end]
        for piece in reversed(pieces):
            viable.append(self.step(piece, viable[-1], forward=False))
        viable.reverse()
        # Index of the next piece, position, start of the open capture, captures so far.
        pending: list[tuple[int, int, int, dict[str, str]]] = [(0, start, start, {})]
        while pending:
            index, position, opened, captures = pending.pop()
            if index == len(pieces):
                return captures
            piece = pieces[index]
            if isinstance(piece, Again):
                same = self.text.startswith(captures[piece.name], position)
                reached = same << (position + len(captures[piece.name]))
            else:
                reached = self.step(piece, 1 << position, forward=True)
            if isinstance(piece, Mark):
                if piece.is_end:
                    captures = {**captures, piece.name: self.text[opened:position]}
                opened = position
            stops = list(_descending(reached & viable[index + 1]))
            pending += [(index + 1, stop, opened, captures) for stop in reversed(stops)]
        return None

    def move(self, pieces: Sequence[Piece], positions: int, forward: bool) -> int:
        """Where the pieces can end if they start at `positions`; backward, the converse."""
        for piece in pieces if forward else reversed(pieces):
            if not positions:
                break
            positions = self.step(piece, positions, forward)
        return positions

    def step(self, piece: Piece, positions: int, forward: bool) -> int:
        if isinstance(piece, str):
            return _cross(positions, self.occurrences(piece), len(piece), forward)
        if isinstance(piece, Chars):
            return _cross(positions, self.mask(piece), 1, forward)
        if isinstance(piece, Anchor):
            return positions & self.anchors(piece.symbol)
        if isinstance(piece, Choice):
            reached = 0
            for branch in piece.branches:
                reached |= self.move(branch, positions, forward)
            return reached
        if isinstance(piece, Loop):
            return self.loop(piece.body, positions, forward)
        if isinstance(piece, Again):
            return self.move(piece.shape, positions, forward)
        return positions

    def loop(self, body: Nodes, positions: int, forward: bool) -> int:
        reached = fresh = self.move(body, positions, forward)
        if len(body) == 1 and isinstance(body[0], Chars):
            # Doubling the stride crosses a run of n bytes in log n steps.
            runs, stride = self.mask(body[0]), 1
            while further := _cross(reached, runs, stride, forward) & ~reached:
                reached |= further
                runs &= runs >> stride
                stride *= 2
            return reached
        while fresh:
            fresh = self.move(body, fresh, forward) & ~reached
            reached |= fresh
        return reached

    def mask(self, members: Chars) -> int:
        if members.table not in self.masks:
            self.masks[members.table] = int(b"0" + self.reversed.translate(members.table), 2)
        return self.masks[members.table]

    def occurrences(self, fixed: str) -> int:
        if not fixed:
            return self.everywhere
        if fixed in self.masks:
            return self.masks[fixed]
        needle = (_lower(fixed) if self.fold else fixed).encode("latin-1")[::-1]
        digits = bytearray(b"0" * (len(self.reversed) + 1))
        hit = -1
        while (hit := self.reversed.find(needle, hit + 1)) >= 0:
            digits[hit + len(needle)] = ord("1")
        return self.masks.setdefault(fixed, int(digits, 2))

    def anchors(self, symbol: str) -> int:
        if symbol == "^":
            return self.mask(_NEWLINE) << 1 | 1
        if symbol == "$":
            return self.mask(_NEWLINE) | 1 << len(self.text)
        word = self.mask(_WORD)
        return word & ~(word << 1) if symbol == "<" else word << 1 & ~word


def _cross(positions: int, starts: int, length: int, forward: bool) -> int:
    """Moves `positions` over the stretches of `length` bytes that begin at `starts`."""
    return (positions & starts) << length if forward else positions >> length & starts
