"""From the text of a golden file to IR: the names it sees, and TVM's parser."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tvm
from tvm import relax, s_tir, tirx
from tvm.s_tir import dlight
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
from tvm.script.tirx import tile
from tvm.tirx.layout import Axis

from goldtest import stored
from goldtest.numeric import digests
from goldtest.tvmapi.ir.errors import ScriptError, as_script_error
from goldtest.tvmapi.parsing import extra_annotations, sources
from goldtest.tvmapi.parsing.fast.shortcuts import SHORTCUTS
from goldtest.tvmapi.types import ModuleOrFunction
from goldtest.tvmapi.unusable import UnusableTvm

_DEFINITION = re.compile(r"^\f*(?:def|class)[ \t]+(?P<name>\w+)", re.M)


def default_names() -> dict[str, Any]:
    """What a golden file sees without importing it."""
    return {
        "tvm": tvm,
        "np": np,
        "I": I,
        "T": T,
        "R": R,
        "relax": relax,
        "tirx": tirx,
        "s_tir": s_tir,
        "dl": dlight,
        "Target": tvm.target.Target,
        "TypeVar": TypeVar,
        "Tx": tile,
        "Axis": Axis,
        "digest": digests.placeholder,
    }


@contextmanager
def python_module(file: str, text: str) -> Iterator[dict[str, Any]]:
    """A fresh namespace in which code compiled from `text` behaves as if `file` were imported."""
    with sources.registered(file, text) as module, SHORTCUTS:
        namespace = vars(module)
        namespace.update(default_names())
        namespace["stored"] = functools.partial(stored.load, Path(file).resolve().parent)
        yield namespace


def parse_definition(
    source: str, namespace: dict[str, Any], file: str, line: int, check_well_formed: bool = False
) -> ModuleOrFunction:
    """Parses one decorated top-level definition, which starts on `line`. Raises ScriptError."""
    try:
        with SHORTCUTS:
            return _parse(source, namespace, file, line, check_well_formed)
    except UnusableTvm:
        raise
    except SyntaxError as error:
        place = line + (error.lineno or 1) - 1, error.offset or 1
        raise ScriptError(error.msg, file, *place, type_name=type(error).__name__) from error
    except Exception as error:
        found = as_script_error(error)
        if found is None:
            found = ScriptError(str(error), file, line, type_name=type(error).__name__)
        raise found from error


def _parse(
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
    parsed = sources.parse_at(source, file, line, namespace, check_well_formed=check, s_tir=dialect)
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
