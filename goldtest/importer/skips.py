"""Words the conditions under which pytest would skip a test as features for REQUIRES."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from typing import Any

import pytest

from goldtest.importer import excerpts
from goldtest.importer.model import Unwritable

_KINDS = "llvm|cuda|opencl|vulkan|metal|rocm"
# Python that is true where the feature is, as `ast.unparse` writes it.
_FEATURES = {
    rf"(?:[\w.]+\.)?has_({_KINDS})\(\)": r"\1",
    rf"[\w.]*(?:device_enabled|runtime\.enabled)\('({_KINDS})'\)": r"\1",
    rf"tvm\.({_KINDS})\(0?\)\.exist": r"\1",
    r"[\w.]*has_llvm_min_version\((\d+)\)": r"llvm>=\1",
    r"[\w.]*llvm_version_major\(\) ([<>]=?) (\d+)": r"llvm\1\2",
    r"[\w.]*get_global_func\('([\w.]+)', (?:allow_missing=)?True\)": r"func=\1",
    r"[\w.]*find_spec\('([\w.]+)'\)": r"module=\1",
    r"os\.(?:environ\.get|getenv)\('(\w+)'\)": r"env=\1",
    r"sys\.version_info ([<>]=?) \((\d+), (\d+)\)": r"python\1\2.\3",
    r"sys\.platform == '(linux|darwin)'": r"\1",
    r"sys\.platform == 'win32'": "windows",
    r"platform\.machine\(\) == '(x86_64|aarch64)'": r"\1",
}


def requirements(item: pytest.Item) -> tuple[list[str], list[str]]:
    """What a test's `skipif` marks and `importorskip` calls require, and notes on the others."""
    source = excerpts.module(str(item.path))
    function = inspect.unwrap(getattr(item, "function", requirements))
    line = function.__code__.co_firstlineno if inspect.isfunction(function) else 0
    owners = [node for node in source.around(line) if isinstance(node, excerpts.Definition)]
    written = [mark for owner in owners for mark in owner.decorator_list]
    required = []
    for owner in (source.tree, *owners):
        for statement in owner.body:
            if not isinstance(statement, ast.Assign | ast.Expr):
                continue
            text = ast.unparse(statement)
            if isinstance(statement, ast.Assign) and text.startswith("pytestmark = "):
                written.append(statement.value)
            elif found := re.match(r"(?:\w+ = )?[\w.]*importorskip\('([\w.]+)'", text):
                required.append(f"module={found[1]}")
    notes = []
    conditions = [c for mark in written for c in _conditions(mark, str(item.path))]
    for condition in conditions:
        try:
            required.append(_expression(condition, wanted=False))
        except Unwritable:
            notes.append(f"not carried over: the skip if {ast.unparse(condition)}")
    if len(list(item.iter_markers("skipif"))) > len(conditions):
        notes.append("not carried over: a skip mark that is written elsewhere")
    return list(dict.fromkeys(required)), notes


def _conditions(mark: Any, file: str) -> Iterator[ast.expr]:
    """The conditions of the `skipif` marks in a decorator, a list of marks or a name for one."""
    if isinstance(mark, ast.List | ast.Tuple):
        for one in mark.elts:
            yield from _conditions(one, file)
    elif isinstance(mark, ast.Name):
        statement = excerpts.binding(file, 0, mark.id)
        if isinstance(statement, ast.Assign):
            yield from _conditions(statement.value, file)
    elif isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("skipif"):
        yield from mark.args[:1] or [k.value for k in mark.keywords if k.arg == "condition"]


def _expression(condition: ast.expr, wanted: bool) -> str:
    """The expression that holds where the condition has the `wanted` value. Raises Unwritable."""
    if isinstance(condition, ast.UnaryOp) and isinstance(condition.op, ast.Not):
        return _expression(condition.operand, not wanted)
    if isinstance(condition, ast.BoolOp):
        parts = [_expression(value, wanted) for value in condition.values]
        if isinstance(condition.op, ast.And) == wanted:
            return " && ".join(parts)
        return f"({' || '.join(parts)})"
    text = ast.unparse(condition).removesuffix(" is not None")
    if text.endswith(" is None") or " != " in text:
        text, wanted = text.removesuffix(" is None").replace(" != ", " == "), not wanted
    for python, feature in _FEATURES.items():
        if found := re.fullmatch(python, text):
            return found.expand(feature) if wanted else f"!{found.expand(feature)}"
    raise Unwritable(text)
