"""Respells the buffer statements of printed TIR that TVMScript's shorthands get wrong."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from goldtest.tvmapi.printing.editing import Editor, assigned, called

_SCOPES = {"T.alloc_buffer": "", "T.alloc_shared": "shared", "T.alloc_local": "local"}


def define_once(source: str) -> str:
    """Makes the later definition of a declared variable bind that same variable.

    A variable that is mentioned before its definition is printed as two of the same name.
    """
    if not re.search(r" = T\.(Buffer|handle)\(", source):
        return source
    editor = Editor(source)

    def visit(body: list[ast.stmt], declared: set[str]) -> None:
        for statement in body:
            name, value = assigned(statement), getattr(statement, "value", None)
            if name and called(value) in ("T.Buffer", "T.handle"):
                declared = declared | {name}
            elif name in declared and isinstance(statement, ast.AnnAssign) and value:
                editor.replace(statement, f"T.Bind({editor.text(value)}, var={name})")
            elif name in declared and isinstance(value, ast.Call):
                data = _options(editor, value).get("data")
                if data and called(value) == "T.decl_buffer":
                    editor.replace(statement, _statement("DeclBuffer", name, f"data={data}"))
            visit(getattr(statement, "body", []), declared)
            visit(getattr(statement, "orelse", []), declared)

    visit(editor.tree.body, set())
    return editor.result()


def explicit_allocations(source: str) -> str:
    """Writes allocations with boolean annotations as `AllocBuffer` statements.

    `T.alloc_buffer` turns a plain True among its annotations into `T.bool(True)`.
    """
    editor = Editor(source)
    for statement, call in _assignments(editor, *_SCOPES):
        options = _options(editor, call)
        annotations = options.pop("annotations", "")
        if re.search(r": (True|False)\b", annotations):
            if scope := _SCOPES[called(call)]:
                options["scope"] = f'"{scope}"'
            allocation = _statement("AllocBuffer", assigned(statement), annotations)
            editor.replace(statement, _buffer(editor, statement, call, options), allocation)
    return editor.result()


def explicit_declarations(source: str) -> str:
    """Writes declarations with a scope as `DeclBuffer` statements.

    `T.decl_buffer` ignores its `scope` in favour of the pointer's.
    """
    editor = Editor(source)
    for statement, call in _assignments(editor, "T.decl_buffer"):
        options = _options(editor, call)
        if "scope" in options and (data := options.pop("data", "")):
            declaration = _statement("DeclBuffer", assigned(statement), f"data={data}")
            editor.replace(statement, _buffer(editor, statement, call, options), declaration)
    return editor.result()


def _assignments(editor: Editor, *functions: str) -> Iterator[tuple[ast.stmt, ast.Call]]:
    for node in ast.walk(editor.tree):
        match node:
            case ast.Assign(value=ast.Call() as call) if called(call) in functions:
                yield node, call


def _options(editor: Editor, call: ast.Call) -> dict[str | None, str]:
    return {keyword.arg: editor.text(keyword.value) for keyword in call.keywords}


def _buffer(
    editor: Editor, statement: ast.stmt, call: ast.Call, options: dict[str | None, str]
) -> str:
    arguments = [*map(editor.text, call.args), *(f"{k}={v}" for k, v in options.items())]
    return f"{assigned(statement)} = T.Buffer({', '.join(arguments)})"


def _statement(kind: str, *arguments: str) -> str:
    return f"T.add_to_parent(tirx.{kind}({', '.join(arguments)}))"
