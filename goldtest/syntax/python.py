"""Splits a section's Python into top-level statements, without running any of it."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
import symtable
import sys
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from typing import Literal

from goldtest.failure import Mistake, Span, mistake
from goldtest.syntax.nodes import Statement
from goldtest.syntax.source import first_odd_character
from goldtest.tvms import PACKAGES

SYNTAX_ERROR = "Python syntax error"

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_KNOWN_MODULES = {*PACKAGES.values(), "tvm_ffi", "numpy", "ml_dtypes", *sys.stdlib_module_names}
_WORD = re.compile(r"[\w\x80-\U0010ffff]+")
_PURE_CALLS = ("TypeVar", "T.int32", "T.int64", "T.dynamic", "I.dynamic")


def statements(path: str, lines: Sequence[str], first: int, last: int) -> tuple[Statement, ...]:
    """The statements on lines `first` to `last`. Raises Mistake for a syntax error."""
    own = lines[first - 1 : last]
    try:
        body = tree("\n".join(own)).body
    except SyntaxError as error:
        raise _syntax_error(error, path, own, first) from None
    except (RecursionError, MemoryError, ValueError):
        raise mistake("the code is nested too deeply for Python", Span(path, first)) from None
    groups: list[list[ast.stmt]] = []
    for node in body:
        if groups and node.lineno == groups[-1][-1].end_lineno:  # `a = 1; b = 2`
            groups[-1].append(node)
        else:
            groups.append([node])
    found = []
    for group in groups:
        start, end = _first_line(group[0], own), group[-1].end_lineno or group[-1].lineno
        found.append(
            Statement(
                source="\n".join(own[start - 1 : end]) + "\n",
                span=Span(path, first + start - 1, 1, len(own[start - 1]), own[start - 1]),
                last_line=first + end - 1,
                kind="other" if group[1:] else _kind(group[0]),
                binds=tuple(name for node in group for name in _binds(node)),
                inert=all(_inert(node) for node in group),
            )
        )
    return tuple(found)


def statements_above(
    path: str, lines: Sequence[str], first: int, fault: int
) -> tuple[Statement, ...]:
    """Those that end above the statement with a syntax error on line `fault`."""
    starts = [at for at in range(fault, first, -1) if lines[at - 1][:1].strip(" \t#")]
    for start in starts[:8]:
        with contextlib.suppress(Mistake):
            return statements(path, lines, first, start - 1)
    return ()


def names_bound(source: str) -> set[str]:
    """The global names that a statement defines."""
    return {name for node in tree(source).body for name in _binds(node)}


@functools.lru_cache(maxsize=8192)
def names_read(source: str) -> frozenset[str]:
    """The global names that a statement reads, now or when its functions are called."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tables = [symtable.symtable(source + "\n", "<statement>", "exec")]
    except (SyntaxError, RecursionError):  # Running the statement reports it.
        return frozenset()
    names = set()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (table is tables[0] or symbol.is_global()):
                names.add(symbol.get_name())
    node = tree(source).body[0] if "=" in source.partition("\n")[0] else None
    if isinstance(node, ast.AugAssign):
        names.update(_binds(node))
    return frozenset(names)


@functools.lru_cache(maxsize=8192)
def names_spelt(source: str) -> frozenset[str]:
    """Every name in a statement, local or not, and every word in its strings."""
    names = set()
    for node in ast.walk(tree(source)):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Constant):
            names.update(_words(node))
    return frozenset(names)


def words_in_strings(source: str) -> set[str]:
    """Every word in a statement's strings, where TVMScript may read it as a name."""
    constants = [node for node in ast.walk(tree(source)) if isinstance(node, ast.Constant)]
    return {word for constant in constants for word in _words(constant)}


def _words(constant: ast.Constant) -> list[str]:
    if not isinstance(constant.value, str):
        return []
    return _WORD.findall(unicodedata.normalize("NFKC", constant.value))


def script_names(statement: Statement) -> list[str]:
    """The outermost TVMScript definitions in a statement."""
    if statement.kind == "script" or "@" not in statement.source:
        return [*statement.binds] if statement.kind == "script" else []
    names = []
    pending: list[ast.AST] = [tree(statement.source)]
    for node in pending:
        if isinstance(node, _Definition) and _is_script(node):
            names.append(node.name)
        elif not (isinstance(node, ast.ClassDef) and node.decorator_list):  # Such as R.rewriter.
            pending += ast.iter_child_nodes(node)
    return names


def tree(source: str, file: str = "<statement>") -> ast.Module:
    """Parses Python without printing its warnings. Raises SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The blank line ends a statement whose last line has a stray backslash.
        return ast.parse(source + "\n", file)


def _first_line(node: ast.stmt, lines: Sequence[str]) -> int:
    if not isinstance(node, _Definition) or not node.decorator_list:
        return node.lineno
    line = node.decorator_list[0].lineno
    while line > 1 and not lines[line - 1].lstrip().startswith("@"):
        line -= 1
    return line


def _dotted(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def _is_script(node: ast.AST) -> bool:
    if not isinstance(node, _Definition) or not node.decorator_list:
        return False
    decorator = node.decorator_list[-1]
    name = _dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return name.rpartition(".")[2] in ("prim_func", "ir_module", "function")


def _kind(
    node: ast.stmt,
) -> Literal["script", "function", "assignment", "string", "import", "other"]:
    if _is_script(node):
        return "script"
    if isinstance(node, ast.FunctionDef):
        return "function"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(node, ast.Assign) and all(isinstance(t, ast.Name) for t in node.targets):
        is_string = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return "string" if is_string else "assignment"
    return "other"


def _binds(statement: ast.stmt) -> Iterator[str]:
    pending: list[ast.AST] = [statement]
    for node in pending:
        if isinstance(node, _Definition):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _inert(node: ast.stmt) -> bool:
    if isinstance(node, _Definition):
        plain = len(node.decorator_list) == 1 and not getattr(node, "bases", None)
        return plain and _is_script(node)
    if isinstance(node, ast.Import):
        return all(alias.name.partition(".")[0] in _KNOWN_MODULES for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] in _KNOWN_MODULES
    if isinstance(node, ast.If):
        test = node.test
        if not isinstance(test, ast.Compare) or _dotted(test.left) != "__name__" or node.orelse:
            return False
        plain = all(isinstance(other, ast.Constant) for other in test.comparators)
        return plain and ast.unparse(test) == "__name__ == '__main__'"
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return _kind(node) in ("assignment", "string") and not any(
        isinstance(part, ast.Lambda)
        or (isinstance(part, ast.Call) and _dotted(part.func) not in _PURE_CALLS)
        for part in ast.walk(node)
    )


def _syntax_error(error: SyntaxError, path: str, lines: Sequence[str], first: int) -> Mistake:
    number = min(max(error.lineno or 1, 1), len(lines))
    line = lines[number - 1]
    column = min(max(error.offset or 1, 1), len(line) + 1)
    message, hint = f"{SYNTAX_ERROR}: {error.msg}", ""
    if " line " in error.msg:  # Python counted from the start of the section.
        before, _, after = error.msg.rpartition(" line ")
        digits = after.rstrip(")")
        if digits.isdecimal():
            message = f"{SYNTAX_ERROR}: {before} line {int(digits) + first - 1}"
            message += after[len(digits) :]
    if line.lstrip().startswith(("//", ";")):
        marker = line.split()[0][:2]
        hint = f"a golden file is Python: comments and directives start with '#', not '{marker}'"
    elif odd := first_odd_character(line):
        hint = f"this line holds {odd}; retype it in plain ASCII"
    return mistake(message, Span(path, first + number - 1, column, 1, line), hint)
