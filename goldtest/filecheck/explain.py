"""Turns a miss into a Failure that says what was expected, and shows what is there."""

from __future__ import annotations

from contextlib import suppress

from filecheck.finput import InputRange
from filecheck.ops import Literal, Subst

from goldtest.failure import Block, Failure, Kind
from goldtest.filecheck.excerpt import Note, excerpt
from goldtest.filecheck.matcher import Miss
from goldtest.filecheck.numeric import Number, evaluate
from goldtest.filecheck.pattern import uses
from goldtest.filecheck.text import InputText, readable
from goldtest.filecheck.variables import NoValue

CONTEXT = 2
_LONGEST_QUOTE = 200
_FOUND_LABELS = {
    "forbidden": "forbidden",
    "misplaced": "found here",
    "taken": "an earlier DAG check matched here",
}


def explain(miss: Miss, source: InputText, context: int | None = CONTEXT) -> Failure:
    """The failure to report for a check that did not hold.

    `context` is the number of lines shown around each mark; None shows the whole input.
    """
    start = miss.searched.start
    notes = [Note(start, start, "the search began here")]
    hint = ""
    if miss.found:
        notes.append(Note(miss.found.start, miss.found.end, _FOUND_LABELS[miss.reason]))
    elif miss.reason == "absent":
        end = miss.searched.end
        if end < len(source.text):
            notes.append(Note(end, end, "the search ended here, at the next label"))
        elsewhere, hint = _elsewhere(miss, source.text)
        notes += filter(None, [_nearest(miss, source.text), elsewhere])
    message = f"{miss.check.line.name}: {_problem(miss)}{_values(miss)}"
    block = Block("checked text", excerpt(source, notes, context), "marked")
    return Failure(Kind.PATTERN, message, miss.check.span, (block,), hint)


def _quote(text: str) -> str:
    return f"'{text}'" if len(text) <= _LONGEST_QUOTE else f"'{text[:_LONGEST_QUOTE]}...'"


def _problem(miss: Miss) -> str:
    line = miss.check.line
    wanted = "an empty line" if line.kind == "EMPTY" else _quote(line.pattern.strip())
    if miss.reason == "forbidden":
        return f"found {wanted}, which must not be there"
    if miss.reason == "misplaced":
        place = "same" if line.kind == "SAME" else "next"
        return f"expected {wanted} on the {place} line, but its first match is {miss.detail}"
    if miss.reason == "taken":
        return f"every match of {wanted} overlaps that of an earlier DAG check"
    if miss.reason == "valueless":
        return f"cannot look for {wanted}: {miss.detail}"
    return f"found only {miss.detail} matches of {wanted}" if miss.detail else f"{wanted} not found"


def _values(miss: Miss) -> str:
    shown: dict[str, str] = {}
    for key in uses(miss.check.uops):
        if key in miss.values:
            value = miss.values[key]
            shown[key.lstrip("#")] = (
                _quote(readable(value)) if isinstance(value, str) else str(value)
            )
    for uop in miss.check.uops:
        if isinstance(uop, Number) and uop.expression is not None:
            with suppress(NoValue, ValueError):
                shown[uop.source] = uop.format.write(evaluate(uop.expression, miss.values))
    pairs = ", ".join(f"{name} = {value}" for name, value in shown.items())
    return f" (with {pairs})" if pairs else ""


def _elsewhere(miss: Miss, text: str) -> tuple[Note | None, str]:
    """A match outside the searched range, which points to checks that are out of order."""
    if miss.detail or miss.check.line.kind == "EMPTY":
        return None, ""
    start = miss.searched.start
    for region in (InputRange(start, len(text)), InputRange(0, len(text))):
        with suppress(NoValue):
            if found := miss.check.search(text, region, dict(miss.values)):
                hint = (
                    "checks match in order, and this text starts before the previous match ends"
                    if found.start < start
                    else "a check cannot match past the label that follows it"
                )
                return Note(found.start, found.end, "a match, but outside the search"), hint
    return None, ""


def _nearest(miss: Miss, text: str) -> Note | None:
    """The searched line that holds most of the pattern's fixed text, in threes of characters."""
    parts = [
        uop.content if isinstance(uop, Literal) else str(miss.values.get(uop.variable, ""))
        for uop in miss.check.uops
        if isinstance(uop, Literal | Subst)
    ]
    triples = [part[i : i + 3].lower() for part in parts for i in range(len(part) - 2)]
    triples = triples[:_LONGEST_QUOTE]
    best, best_score = None, len(triples) // 3
    position = miss.searched.start
    for line in text[position : miss.searched.end].lower().split("\n"):
        shared = [triple for triple in triples if triple in line]
        if len(shared) > best_score:
            column = position + line.find(shared[0])
            best, best_score = Note(column, column, "the nearest text"), len(shared)
        position += len(line) + 1
    return best
