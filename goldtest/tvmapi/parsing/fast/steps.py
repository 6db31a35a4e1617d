"""Takes the single steps of TVM's evaluator directly. TVM compiles and runs each of them.

In such a step, every operand is a name or a constant already. This matters where TVM's evaluator
does the work, because goldtest's own is off or has handed an expression back.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any

from tvm.script.parser.core import doc, evaluator

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import SyntaxNode

# The code of a call, to be given the globals that the callee should find in its caller's frame.
CALL = eval(compile("lambda f, args, options: f(*args, **options)", "<ast>", "eval")).__code__
READ_THEIR_CALLER = frozenset({"eval", "exec", "locals", "globals", "vars", "dir"})

_plain_step = evaluator._eval_expr


class _Uncommon(Exception):
    """An operand is neither a constant nor a known name."""


def replacements() -> list[Replacement]:
    return [(evaluator, "_eval_expr", _step)]


def _step(node: SyntaxNode, dict_globals: dict[str, Any] | None) -> Any:
    if dict_globals is not None:
        try:
            return _directly(node, dict_globals)
        except _Uncommon:  # Nothing has run yet.
            pass
    return _plain_step(node, dict_globals)


def _directly(node: SyntaxNode, names: dict[str, Any]) -> Any:
    kind = type(node)
    if kind is doc.Call:
        return _call(node, names)
    if type(getattr(node, "ctx", None)) is doc.Load:
        if kind is doc.Attribute:
            return getattr(_operand(node.value, names), node.attr)
        if kind is doc.Subscript:
            return _operand(node.value, names)[_operand(node.slice, names)]
        if kind is doc.Tuple or kind is doc.List:
            elements = [_operand(element, names) for element in node.elts]
            return tuple(elements) if kind is doc.Tuple else elements
    return _operand(node, names)


def _call(node: SyntaxNode, names: dict[str, Any]) -> Any:
    function = _operand(node.func, names)
    args = [_operand(arg, names) for arg in node.args]
    options = {keyword.arg: _operand(keyword.value, names) for keyword in node.keywords}
    if None in options or len(options) < len(node.keywords):
        raise _Uncommon
    if getattr(node.func, "id", None) in READ_THEIR_CALLER:
        raise _Uncommon
    return FunctionType(CALL, names)(function, args, options)


def _operand(node: SyntaxNode, names: dict[str, Any]) -> Any:
    kind = type(node)
    if kind is doc.Name and type(node.ctx) is doc.Load and node.id in names:
        return names[node.id]
    if kind is doc.Constant:
        return node.value
    raise _Uncommon
