"""TileLang's language. Its `T.prim_func` runs a function as Python, and is no parser of TVM's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from tvm.script.parser.core.diagnostics import Diagnostics

from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.hosts.tilelang.printed import DIALECT
from goldtest.tvmapi.hosts.tilelang.speller import TileSpeller, under_printed
from goldtest.tvmapi.parsing import classic_parser, sources
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.types import Module, ModuleOrFunction, SyntaxNode


def _raise_error(diagnostics: Any, node: SyntaxNode, message: str) -> NoReturn:
    """Puts the message and its place into the exception. This TVM would only print them."""
    source = diagnostics.source
    line = (getattr(node, "lineno", None) or 1) + source.start_line - 1
    column = (getattr(node, "col_offset", None) or 0) + source.start_column + 1
    place = f"{source.source_name}:{line}:{column}"
    raise tvm.error.DiagnosticError(f"error: {message}\n --> {place}\n")


_ERRORS = Patches(lambda: [(Diagnostics, "error", _raise_error)])


@contextmanager
def parsing() -> Iterator[None]:
    with classic_parser.PATCHES, _ERRORS:
        yield


def parse(
    source: str, namespace: dict[str, Any], file: str, line: int, check: bool
) -> ModuleOrFunction:
    if not source.startswith("@printed."):
        return sources.run_definition(source, namespace, file, line)
    names = {**namespace, "T": DIALECT}
    return classic_parser.parse_at(source, file, line, names, check_well_formed=False)


def printed(value: ModuleOrFunction, **options: Any) -> str:
    return str(value.script(**options))


def speller(mod: Module, taken: Collection[str]) -> TileSpeller:
    return TileSpeller(mod)


def respelt(source: str) -> str:
    source = under_printed(source.replace("(s_tir=True)", ""))
    return re.sub(r": T\.let\[(T\.\w+)\] =", r": \1 =", source)


def notes() -> list[str]:
    return ["TileLang reads its own language, so goldtest takes no shortcuts"]
