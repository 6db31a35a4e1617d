"""The data that the importer's stages hand to each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


class Unwritable(Exception):
    """Something of a test has no form in a golden file, for the given reason."""


@dataclass(frozen=True)
class Piece:
    """Top-level Python that binds a name. A `literal` is `name = value`, and may become a PARAM."""

    name: str
    source: str
    kind: Literal["import", "literal", "code"] = "code"


@dataclass(frozen=True)
class Draft:
    """One case, not yet run. `check` is the directive that stands between `code` and `golden`.

    `notes` say how it differs from its test. `spare` is code that it may turn out to need.
    """

    test: str
    name: str
    row: str
    run: tuple[str, ...]
    code: tuple[Piece, ...]
    check: str
    golden: str = ""
    config: tuple[str, ...] = ()
    target: str = ""
    allow: tuple[str, ...] = ()
    comment: str = ""
    notes: tuple[str, ...] = ()
    spare: tuple[Piece, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Reason:
    """Why a test or one of its checks is left out. Many share a `text`; `detail` is its own."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Recorded:
    """What came of one test, or of a module that could not be collected.

    It `compares` if it passed, applied a pass, and compared something structurally.
    """

    test: str
    module: str
    drafts: tuple[Draft, ...] = ()
    reasons: tuple[Reason, ...] = ()
    compares: bool = False
    module_comment: str = ""


@dataclass(frozen=True)
class Collected:
    """The chosen tests, each with the path of its module."""

    modules: Mapping[str, str]


@dataclass(frozen=True)
class Started:
    """What is running now, and so what a crash is blamed on."""

    test: str
    module: str
    activity: Literal["collected", "run", "written down"]
