"""A case of a golden file that is yet to be written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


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
    requires: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    comment: str = ""
    notes: tuple[str, ...] = ()
    spare: tuple[Piece, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
