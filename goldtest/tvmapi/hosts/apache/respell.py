"""Prints a module so that it parses back, by restoring what TVM's printer and parser lose.

A node that needs another spelling is swapped for a marker before printing, and the marker's text
is then replaced. Spellings that cost readability are used only where `Workarounds` asks for them.
"""

from __future__ import annotations

import ast
import copy
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import tvm
import tvm_ffi
from tvm import relax, tirx
from tvm.script.ir_builder import IRBuilder

from goldtest.tvmapi.hosts.apache import buffers, extra_annotations
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import print_module
from goldtest.tvmapi.printing import constants, sizes
from goldtest.tvmapi.printing.editing import Editor, called
from goldtest.tvmapi.printing.spellers import without_comments
from goldtest.tvmapi.types import Expr, Function, Module, Node, Stmt, Var

_MARK = "goldtest.mark."
# Among a call's first arguments, TVM prints an ExternFunc as a bare string.
_CONSTANT_MARK = re.compile(rf'(R\.ExternFunc\()?"{re.escape(_MARK)}(\d+)"(?(1)\))')
_ESCAPES = re.compile(r"(?:\\x[89a-f][0-9a-f])+|\\.", re.I)
_THREAD_KEYS = ("thread_extent", "virtual_thread")


@dataclass
class Workarounds:
    """What earlier attempts at one module have shown to need spelling out."""

    calls: set[tuple[str, str]] = field(default_factory=set)
    entries: dict[tuple[str, str], str] = field(default_factory=dict)
    allocations: bool = False
    declarations: bool = False
    index_maps: bool = False


def call_key(call: Expr) -> tuple[str, str] | None:
    """Groups the calls that TVM misprints alike: by operator and type. None for other callees."""
    if nodes.kind(call.op) != "Op":
        return None
    return call.op.name, "" if call.op.name.startswith("relax.") else str(call.ty)


def spell(
    mod: Module,
    name: str,
    writer: constants.ConstantWriter,
    workarounds: Workarounds,
    *,
    taken: Collection[str],
    sugar: bool,
    inner_sizes: bool,
) -> str:
    """The source of a class called `name`, whose sizes avoid the names in `taken`."""
    spellings: list[str] = []
    functions = {
        variable: _marked(mod[variable], writer, workarounds, spellings)
        for variable in mod.get_global_vars()
    }
    marked = _without_clashes(tvm.IRModule(functions, mod.attrs, mod.global_infos), taken)
    source = print_module(marked, name=name, syntax_sugar=sugar)
    source = without_comments(source)
    source = _ESCAPES.sub(_as_characters, source)
    source = _CONSTANT_MARK.sub(lambda found: spellings[int(found[2])], source)
    if constants.METADATA.search(source):
        source = _inline_metadata(source, constants.metadata(marked), writer)
    if workarounds.calls:
        source = _explicit_calls(source)
    source = source.replace(f'"{_MARK}', '"')
    # As a type argument, the parser takes `T.int64` for a variable.
    source = re.sub(r"(ty_args=\()(T\.\w+)(,\))", r"\1\2().ty\3", source)
    source = buffers.define_once(source)
    if re.search(r"lambda .*\b(and|or|not)\b", source):
        source = _logic_in_lambdas(source)
    if workarounds.allocations:
        source = buffers.explicit_allocations(source)
    if workarounds.declarations:
        source = buffers.explicit_declarations(source)
    if workarounds.entries or workarounds.index_maps:
        source = _explicit_widths(source, workarounds)
    return sizes.declare_inside(source) if inner_sizes else source


def _as_characters(escapes: re.Match[str]) -> str:
    """Decodes a run of escaped bytes.

    The printer escapes each byte of UTF-8, which Python reads as a character of its own.
    """
    if len(escapes[0]) == 2:
        return escapes[0]
    return bytes.fromhex(escapes[0].replace("\\x", "")).decode(errors="replace")


def _marked(
    function: Function, writer: constants.ConstantWriter, workarounds: Workarounds, texts: list[str]
) -> Function:
    """Swaps the nodes that need another spelling for markers. Constants' go to `texts`."""

    def constant(node: Expr) -> Expr:
        plain = constants.tensor_of(node) is not None and nodes.kind(node.ty) == "TensorType"
        if not plain:
            return node
        texts.append(writer.value(node))
        return relax.ExternFunc(f"{_MARK}{len(texts) - 1}")

    def call(node: Expr) -> Expr:
        if call_key(node) not in workarounds.calls or node.attrs is not None:
            return node
        mark = _MARK + node.op.name
        if node.op.name.startswith("relax."):
            return relax.Call(relax.ExternFunc(mark), node.args, None, node.ty_args)
        return tvm.ir.Call("tirx.call_extern", [mark, *node.args], ret_ty=node.ty)

    if isinstance(function, relax.Function):
        function = nodes.replace(function, constants.CONSTANT, constant)
    if isinstance(function, tirx.PrimFunc):
        function = nodes.replace(extra_annotations.add(function), tirx.AttrStmt, _unsugared_thread)
    return nodes.replace(function, tvm.ir.Call, call) if workarounds.calls else function


def _unsugared_thread(attribute: Stmt) -> Stmt:
    """Marks a thread's attribute that `T.launch_thread` would not give back.

    `T.launch_thread` infers the key and the thread's range, which passes leave stale.
    """
    thread = attribute.node
    if attribute.attr_key not in _THREAD_KEYS or not isinstance(thread, tirx.IterVar):
        return attribute
    inferred = "virtual_thread" if thread.thread_tag == "vthread" else "thread_extent"
    if attribute.attr_key == inferred and (
        thread.dom is not None and tvm_ffi.structural_equal(thread.dom.extent, attribute.value)
    ):
        return attribute
    return tirx.AttrStmt(thread, _MARK + attribute.attr_key, attribute.value, attribute.body)


def _without_clashes(mod: Module, taken: Collection[str]) -> Module:
    """Renames variables that would hide a name of the case, or be hidden by it."""

    def variables(root: Module) -> list[Var]:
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


def _inline_metadata(
    source: str, values: dict[str, list[Node]], writer: constants.ConstantWriter
) -> str:
    """Writes out each `metadata[...]` as the value that it stands for."""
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
            editor.replace(node, writer.value(value.value if node in in_messages else value))
    return editor.result()


def _explicit_calls(source: str) -> str:
    """Writes the marked calls as `T.Call` or `R.emit_with_ty`.

    For operators whose Python wrapper drops a type, or refuses what the printer gives it.
    """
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
    """Writes `and`, `or` and `not` in lambdas as calls.

    Python itself runs a lambda, such as argmax's reducer, and cannot apply `and` to IR.
    """
    editor = Editor(source)
    for node in ast.walk(editor.tree):
        if isinstance(node, ast.Lambda) and re.search(r"\b(and|or|not)\b", editor.text(node)):
            editor.replace(node, ast.unparse(_LogicAsCalls().visit(copy.deepcopy(node))))
    return editor.result()


def _explicit_widths(source: str, workarounds: Workarounds) -> str:
    """Writes the integer types that the printer leaves out.

    An attribute's `T.int32(1)` is printed as `1`, and an index map without its dtype.
    """
    editor = Editor(source)
    for node in ast.walk(editor.tree):
        if isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                entry = (editor.text(key), editor.text(value)) if key else ("", "")
                if entry in workarounds.entries:
                    editor.replace(value, workarounds.entries[entry])
    if workarounds.index_maps:
        for call in editor.calls("T.index_map"):
            if not re.search(r"T\.int64\(|index_dtype=", editor.text(call)):
                editor.splice(editor.end(call) - 1, editor.end(call) - 1, ', index_dtype="int32"')
    return editor.result()
