"""Declares symbolic sizes inside the functions that use them.

0.27 prints `n = TypeVar("n")` above the module, which would rebind a name of the case. 0.26
prints `T.Buffer(("n",))`, which it parses as int32 whatever the size was.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from goldtest.tvmapi.printing.constants import quoted
from goldtest.tvmapi.printing.editing import Editor, assigned, called

_INTEGER = re.compile(r"T\.u?int\d+")


def declare_inside(source: str) -> str:
    """Moves the declarations of sizes from above a printed module into its functions."""
    editor = Editor(source)
    *above, module = editor.tree.body
    type_vars = {assigned(statement) for statement in above}
    for statement in above:
        editor.remove(statement)
    for function in getattr(module, "body", []):
        if isinstance(function, ast.FunctionDef):
            in_relax = editor.text(function.decorator_list[0]).startswith("R.")
            (_relax if in_relax else _tir)(editor, function, type_vars)
    return editor.result()


def _tir(editor: Editor, function: ast.FunctionDef, type_vars: set[str]) -> None:
    """Makes a buffer of symbolic shape a handle, which the body matches."""
    taken = _names(function) | {arg.arg for arg in function.args.args}
    used: set[str] = set()
    matches = []
    for arg in function.args.args:
        buffer = arg.annotation
        if not (isinstance(buffer, ast.Call) and called(buffer) == "T.Buffer" and buffer.args):
            continue
        text = editor.text(buffer).removeprefix("T.Buffer(")
        shape = [buffer.args[0], *(k.value for k in buffer.keywords if k.arg == "strides")]
        for size in (node for part in shape for node in getattr(part, "elts", [])):
            if isinstance(size, ast.Constant) and isinstance(size.value, str):
                text = text.replace(editor.text(size), size.value, 1)
        if names := _names(ast.parse(f"T.Buffer({text}")) - {"T", "Axis"}:
            used |= names
            handle = f"{arg.arg}_handle"
            while handle in taken:
                handle += "_"
            editor.replace(arg, f"{handle}: T.handle")
            matches.append(f"{arg.arg} = T.match_buffer({handle}, {text}")
    declared = set()
    body = iter(function.body)
    statement = next(body)
    while called(getattr(statement, "value", None)) == "T.func_attr" or _declares(statement):
        declared |= _names(statement)
        statement = next(body, function.body[-1])
        if statement is function.body[-1]:
            break
    parameters = {arg.arg for arg in function.args.args}
    missing = used - declared - parameters
    lines = [f"{name} = T.int{64 if name in type_vars else 32}()" for name in sorted(missing)]
    editor.insert_before(statement, lines + matches)


def _relax(editor: Editor, function: ast.FunctionDef, type_vars: set[str]) -> None:
    """Quotes the sizes in the signature, and declares those that the body uses."""
    annotations = [*(arg.annotation for arg in function.args.args), function.returns]
    sizes = type_vars - {arg.arg for arg in function.args.args}
    quoted_names: set[str] = set()
    for annotation in filter(None, annotations):
        for dimension in _dimensions(annotation):
            if names := _names(dimension) & sizes:
                quoted_names |= names
                editor.replace(dimension, quoted(editor.text(dimension)))
    declared = {name for s in function.body if _declares(s) for name in _names(s)}
    in_body = {name for statement in function.body for name in _names(statement)}
    lines = [f"{name} = T.int64()" for name in sorted(quoted_names & in_body - declared)]
    editor.insert_before(function.body[0], lines)


def _dimensions(node: ast.AST) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        in_shape = isinstance(node, ast.Tuple | ast.List) and not called(child).startswith("R.")
        if in_shape and isinstance(child, ast.expr):
            yield child
        else:
            yield from _dimensions(child)


def _declares(statement: ast.stmt) -> bool:
    """Whether it declares sizes, as `n = T.int64()` and `m, n = T.int64(), T.int64()` do."""
    if not isinstance(statement, ast.Assign):
        return False
    values = getattr(statement.value, "elts", [statement.value])
    return all(_INTEGER.fullmatch(called(value)) and not value.args for value in values)


def _names(node: ast.AST) -> set[str]:
    return {child.id for child in ast.walk(node) if isinstance(child, ast.Name)}
