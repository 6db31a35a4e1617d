"""A suite's settings: the goldtest.toml files above a golden file, merged."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from goldtest.failure import Failure, Kind, Mistake, Span, mistake, suggest
from goldtest.tvms import PACKAGES

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CONFIG_NAME = "goldtest.toml"
RESERVED_TARGET = "interp"
WHY_RESERVED = f"the target '{RESERVED_TARGET}' is goldtest's interpreter; give yours another name"


@dataclass(frozen=True)
class NamedTarget:
    """A `[targets.NAME]` table. `target` and `host` are a kind, a tag or a table of attributes."""

    target: str | Mapping[str, Any]
    host: str | Mapping[str, Any] | None = None
    tracker: str | None = None
    key: str | None = None
    cross_compiler: str | None = None
    cross_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Suite:
    """`roots` are the folders with a goldtest.toml, innermost first.

    Each of `excludes` is a folder and a pattern. A feature is on, off, or the name of an
    environment variable that turns it on.
    """

    roots: tuple[str, ...] = ()
    excludes: tuple[tuple[str, str], ...] = ()
    timeout: float | None = None
    memory_mb: float | None = None
    features: Mapping[str, bool | str] = field(default_factory=dict)
    targets: Mapping[str, NamedTarget] = field(default_factory=dict)
    preload: tuple[str, ...] = ()
    comment_words: frozenset[str] = frozenset()
    strict: bool = False
    probe: bool = True
    prove: bool = False
    tvm: str = ""
    interpreter_budget: int | None = None
    proof_budget: int | None = None
    max_elements: int = 2**28
    max_stored_elements: int = 2**14


class Suites:
    """Finds each folder's suite, and reads each goldtest.toml once."""

    def __init__(self) -> None:
        self._known: dict[Path, Suite] = {}

    def of(self, folder: Path) -> Suite:
        """The suite of an absolute folder. Raises Mistake if a goldtest.toml is wrong."""
        if folder not in self._known:
            suite = Suite() if folder.parent == folder else self.of(folder.parent)
            if os.path.islink(folder / CONFIG_NAME) or (folder / CONFIG_NAME).is_file():
                suite = _Config(folder / CONFIG_NAME).over(suite)
            self._known[folder] = suite
        return self._known[folder]


def _strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < float("inf")


def _target(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and bool({"kind", "tag"} & {*value}))


def _address(value: Any) -> bool:
    host, _, port = str(value).rpartition(":")
    return bool(host) and port.isdecimal() and 0 < int(port) < 65536


def _tvm(value: Any) -> bool:
    return isinstance(value, str) and value in PACKAGES


def _switch(value: Any) -> bool:
    named = isinstance(value, dict) and list(value) == ["env"] and isinstance(value["env"], str)
    return named or isinstance(value, bool)


_Rule = tuple[Callable[[Any], bool], str]
_SWITCH: _Rule = (lambda value: isinstance(value, bool), "true or false")
_OPERATIONS: _Rule = (lambda value: type(value) is int and value >= 0, "a number of operations")
_ELEMENTS: _Rule = (_OPERATIONS[0], "a number of elements")
_STRINGS: _Rule = (_strings, "a list of strings")
_STRING: _Rule = (lambda value: isinstance(value, str), "a string")
_TABLE: _Rule = (lambda value: isinstance(value, dict), "a table")
_TARGET: _Rule = (_target, 'a kind, a tag or a table such as {kind = "llvm"}')
_SUITE_KEYS: dict[str, _Rule] = {
    "excludes": _STRINGS,
    "timeout": (_positive, "a positive number of seconds"),
    "memory_mb": (_positive, "a positive number of megabytes"),
    "features": (lambda value: _strings(value) or _TABLE[0](value), "a table or a list of names"),
    "targets": _TABLE,
    "preload": _STRINGS,
    "comment_words": _STRINGS,
    "strict": _SWITCH,
    "probe": _SWITCH,
    "prove": _SWITCH,
    "tvm": (_tvm, "one of " + ", ".join(f'"{name}"' for name in PACKAGES)),
    "interpreter_budget": _OPERATIONS,
    "proof_budget": _OPERATIONS,
    "max_elements": _ELEMENTS,
    "max_stored_elements": _ELEMENTS,
}
_TARGET_KEYS: dict[str, _Rule] = {
    "target": _TARGET,
    "host": _TARGET,
    "tracker": (_address, 'a string "host:port"'),
    "key": _STRING,
    "cross_compiler": _STRING,
    "cross_options": _STRINGS,
}


class _Config:
    """One goldtest.toml."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Failure] = []
        self.text = ""
        try:
            data = path.read_bytes()
            if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
                raise ValueError("it is saved as UTF-16; save it as UTF-8")
            self.text = data.decode("utf-8-sig")
            self.table = tomllib.loads(self.text)
        except (OSError, ValueError) as error:
            line = str(error).partition("(at line ")[2].partition(",")[0]
            last = self.text.rstrip("\n").count("\n") + 1
            span = Span(str(path), int(line) if line.isdecimal() else last)
            raise mistake(f"cannot read {CONFIG_NAME}: {error}", span) from None

    def over(self, parent: Suite) -> Suite:
        """This file's settings on top of the enclosing suite's."""
        table = self._checked(self.table, _SUITE_KEYS)
        features = self._features(table.get("features", {}))
        targets = self._targets(table.get("targets", {}))
        if self.problems:
            raise Mistake(*self.problems)
        root = str(self.path.parent)
        excludes = tuple((root, pattern) for pattern in table.get("excludes", ()))
        return replace(
            parent,
            roots=(root, *parent.roots),
            excludes=excludes if "excludes" in table else parent.excludes,
            timeout=table.get("timeout", parent.timeout),
            memory_mb=table.get("memory_mb", parent.memory_mb),
            features={**parent.features, **features},
            targets={**parent.targets, **targets},
            preload=tuple(table.get("preload", parent.preload)),
            comment_words=frozenset(table.get("comment_words", parent.comment_words)),
            strict=table.get("strict", parent.strict),
            probe=table.get("probe", parent.probe),
            prove=table.get("prove", parent.prove),
            tvm=table.get("tvm", parent.tvm),
            interpreter_budget=table.get("interpreter_budget", parent.interpreter_budget),
            proof_budget=table.get("proof_budget", parent.proof_budget),
            max_elements=table.get("max_elements", parent.max_elements),
            max_stored_elements=table.get("max_stored_elements", parent.max_stored_elements),
        )

    def _features(self, written: Any) -> dict[str, bool | str]:
        if isinstance(written, list):
            return dict.fromkeys(written, True)
        rule = (_switch, 'true, false or {env = "NAME"}')
        table = self._checked(written, dict.fromkeys(written, rule))
        return {name: on["env"] if isinstance(on, dict) else on for name, on in table.items()}

    def _targets(self, written: dict[str, Any]) -> dict[str, NamedTarget]:
        targets = {}
        for name, table in self._checked(written, dict.fromkeys(written, _TABLE)).items():
            keys = self._checked(table, _TARGET_KEYS)
            if name == RESERVED_TARGET:
                self._report(name, WHY_RESERVED)
            elif "target" not in table:
                self._report(name, f"[targets.{name}] has no 'target'", 'add target = "llvm"')
            elif "target" in keys:
                keys["cross_options"] = tuple(keys.get("cross_options", ()))
                targets[name] = NamedTarget(**keys)
        return targets

    def _checked(self, table: dict[str, Any], rules: dict[str, _Rule]) -> dict[str, Any]:
        good = {}
        for key, value in table.items():
            if key not in rules:
                self._report(key, f"unknown key '{key}' in {CONFIG_NAME}", suggest(key, rules))
            elif not rules[key][0](value):
                self._report(key, f"'{key}' must be {rules[key][1]}, not {value!r}")
            else:
                good[key] = value
        return good

    def _report(self, key: str, message: str, hint: str = "") -> None:
        # tomllib keeps no positions, so this takes the first line that mentions the key.
        span = Span(str(self.path), 1)
        for number, line in enumerate(self.text.splitlines(), 1):
            if key in line.partition("#")[0]:
                span = Span(str(self.path), number, line.index(key) + 1, len(key), line)
                break
        self.problems.append(Failure(Kind.MISTAKE, message, span, hint=hint))
