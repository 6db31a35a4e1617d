"""This TVM's TVMScript, which a transpiler turns into Python that builds the IR."""

from __future__ import annotations
import __future__

import inspect
import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Any

from tvm_tirx.script.parser import inspect_source

from goldtest.tvmapi.hosts.tvm_tirx import spellings
from goldtest.tvmapi.parsing import sources
from goldtest.tvmapi.patches import Patches, overlay
from goldtest.tvmapi.printing.spellers import Speller
from goldtest.tvmapi.types import Module, ModuleOrFunction

_OWN_INSPECT = overlay(inspect, getsourcelines=sources.source_lines, getsource=sources.source_text)
_PATCHES = Patches(lambda: [(inspect_source, "inspect", _OWN_INSPECT)])


def parsing() -> AbstractContextManager[object]:
    return _PATCHES


def parse(
    source: str, namespace: dict[str, Any], file: str, line: int, check: bool
) -> ModuleOrFunction:
    # An annotation may name another parameter, and the transpiler evaluates it for itself.
    lazy = __future__.annotations.compiler_flag
    return sources.run_definition(source, namespace, file, line, lazy)


def printed(value: ModuleOrFunction, **options: Any) -> str:
    return str(value.script(**options))


def speller(mod: Module, taken: Collection[str]) -> Speller:
    return Speller(mod)


def respelt(source: str) -> str:
    for pattern, replacement in spellings.SCRIPT.items():
        source = re.sub(pattern, replacement, source)
    return source


def notes() -> list[str]:
    return ["this TVM has a parser of its own, so goldtest takes no shortcuts"]
