"""What a caller hands in: check lines and options."""

from __future__ import annotations

from dataclasses import dataclass

from goldtest.failure import Span

KINDS = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY", "COUNT")


@dataclass(frozen=True)
class CheckLine:
    """One directive. `kind` is one of KINDS, or empty for a plain check.

    `pattern` is all the text after the colon, and `span` points at its first character.
    """

    prefix: str
    kind: str
    pattern: str
    span: Span
    count: int = 1
    literal: bool = False

    @property
    def name(self) -> str:
        """The directive as it is written, without the colon."""
        kind = f"COUNT-{self.count}" if self.kind == "COUNT" else self.kind
        return self.prefix + (f"-{kind}" if kind else "") + ("{LITERAL}" if self.literal else "")


@dataclass(frozen=True)
class MatchOptions:
    """LLVM's flags that change what matches."""

    match_full_lines: bool = False
    strict_whitespace: bool = False
    implicit_not: tuple[str, ...] = ()
    ignore_case: bool = False
    allow_empty: bool = False
    enable_var_scope: bool = False
    allow_dag_overlap: bool = False


class Malformed(Exception):
    """A pattern, or a part of one, cannot be read. Whoever knows its place adds that."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.offset = 0
