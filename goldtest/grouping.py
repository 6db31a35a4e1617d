"""Groups failures and updates by the shape of their change, whatever the names and sizes."""

from __future__ import annotations

import difflib
import itertools
import keyword
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from goldtest.bug import bug_of
from goldtest.failure import Block, Kind
from goldtest.result import Meaning, Result

# A group is shown by one example from this many tests on.
COMMON = 3

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\d[\w.]*(?:[-+]\d+)?|[^\W\d][\w.]*|\S')
_DTYPE = re.compile(r'"(?:bool|u?int\d|b?float\d)[\w]*"')
_BUILT_IN = ("T.", "R.", "I.", "Tx.")
_SCOPE_OR_KEY = re.compile(r'"(?:global|shared|local|warp|\w+\.[\w.]+)"')
# How a diff marks the lines, or the part of a long line, that it leaves out.
_ABRIDGED = re.compile(r"^[-+]?\.\.\.|^[-+].*\.\.\.$", re.MULTILINE)


@dataclass(frozen=True)
class Group:
    """Tests with the same change and the same verdict on its meaning, or with the same error."""

    results: tuple[Result, ...]

    @property
    def is_common(self) -> bool:
        return len(self.results) >= COMMON

    @property
    def meaning(self) -> Meaning | None:
        checked = self.results[0].meaning
        return checked.meaning if checked else None

    @property
    def title(self) -> str:
        """As in "199 tests: this change, with the meaning proved"."""
        count = len(self.results)
        what = "change" if diff_of(self.results[0]) else "error"
        title = f"{count} test{'' if count == 1 else 's'}: this {what}"
        return f"{title}, with the meaning {self.meaning.value}" if self.meaning else title

    @property
    def example(self) -> list[str]:
        """The first line that its first test removes and the first that it adds, or its error."""
        first = self.results[0]
        diff = diff_of(first)
        if diff is None:
            return [first.failures[0].message.partition("\n")[0]]
        sides = zip("-+", next(_hunks(diff.text), ([], [])), strict=True)
        return [f"{sign} {lines[0].strip()}" for sign, lines in sides if lines]


def groups(results: Iterable[Result]) -> list[Group]:
    """The results that can be grouped: the largest group first, and refuted changes last."""
    by_key: dict[Hashable, list[Result]] = {}
    for result in results:
        if (key := key_of(result)) is not None:
            by_key.setdefault(key, []).append(result)
    found = [Group(tuple(members)) for members in by_key.values()]
    return sorted(found, key=lambda group: (group.meaning is Meaning.REFUTED, -len(group.results)))


def key_of(result: Result) -> Hashable | None:
    """What the tests of one group have in common. None for a test that stands alone."""
    own = [failure for failure in result.failures if failure.kind is not Kind.UPDATE]
    if len(own) > 1 or (own and not result.status.bad):
        return None
    if diff := diff_of(result):
        refusals = [f.message for f in result.failures if f not in own and not f.updatable]
        meaning = result.meaning.meaning if result.meaning else None
        key = (result.status, meaning, shape_of(diff.text), *refusals)
        if meaning is Meaning.PROVED:
            return key
        # Only the reader vouches for this change, and reads one example of a group.
        return (*key, result.id if _ABRIDGED.search(diff.text) else details_of(diff.text))
    if own and own[0].kind in (Kind.STEP_RAISED, Kind.ILL_FORMED, Kind.BUILD, Kind.CRASH):
        bug = bug_of(own)
        if bug is not None and (bug.error or bug.step):
            return result.status, bug.without_arguments()
    return None


def diff_of(result: Result) -> Block | None:
    """How the test's output differs from its golden, or did before an update."""
    for failure in result.failures:
        if failure.kind is Kind.GOLDEN:
            return next((block for block in failure.blocks if block.style == "diff"), None)
    return result.diff


def shape_of(diff: str) -> frozenset[tuple[str, str]]:
    """The pieces that a unified diff removes and adds, less names, sizes and repetitions."""
    pieces: set[tuple[str, str]] = set()
    for removed, added in _hunks(diff):
        pieces.update(_pieces(_tokens(removed, _general), _tokens(added, _general)))
    return frozenset(pieces)


def details_of(diff: str) -> frozenset[tuple[str, ...]]:
    """What a shape leaves out: floats, scopes, nesting, and where a name or an integer changes."""
    details: set[tuple[str, ...]] = set()
    for removed, added in _hunks(diff):
        pairs = [(removed, added)]
        if len(removed) == len(added):
            pairs = [([old], [new]) for old, new in zip(removed, added, strict=True)]
        for old, new in pairs:
            details.update(_details(_tokens(old, _particular), _tokens(new, _particular)))
            if old and new and (shift := _indent(new[-1]) - _indent(old[-1])):
                details.add(("deeper" if shift > 0 else "shallower",))
    return frozenset(details)


def _hunks(diff: str) -> Iterator[tuple[list[str], list[str]]]:
    """The removed and the added lines of each run of changes."""
    lines = [line for line in diff.split("\n")[2:] if not line[1:].lstrip().startswith("...")]
    for is_change, run in itertools.groupby(lines, key=lambda line: line[:1] in ("-", "+")):
        if is_change:
            hunk = list(run)
            removed, added = ([line[1:] for line in hunk if line[0] == sign] for sign in "-+")
            yield removed, added


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _details(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, ...]]:
    before, after = list(map(_particular, old)), list(map(_particular, new))
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        if tag != "equal":
            removed, added = " ".join(before[i1:i2]), " ".join(after[j1:j2])
            place = " ".join(before[max(i1 - 2, 0) : i1]) if removed == added else ""
            yield place, removed, added


def _particular(token: str) -> str:
    """Like `_general`, but a float, a storage scope and a dotted label stay as they are."""
    general = _general(token)
    return token if general == "0.0" or _SCOPE_OR_KEY.fullmatch(token) else general


def _tokens(lines: Sequence[str], generalise: Callable[[str], str]) -> list[str]:
    """The lines' tokens, with lines that `generalise` makes equal taken once."""
    distinct: dict[tuple[str, ...], list[str]] = {}
    for line in lines:
        tokens = _TOKEN.findall(line)
        distinct.setdefault(tuple(map(generalise, tokens)), [*tokens, "\n"])
    return [token for tokens in distinct.values() for token in tokens]


def _pieces(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    before, after = list(map(_general, old)), list(map(_general, new))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        if tag != "equal":
            yield " ".join(before[i1:i2]), " ".join(after[j1:j2])
            continue
        # A float is no size, and a change that is nothing but numbers or names must show.
        for one, other in zip(old[i1:i2], new[j1:j2], strict=True):
            if one != other and (before == after or _general(one) == "0.0"):
                yield _general(one), "another"


def _general(token: str) -> str:
    """What stands for a token in a shape: itself, unless it is a name, a number or a label."""
    if token[0].isdigit():
        return "0" if token.isdigit() else "0.0"
    if token[0] == '"':
        return token if _DTYPE.fullmatch(token) else '"x"'
    is_name = token[0].isalpha() or token[0] == "_"
    is_fixed = token.startswith(_BUILT_IN) or keyword.iskeyword(token) or token == "range"
    return "x" if is_name and not is_fixed else token
