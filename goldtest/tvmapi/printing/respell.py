"""Prints a module so that it parses back, by mending what TVM's printer and parser lose.

A node that needs another spelling is swapped for a marker before printing, and the marker's text
is then replaced. Remedies that cost readability are used only where `Lessons` calls for them.
"""

from __future__ import annotations

import ast
import copy
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, tirx
from tvm.script.ir_builder import IRBuilder

from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import print_module
from goldtest.tvmapi.parsing import extra_annotations
from goldtest.tvmapi.printing import buffers, constants, sizes
from goldtest.tvmapi.printing.editing import Editor, called

_MARK = "goldtest.mark."
_CONSTANT_MARK = re.compile(rf'R\.ExternFunc\("{re.escape(_MARK)}(\d+)"\)')
_ESCAPES = re.compile(r"(?:\\x[89a-f][0-9a-f])+|\\.", re.I)
_THREAD_KEYS = ("thread_extent", "virtual_thread")


@dataclass
class Lessons:
    """What earlier attempts at one module have shown to need spelling out."""

    calls: set[tuple[str, str]] = field(default_factory=set)
    entries: dict[tuple[str, str], str] = field(default_factory=dict)
    allocations: bool = False
    declarations: bool = False
    index_maps: bool = False


def call_key(call: Any) -> tuple[str, str] | None:
    """Calls of one operator and one type share their faults."""
    if nodes.kind(call.op) != "Op":
        return None
    return call.op.name, "" if call.op.name.startswith("relax.") else str(call.ty)


def spell(
    mod: Any,
    name: str,
    speller: constants.Speller,
    lessons: Lessons,
    *,
    taken: Collection[str],
    sugar: bool,
    inner_sizes: bool,
) -> str:
    """The source of a class called `name`, whose sizes avoid the names in `taken`."""
    spellings: list[str] = []
    functions = {
        variable: _marked(mod[variable], speller, lessons, spellings)
        for variable in mod.get_global_vars()
    }
    marked = _without_clashes(tvm.IRModule(functions, mod.attrs, mod.global_infos), taken)
    source = print_module(marked, name=name, syntax_sugar=sugar)
    source = re.sub(r"^ *#.*\n", "", source, flags=re.M).rstrip("\n") + "\n"
    source = _ESCAPES.sub(_as_characters, source)
    source = _CONSTANT_MARK.sub(lambda found: spellings[int(found[1])], source)
    if constants.METADATA.search(source):
        source = _inline_metadata(source, constants.metadata(marked), speller)
    if lessons.calls:
        source = _explicit_calls(source)
    source = source.replace(f'"{_MARK}', '"')
    # As a type argument, the parser takes `T.int64` for a variable.
    source = re.sub(r"(ty_args=\()(T\.\w+)(,\))", r"\1\2().ty\3", source)
    source = buffers.define_once(source)
    if re.search(r"lambda .*\b(and|or|not)\b", source):
        source = _logic_in_lambdas(source)
    if lessons.allocations:
        source = buffers.explicit_allocations(source)
    if lessons.declarations:
        source = buffers.explicit_declarations(source)
    if lessons.entries or lessons.index_maps:
        source = _explicit_widths(source, lessons)
    return sizes.declare_inside(source) if inner_sizes else source


def _as_characters(escapes: re.Match[str]) -> str:
    """The printer escapes each byte of UTF-8, which Python reads as a character of its own."""
    if len(escapes[0]) == 2:
        return escapes[0]
    return bytes.fromhex(escapes[0].replace("\\x", "")).decode(errors="replace")


def _marked(function: Any, speller: constants.Speller, lessons: Lessons, texts: list[str]) -> Any:
    def constant(node: Any) -> Any:
        plain = constants.tensor_of(node) is not None and nodes.kind(node.ty) == "TensorType"
        if not plain:
            return node
        texts.append(speller.value(node))
        return relax.ExternFunc(f"{_MARK}{len(texts) - 1}")

    def call(node: Any) -> Any:
        if call_key(node) not in lessons.calls or node.attrs is not None:
            return node
        mark = _MARK + node.op.name
        if node.op.name.startswith("relax."):
            return relax.Call(relax.ExternFunc(mark), node.args, None, node.ty_args)
        return tvm.ir.Call("tirx.call_extern", [mark, *node.args], ret_ty=node.ty)

    if isinstance(function, relax.Function):
        function = nodes.replace(function, constants.CONSTANT, constant)
    if isinstance(function, tirx.PrimFunc):
        function = nodes.replace(extra_annotations.add(function), tirx.AttrStmt, _unsugared_thread)
    return nodes.replace(function, tvm.ir.Call, call) if lessons.calls else function


def _unsugared_thread(attribute: Any) -> Any:
    """`T.launch_thread` infers the key and the thread's range, which passes leave stale."""
    thread = attribute.node
    if attribute.attr_key not in _THREAD_KEYS or not isinstance(thread, tirx.IterVar):
        return attribute
    inferred = _THREAD_KEYS[thread.thread_tag == "vthread"]
    if attribute.attr_key == inferred and (
        thread.dom is not None and tvm_ffi.structural_equal(thread.dom.extent, attribute.value)
    ):
        return attribute
    return tirx.AttrStmt(thread, _MARK + attribute.attr_key, attribute.value, attribute.body)


def _without_clashes(mod: Any, taken: Collection[str]) -> Any:
    """Renames variables that would hide a name of the case, or be hidden by it."""

    def variables(root: Any) -> list[Any]:
        return nodes.find(list(root.functions.values()), tirx.Var)

    names = {variable.name for variable in variables(mod)}
    if names.isdisjoint(taken):
        return mod
    mod = tvm.ir.load_json(tvm.ir.save_json(mod))  # renaming is in place
    for variable in variables(mod):
        name = variable.name
        if name in taken:
            while name in taken or name in names:
                name += "_"
            IRBuilder.name(name, variable)
    return mod


def _inline_metadata(source: str, values: dict[str, list[Any]], speller: constants.Speller) -> str:
    editor = Editor(source)
    in_messages = {
        node
        for statement in ast.walk(editor.tree)
        if isinstance(statement, ast.Assert) and statement.msg
        for node in ast.walk(statement.msg)
    }
    for node in ast.walk(editor.tree):
        if isinstance(node, ast.Subscript) and (
            found := constants.METADATA.fullmatch(editor.text(node))
        ):
            value = values[found["kind"]][int(found["index"])]
            editor.replace(node, speller.value(value.value if node in in_messages else value))
    return editor.result()


def _explicit_calls(source: str) -> str:
    """For operators whose Python wrapper drops a type, or refuses what the printer gives it."""
    editor = Editor(source)
    for call in editor.calls("T.call_extern", "R.call_packed"):
        in_relax = called(call) == "R.call_packed"
        ty, arguments = call.args[0], call.args[0 if in_relax else 1 :]
        if not arguments or not editor.text(arguments[0]).startswith(f'"{_MARK}'):
            continue
        mark, *operands = arguments
        head = f"{'R.emit_with_ty' if in_relax else 'T.Call'}({editor.text(mark)}, ["
        first = editor.start(operands[0]) if operands else editor.end(mark)
        editor.splice(editor.start(call), first, head)
        if in_relax:
            for operand in operands:
                if isinstance(operand, ast.Constant):
                    editor.replace(operand, f"R.prim_value({operand.value!r})")
            options = [f", {k.arg}={editor.text(k.value)}" for k in call.keywords]
        else:
            options = [f", ret_ty={editor.text(ty)}"]
        editor.splice(editor.end(arguments[-1]), editor.end(call), f"]{''.join(options)})")
    return editor.result()


class _LogicAsCalls(ast.NodeTransformer):
    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        function = ast.Name(f"T.{type(node.op).__name__}")
        operands: list[ast.expr] = [self.visit(operand) for operand in node.values]
        return functools.reduce(lambda a, b: ast.Call(function, [a, b], []), operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return ast.Call(ast.Name("T.Not"), [self.visit(node.operand)], [])
        return self.generic_visit(node)


def _logic_in_lambdas(source: str) -> str:
    """Python itself runs a lambda, such as argmax's reducer, and cannot apply `and` to IR."""
    editor = Editor(source)
    for node in ast.walk(editor.tree):
        if isinstance(node, ast.Lambda) and re.search(r"\b(and|or|not)\b", editor.text(node)):
            editor.replace(node, ast.unparse(_LogicAsCalls().visit(copy.deepcopy(node))))
    return editor.result()


def _explicit_widths(source: str, lessons: Lessons) -> str:
    """An attribute's `T.int32(1)` is printed as `1`, and an index map without its dtype."""
    editor = Editor(source)
    for node in ast.walk(editor.tree):
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                entry = (editor.text(key), editor.text(value)) if key else ("", "")
                if entry in lessons.entries:
                    editor.replace(value, lessons.entries[entry])
    for call in editor.calls("T.index_map") if lessons.index_maps else ():
        if not re.search(r"T\.int64\(|index_dtype=", editor.text(call)):
            editor.splice(editor.end(call) - 1, editor.end(call) - 1, ', index_dtype="int32"')
    return editor.result()
