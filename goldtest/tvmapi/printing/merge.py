"""Keeps the wording and the order of the functions that an update need not change."""

from __future__ import annotations

import ast
from typing import Any

from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.parsing.parse import parse_definition
from goldtest.tvmapi.types import Module


def merged(
    old: str,
    old_module: Module,
    new: str,
    output: Module,
    namespace: dict[str, Any],
    free_vars: bool,
) -> str:
    """The new golden of `output`, with the old text of each function that has not changed."""
    old_parts, new_parts = _split(old), _split(new)
    if old_parts is None or new_parts is None:
        return new
    _, old_functions = old_parts
    head, fresh = new_parts
    functions = {name: fresh[name] for name in [*old_functions, *fresh] if name in fresh}
    for name, source in old_functions.items():
        # The updater moves the old golden's comments above the new one.
        if name in fresh and "#" not in source:
            if difference.difference(old_module, output, free_vars, [name]) is None:
                functions[name] = source
    source = head + "\n".join(functions.values())
    above, _, definition = source.partition("@")
    try:
        names = dict(namespace)
        exec(above, names)
        parsed = parse_definition(f"@{definition}", names, "<golden>", 1)
    except Exception:  # The old text may need a name that only the old golden declared.
        return new
    if modules.is_module(parsed) and difference.equal(parsed, output, free_vars):
        return source
    return new


def _split(source: str) -> tuple[str, dict[str, str]] | None:
    """A module's source up to its first function, and each function's."""
    last = ast.parse(source).body[-1]
    if not isinstance(last, ast.ClassDef):
        return None
    lines = [f"{line}\n" for line in source.split("\n")]
    starts, functions = [], {}
    for node in last.body:
        if isinstance(node, ast.FunctionDef) and node.decorator_list:
            starts.append(node.decorator_list[0].lineno - 1)
            functions[node.name] = "".join(lines[starts[-1] : node.end_lineno])
    return ("".join(lines[: starts[0]]), functions) if starts else None
