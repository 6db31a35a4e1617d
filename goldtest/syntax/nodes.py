"""What the parser makes of a golden file. Every node knows where it was written."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from goldtest.failure import Failure, Span

VIAS = ("jit", "export", "rpc")
VMS = ("bytecode", "compiled")


@dataclass(frozen=True)
class Value:
    """A Python expression that is known to compile, and the names that it reads."""

    text: str
    span: Span
    names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Word:
    """A bare word: a name, a keyword or one of an option's choices."""

    text: str
    span: Span


@dataclass(frozen=True)
class Argument:
    """`value` or `key=value`."""

    key: Word | None
    value: Value


@dataclass(frozen=True)
class Step:
    """One step of a pipeline. `arguments` is None where no parentheses are written."""

    name: Word
    arguments: tuple[Argument, ...] | None
    text: str
    span: Span


@dataclass(frozen=True)
class TargetRef:
    """A target as written: a name with optional attributes, or a quoted tag."""

    name: str
    quoted: bool
    attributes: tuple[Argument, ...]
    span: Span


@dataclass(frozen=True)
class Feature:
    """`name`, `name=value`, `name>=value` and so on, or `*`."""

    name: str
    operator: str
    value: str
    span: Span

    @property
    def text(self) -> str:
        return f"{self.name}{self.operator}{self.value}"


@dataclass(frozen=True)
class Logic:
    operator: Literal["&&", "||", "!"]
    operands: tuple[Feature | Logic, ...]


@dataclass(frozen=True)
class Directive:
    """The base of all directives. `span` covers the name."""

    name: str
    span: Span


@dataclass(frozen=True)
class CaseStart(Directive):
    title: Word


@dataclass(frozen=True)
class Run(Directive):
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Arguments(Directive):
    """A directive that needs no node of its own: its check reads the arguments."""

    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class Config(Directive):
    """CONFIG: keyword arguments."""

    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class CurrentTarget(Directive):
    target: TargetRef


@dataclass(frozen=True)
class Param(Directive):
    """Each axis is one or several names, and the values that they take."""

    axes: tuple[tuple[tuple[Word, ...], Value], ...]
    condition: Value | None


@dataclass(frozen=True)
class Timeout(Directive):
    seconds: Value


@dataclass(frozen=True)
class Words(Directive):
    """ALLOW or VERIFY."""

    words: tuple[Word, ...]


@dataclass(frozen=True)
class Expect(Directive):
    """`last_line` is where the directive ends, after any continuation lines."""

    form: Literal["golden", "unchanged", "text"] = "golden"
    functions: tuple[Word, ...] = ()
    after: tuple[Step, ...] = ()
    last_line: int = 0


@dataclass(frozen=True)
class Check(Directive):
    """A FileCheck line. `pattern` is all that follows the colon."""

    prefix: str
    kind: str
    count: int
    literal: bool
    pattern: Word


@dataclass(frozen=True)
class FileCheckOptions(Directive):
    flags: tuple[Word, ...]
    implicit_not: Value | None


@dataclass(frozen=True)
class Raises(Directive):
    """RAISES, RAISES-BUILD or RAISES-EXEC. `line` is the line that `@+1` pins."""

    pattern: Word
    line: int | None = None


@dataclass(frozen=True)
class Eval(Directive):
    """`expected` is None until the right side is written.

    The right side runs from `start` up to `end`. If it is missing, both are the end of the text.
    """

    expression: Value
    expected: Value | Raises | None
    has_arrow: bool
    start: Span
    end: Span


@dataclass(frozen=True)
class Emit(Directive):
    target: TargetRef
    form: str
    prefix: str
    pipeline: tuple[Word, ...] = ()
    auto: bool = False


@dataclass(frozen=True)
class Exec(Directive):
    """`via` and `vm` are empty where they are not written."""

    targets: tuple[TargetRef, ...]
    rtol: Value | None = None
    atol: Value | None = None
    func: Word | None = None
    via: tuple[Word, ...] = ()
    vm: tuple[Word, ...] = ()
    sanitize: Value | None = None
    pipeline: tuple[Word, ...] = ()
    driver: Value | None = None


@dataclass(frozen=True)
class Prove(Directive):
    """An `implicit` one stands in no file: `--prove` or the suite has added it."""

    functions: tuple[Word, ...] = ()
    sizes: tuple[Argument, ...] = ()
    implicit: bool = False


@dataclass(frozen=True)
class Input(Directive):
    """`results` is what follows `=>`, written as in REF; None if there is no arrow."""

    arguments: tuple[Argument, ...]
    results: tuple[Argument, ...] | None


@dataclass(frozen=True)
class Ref(Directive):
    """`arguments` is empty for `REF: snapshot`."""

    arguments: tuple[Argument, ...]
    snapshot: bool = False


@dataclass(frozen=True)
class Condition(Directive):
    """REQUIRES, UNSUPPORTED or XFAIL. `text` is the expression as written."""

    expression: Feature | Logic
    text: str
    reason: Value | None = None
    match: Value | None = None


@dataclass(frozen=True)
class Statement:
    """A top-level Python statement, from its first decorator to the end of its last line.

    A `script` is a TVMScript definition. An `inert` statement can change nothing outside the
    case's own namespace. `binds` holds the names that it defines.
    """

    source: str
    span: Span
    last_line: int
    kind: Literal["script", "function", "assignment", "string", "import", "other"]
    binds: tuple[str, ...]
    inert: bool


@dataclass(frozen=True)
class Section:
    """The header, or the text of one case, before anything is inherited."""

    name: str
    span: Span
    last_line: int
    directives: tuple[Directive, ...]
    statements: tuple[Statement, ...]
    mistakes: tuple[Failure, ...]


@dataclass(frozen=True)
class Source:
    """A file's text with LF line ends. `digest` is the SHA-256 of its bytes."""

    path: str
    text: str
    encoding: str
    digest: str

    @property
    def real(self) -> Path:
        """The file behind any symlink. Its stored files lie beside that one."""
        return Path(os.path.realpath(self.path))


@dataclass(frozen=True)
class File:
    """`layout` says how the sections came about: one case, CASE lines, or `# -----`."""

    source: Source
    layout: Literal["single", "cases", "split"]
    header: Section | None
    sections: tuple[Section, ...]
