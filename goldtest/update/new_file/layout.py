"""Arranges a test module's drafts as one golden file."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from goldtest.plan.roles import INPUT_NAMES
from goldtest.update.new_file import comments, naming, wrapping
from goldtest.update.new_file.draft import Draft, Piece

_SCRIPT = re.compile(r"^@\S*(prim_func|ir_module|function)\b", re.M)


@dataclass(frozen=True)
class DraftCase:
    """One case of the new file.

    `shown` is what the file says. Each row is the drafts that one of its tests stands for.
    """

    name: str
    shown: Draft
    param: tuple[str, ...]
    rows: list[list[Draft]]


def cases(drafts: Sequence[Draft]) -> list[DraftCase]:
    """Rows of a test that differ in literals alone become one case with a PARAM."""
    groups: dict[str, dict[tuple[Piece, ...], list[Draft]]] = {}
    for draft in drafts:
        code = tuple(replace(p, source="") if p.kind == "literal" else p for p in draft.code)
        key = repr(replace(draft, test="", row="", code=code, files={}))
        literals = tuple(piece for piece in draft.code if piece.kind == "literal")
        groups.setdefault(key, {}).setdefault(literals, []).append(draft)
    tests: dict[str, set[str]] = {}
    for draft in drafts:
        tests.setdefault(draft.name, set()).add(draft.test)
    found: list[DraftCase] = []
    for rows in groups.values():
        first = next(iter(rows.values()))[0]
        columns = [column for column in zip(*rows, strict=True) if len(set(column)) > 1]
        code = tuple(piece for piece in first.code if piece not in [c[0] for c in columns])
        covers_all = {draft.test for row in rows.values() for draft in row} == tests[first.name]
        name = first.name if covers_all or not first.row else f"{first.name}.{first.row}"
        name = naming.unique(name, [case.name for case in found])
        found.append(
            DraftCase(name, replace(first, code=code), _param(columns), list(rows.values()))
        )
    return found


def _param(columns: Sequence[Sequence[Piece]]) -> tuple[str, ...]:
    """The lines of a PARAM whose columns are these literals."""
    if not columns:
        return ()

    def joined(parts: Iterable[str]) -> str:
        return f"({', '.join(parts)})" if len(columns) > 1 else "".join(parts)

    rows = [joined(p.source.partition(" = ")[2].strip() for p in row) for row in zip(*columns)]  # noqa: B905
    rows[0] = f"{joined(column[0].name for column in columns)} in [{rows[0]}"
    return (*rows[:-1], f"{rows[-1]}]")


def text(module: str, about: str, every: Sequence[DraftCase]) -> str:
    """The text of the golden file.

    `module` is the name of the test module, and `about` its docstring.
    """
    header = _header(every)
    opening = comments.comment(f"{about}\n\nImported from {module}.".lstrip())
    directives = _directives(header, replace(header, run=(), config=(), target="", allow=()))
    top = "#\n".join(filter(None, [opening, directives]))
    sections = ["\n".join(filter(None, [top, _code(header.code)]))]
    sections += [_case(case, header) for case in every]
    return comments.without_coding_line("\n\n".join(sections))


def _header(every: Sequence[DraftCase]) -> Draft:
    """What all cases share, and the RUN that most do: a case can replace that, but not drop it."""
    drafts = [case.shown for case in every]
    first = drafts[0]
    imports = Counter(p for d in drafts for p in d.code if p.kind == "import")
    meanings = Counter(p.name for p in {p for d in drafts for p in d.code})
    code = [p for p, uses in imports.items() if uses > 1 and meanings[p.name] == 1]
    code.sort(key=lambda piece: (piece.source.startswith("from"), piece.source))
    # Later code may need earlier code, or a PARAM, so only a common beginning can move.
    if len(drafts) > 1 and not any(case.param for case in every):
        for piece in first.code:
            if piece not in code:
                if not all([p for p in d.code if p not in code][:1] == [piece] for d in drafts):
                    break
                # A case's only TVMScript would be taken for its input, in place of the header's.
                rest = (p for d in drafts for p in d.code if p not in (*code, piece))
                if piece.name in INPUT_NAMES and any(_SCRIPT.search(p.source) for p in rest):
                    break
                code.append(piece)
    # A RUN stays beside the names that it needs.
    local = {p.name for d in drafts for p in d.code if p not in code}
    runs = Counter(d.run for d in drafts if not local & {*re.findall(r"\w+", " ".join(d.run))})
    run, uses = runs.most_common(1)[0] if runs else ((), 0)
    return replace(
        first,
        run=run if uses > 1 or len(drafts) == 1 else (),
        config=tuple(c for c in first.config if all(c in d.config for d in drafts)),
        target=first.target if all(d.target == first.target for d in drafts) else "",
        allow=tuple(word for word in first.allow if all(word in d.allow for d in drafts)),
        code=tuple(code),
    )


def _directives(draft: Draft, header: Draft) -> str:
    config = [entry for entry in draft.config if entry not in header.config]
    target = [draft.target] if draft.target != header.target else []
    return (
        wrapping.directive("RUN", draft.run if draft.run != header.run else (), " |")
        + wrapping.directive("CONFIG", config, ",")
        + wrapping.directive("TARGET", target, "")
        + wrapping.directive("ALLOW", [w for w in draft.allow if w not in header.allow], ",")
    )


def _case(case: DraftCase, header: Draft) -> str:
    draft = case.shown
    notes = [textwrap.fill(f"NOTE: {n}", 98, subsequent_indent="      ") for n in draft.notes]
    top = f"# CASE: {case.name}\n" + comments.comment(draft.comment)
    if draft.comment and notes:
        top += "#\n"
    top += comments.comment("\n".join(notes))
    top += wrapping.directive("PARAM", case.param, ",") + _directives(draft, header)
    top += wrapping.directive("REQUIRES", draft.requires, " &&")
    top += wrapping.directive("VERIFY", draft.verify, ",")
    code = _code([piece for piece in draft.code if piece not in header.code])
    if not draft.golden:
        return "\n".join(filter(None, [f"{top}# {draft.check}\n", code]))
    return "\n".join(filter(None, [top, code, f"# {draft.check}\n{draft.golden}"]))


def _code(pieces: Sequence[Piece]) -> str:
    """Imports first, and a blank line around whatever is longer than a line."""
    ordered: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: piece.kind != "import"):
        start, _, name = piece.source.partition(" import ")
        last = ordered[-1].source if ordered and piece.kind == "import" else ""
        if last.startswith(f"{start} import ") and len(last + name) < wrapping.WIDTH:
            ordered[-1] = replace(piece, source=f"{last.rstrip()}, {name}")
        else:
            ordered.append(piece)
    out = ""
    for previous, piece in zip([None, *ordered], ordered, strict=False):
        apart = previous and (
            max(previous.source.count("\n"), piece.source.count("\n")) > 1
            or (previous.kind == "import") != (piece.kind == "import")
            or piece.name in INPUT_NAMES
        )
        if apart:
            out += "\n"
        out += piece.source
    return out
