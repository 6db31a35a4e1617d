"""Where a new golden goes in its file, as edits of whole lines."""

from __future__ import annotations

import bisect
import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from goldtest.plan.model import Case
from goldtest.result import NewCheckLines, NewSnapshots, NewTextGolden, NewValues
from goldtest.syntax import nodes, source
from goldtest.update import docstrings
from goldtest.update.decide import Change, shares_header_golden

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DIRECTIVE = re.compile(r"#\s*[A-Z][A-Z0-9_\-]*[:@{]")
_PRINTED_BY_TVM = re.compile(r'with T\.sblock\("root"\):')


@dataclass(frozen=True, order=True)
class Edit:
    """Puts `lines` in place of the lines from index `start` up to `end`."""

    start: int
    end: int
    lines: tuple[str, ...]


class Document:
    """A golden file's bytes. Every line that no edit covers keeps them."""

    def __init__(self, text: nodes.Source, data: bytes) -> None:
        self.data = data
        self.bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self.raw: list[bytes] = _LINE.findall(data[len(self.bom) :])
        self.lines = text.text.split("\n")
        self.encoding = text.encoding.removesuffix("-sig")
        self.comments = list(source.comments(text, self.lines))
        self._comment_lines = [comment.span.line for comment in self.comments]

    def comments_between(self, first: int, last: int) -> list[source.Comment]:
        lines = self._comment_lines
        return self.comments[bisect.bisect_left(lines, first) : bisect.bisect_right(lines, last)]

    def encoded(self, edit: Edit) -> list[bytes]:
        """The edit's lines, ended as their neighbours are. Raises UnicodeEncodeError."""
        near = self.raw[max(edit.start - 2, 0) : edit.start + 1]
        ends = [line[len(line.rstrip(b"\r\n")) :] for line in near]
        end = next(filter(None, reversed(ends)), b"\n")
        lines = [line.encode(self.encoding) + end for line in edit.lines]
        if lines and edit.end == len(self.raw) and not self.data.endswith((b"\n", b"\r")):
            if edit.start == edit.end:
                lines[0] = end + lines[0]
            else:
                lines[-1] = lines[-1].removesuffix(end)
        return lines

    def edited(self, edits: Iterable[Edit]) -> bytes:
        parts, done = [self.bom], 0
        for edit in sorted(edits):
            parts += [*self.raw[done : edit.start], *self.encoded(edit)]
            done = edit.end
        return b"".join([*parts, *self.raw[done:]])


def edits_for(change: Change, document: Document) -> list[Edit]:
    """The edits that put a proposed golden into its file."""
    case, proposal = change.case, change.proposal
    if isinstance(proposal, NewSnapshots):
        return []
    if isinstance(proposal, NewCheckLines):
        return _replace_check_lines(case, proposal, document)
    if isinstance(proposal, NewValues):
        lines = (line for line in case.evals if line.span.line in proposal.texts)
        return [_replace_value(line, proposal.texts[line.span.line], document) for line in lines]
    is_text = isinstance(proposal, NewTextGolden)
    golden = proposal.source.rstrip("\n").split("\n")
    expect = case.expect
    # The header's EXPECT serves other cases too, unless the golden is the header's as well.
    own = expect if expect and (case.owns(expect.span) or shares_header_golden(case)) else None
    fits = (expect.form if expect else "golden") == ("text" if is_text else "golden")
    directive = _directive(expect, is_text)
    if case.golden:
        return _replace(case.golden.statements, golden, own, None if fits else directive, document)
    if own is None:
        return [_append(case, golden if expect and fits else [directive, *golden], document)]
    start, end = own.span.line - 1, own.last_line
    inside_code = any(s.span.line <= end < s.last_line for s in case.code)
    code_follows = any(s.span.line > end for s in case.code)
    # An `unchanged` among the directives at the top is no place for a golden.
    if inside_code or (own.form == "unchanged" and code_follows):
        if shares_header_golden(case):
            end = next(s.last_line for s in case.code if s.span.line <= end < s.last_line)
            return [
                Edit(start, own.last_line, ()),
                _insert(end, ["", directive, *golden], document),
            ]
        return [Edit(start, end, ()), _append(case, [directive, *golden], document)]
    if fits:
        return [_insert(end, golden, document)]
    return [Edit(start, end, (directive, *_insert(end, golden, document).lines))]


def _replace_check_lines(case: Case, proposal: NewCheckLines, document: Document) -> list[Edit]:
    """Puts the new lines where the first old one stands, or else at the end of the case."""
    edits: list[Edit] = []
    for check in case.checks:
        if check.prefix == proposal.prefix:
            end = check.span.line
            while document.lines[end - 1].rstrip().endswith("\\"):
                end += 1
            edits.append(Edit(check.span.line - 1, end, () if edits else proposal.comments))
    return edits or [_append(case, list(proposal.comments), document)]


def _replace_value(line: nodes.Eval, text: str, document: Document) -> Edit:
    """Puts `text` in the place of an EVAL line's right side."""
    before = document.lines[line.start.line - 1][: line.start.column - 1]
    after = document.lines[line.end.line - 1][line.end.column - 1 :]
    if line.expected is None:
        before += " " if line.has_arrow else " => "
        after = ""
    return Edit(line.start.line - 1, line.end.line, (before + text + after,))


def _directive(expect: nodes.Expect | None, text: bool) -> str:
    arguments = []
    if text:
        arguments.append("text")
    if expect and expect.functions:
        names = [w.text if w.text.isidentifier() else repr(w.text) for w in expect.functions]
        listed = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        arguments.append(f"func={listed}")
    return f"# EXPECT: {', '.join(arguments)}".rstrip()


def _replace(
    statements: Sequence[nodes.Statement],
    golden: list[str],
    own: nodes.Expect | None,
    directive: str | None,
    document: Document,
) -> list[Edit]:
    first, last = statements[0].span.line, statements[-1].last_line
    rewritten = range(own.span.line, own.last_line + 1) if own and directive else range(0)
    # A comment inside the old golden has no place in the new one, so it moves above it.
    kept = [
        f"#{comment.text}"
        for comment in document.comments_between(first, last)
        if comment.span.line not in rewritten
        and not _PRINTED_BY_TVM.fullmatch(comment.text.strip())
    ]
    kept += docstrings.as_comments(statements[-1].source, "\n".join(golden))
    if directive and (not rewritten or first <= rewritten[0] <= last):
        return [Edit(first - 1, last, (*kept, directive, *golden))]
    edits = [Edit(first - 1, last, (*kept, *golden))]
    if directive:
        edits.append(Edit(rewritten[0] - 1, rewritten[-1], (directive,)))
    return edits


def _insert(at: int, lines: list[str], document: Document) -> Edit:
    crowded = at < len(document.raw) and document.lines[at].strip()
    return Edit(at, at, (*lines, "") if crowded else tuple(lines))


def _append(case: Case, lines: list[str], document: Document) -> Edit:
    """After the case's last line, but before a remark that introduces the next case."""
    text = document.lines
    at = top = case.last_line
    while top > case.span.line and text[top - 1].startswith("#"):
        top -= 1
    is_remark = not any(_DIRECTIVE.match(line) for line in text[top:at])
    if at < len(document.raw) and is_remark and not text[top - 1].strip():
        at = top
    while at > case.span.line and not text[at - 1].strip():
        at -= 1
    return _insert(at, ["", *lines], document)
