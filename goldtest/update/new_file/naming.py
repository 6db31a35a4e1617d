"""The names of golden files and cases."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

MOST_IN_TITLE = 120


def stem(module: Path) -> str:
    """Without `test_`, lest pytest import the file, and not one that discovery passes over."""
    name = re.sub(r"^test_|_test$", "", module.stem).lstrip("_.")
    return title(name) if name not in ("", "conftest") else "cases"


def files(modules: Iterable[str]) -> dict[str, Path]:
    """Each test module's golden file, in the same folders below those that all have in common."""
    paths = sorted(map(Path, set(modules)))
    root = os.path.commonpath([path.parent for path in paths]) if paths else ""
    found: dict[str, str] = {}
    for path in paths:
        found[str(path)] = unique(str(path.parent.relative_to(root) / stem(path)), found.values())
    return {module: Path(f"{name}.py") for module, name in found.items()}


def case(owner: str, function: str) -> str:
    """The name of the case for a test function in a class, or in none."""
    parts = (re.sub(r"^[Tt]est_?", "", name) for name in (owner, function))
    return title(".".join(filter(None, parts))) or "test"


def title(text: str) -> str:
    """What CASE accepts of a text."""
    return re.sub(r"[^\w.+\-]+", "_", text, flags=re.ASCII).strip("_.+-")[:MOST_IN_TITLE]


def unique(name: str, taken: Collection[str]) -> str:
    """The name, with a number added if it is taken."""
    names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in names if candidate not in taken)
