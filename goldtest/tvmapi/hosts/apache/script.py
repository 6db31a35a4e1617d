"""apache-tvm's TVMScript."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from tvm.script import relax as R

from goldtest.tvmapi.hosts.apache import extra_annotations
from goldtest.tvmapi.hosts.apache.speller import Respeller
from goldtest.tvmapi.parsing import classic_parser
from goldtest.tvmapi.parsing.fast import shortcuts
from goldtest.tvmapi.types import Module, ModuleOrFunction

_DEFINITION = re.compile(r"^\f*(?:def|class)[ \t]+(?P<name>\w+)", re.M)


@contextmanager
def parsing() -> Iterator[None]:
    with classic_parser.PATCHES, shortcuts.SHORTCUTS:
        yield


def printed(value: ModuleOrFunction, **options: Any) -> str:
    # From Python 3.12 on, TVM would print `def main[n](...)`.
    return str(value.script(extra_config={"script.use_pep695": False}, **options))


def speller(mod: Module, taken: Collection[str]) -> Respeller:
    return Respeller(mod, taken)


def respelt(source: str) -> str:
    return source


def notes() -> list[str]:
    refused = "TVMScript inside Python is refused: this TVM lacks"
    lacking = [f"{refused} {name}" for name in classic_parser.missing_for_nested()]
    return [*shortcuts.notes(), *lacking]


def parse(
    source: str, namespace: dict[str, Any], file: str, line: int, check: bool
) -> ModuleOrFunction:
    header = _DEFINITION.search(source)
    if header is None:
        raise SyntaxError("expected a decorated 'def' or 'class'")
    stub = ast.parse(source[: header.start()] + "def stub(): pass").body[0]
    decorators = stub.decorator_list if isinstance(stub, ast.FunctionDef) else []
    if not decorators:
        raise SyntaxError("expected a TVMScript decorator")
    decorator, options = _decorator(decorators[-1], namespace)
    check = check and options.get("check_well_formed", True)
    dialect = options.get("s_tir", False)
    parsed = classic_parser.parse_at(
        source, file, line, namespace, check_well_formed=check, s_tir=dialect
    )
    if extra_annotations.MENTIONED.search(source):
        parsed = extra_annotations.resolve(parsed)
    if decorator is not R.function:
        parsed.__name__ = header["name"]
    for outer in reversed(decorators[:-1]):
        parsed = _evaluate(outer, namespace)(parsed)
    return parsed


def _decorator(node: ast.expr, namespace: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A decorator and its options. The parser alone would not notice a class's misspelt option."""
    if not isinstance(node, ast.Call):
        return _evaluate(node, namespace), {}
    decorator = _evaluate(node.func, namespace)
    options: dict[str, Any] = {}
    for keyword in node.keywords:
        value = _evaluate(keyword.value, namespace)
        options.update({keyword.arg: value} if keyword.arg else value)
    if unknown := options.keys() - _parameters(decorator):
        option = min(unknown)
        raise TypeError(f"{decorator.__name__}() got an unexpected keyword argument '{option}'")
    return decorator, options


@functools.lru_cache(maxsize=16)
def _parameters(decorator: Any) -> frozenset[str]:
    return frozenset(inspect.signature(decorator).parameters)


def _evaluate(node: ast.expr, namespace: dict[str, Any]) -> Any:
    if isinstance(node, ast.Constant):
        return node.value
    return eval(compile(ast.Expression(node), "<decorator>", "eval"), dict(namespace))
