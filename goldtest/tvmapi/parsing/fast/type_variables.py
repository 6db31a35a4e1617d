"""Skips the search of a signature for type variables if there are none to find."""

from __future__ import annotations

import importlib
from typing import Any, TypeVar

from tvm.script.parser.core import parser as core

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import Parser, SyntaxNode

_NAME = "collect_signature_type_vars"
_plain_collect: Any = getattr(core, _NAME, None)


def replacements() -> list[Replacement]:
    if _plain_collect is None:  # TVM 0.26 has no type variables.
        return []
    users = [importlib.import_module(f"tvm.{ir}.script.parser.parser") for ir in ("tirx", "relax")]
    return [(user, _NAME, _collect) for user in users if vars(user).get(_NAME) is _plain_collect]


def _collect(parser: Parser, node: SyntaxNode) -> Any:
    visible = parser.var_table.get().values()
    if node.type_params or any(isinstance(value, TypeVar) for value in visible):
        return _plain_collect(parser, node)
    return {}
