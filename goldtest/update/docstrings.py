"""Carries the docstrings of a replaced golden over to the new one."""

from __future__ import annotations

import ast
import textwrap
from dataclasses import replace

from goldtest.result import NewGolden
from goldtest.syntax.python import tree
from goldtest.update.decide import Change

_Definition = ast.FunctionDef | ast.ClassDef
_WHOLE = ""  # The key of the golden itself, whose name and kind may change.


def with_docstrings(change: Change) -> Change:
    """The change, with each old docstring in the new definition of the same name."""
    golden, proposal = change.case.golden, change.proposal
    if golden is None or not isinstance(proposal, NewGolden):
        return change
    old_source = golden.statements[-1].source
    old = _definitions(old_source)
    lines = proposal.source.split("\n")
    for name, new in reversed(_definitions(proposal.source).items()):
        if any("R.function" in ast.unparse(decorator) for decorator in new.decorator_list):
            continue  # TVM cannot parse a docstring there.
        if name in old and ast.get_docstring(old[name]) and not ast.get_docstring(new):
            first = new.body[0]
            start = min(node.lineno for node in [first, *getattr(first, "decorator_list", ())])
            text = _reindented(old_source, old[name].body[0], first.col_offset)
            lines[start - 1 : start - 1] = [text, ""] if isinstance(new, ast.ClassDef) else [text]
    return replace(change, proposal=replace(proposal, source="\n".join(lines)))


def as_comments(old_source: str, new_source: str) -> list[str]:
    """Comment lines for the old docstrings that have no place in the new golden."""
    kept = {ast.get_docstring(node) for node in _definitions(new_source).values()}
    lines = []
    for node in _definitions(old_source).values():
        text = ast.get_docstring(node)
        if text and text not in kept:
            # COM keeps a line such as `Note: ...` from being read as a directive.
            lines += [f"# COM: {line}".rstrip("\\ ") for line in text.splitlines() if line]
    return lines


def _definitions(source: str) -> dict[str, _Definition]:
    """A golden and its functions, in the order of their lines."""
    last = tree(source).body[-1]
    if not isinstance(last, _Definition):
        return {}
    members = last.body if isinstance(last, ast.ClassDef) else []
    return {_WHOLE: last, **{m.name: m for m in members if isinstance(m, ast.FunctionDef)}}


def _reindented(source: str, docstring: ast.stmt, indent: int) -> str:
    text = " " * docstring.col_offset + (ast.get_source_segment(source, docstring) or "")
    if docstring.col_offset == indent:
        return text
    first, *rest = text.split("\n")
    rest = [line.removeprefix(" " * docstring.col_offset) for line in rest]
    return textwrap.indent("\n".join([first.lstrip(), *rest]), " " * indent)
