"""Evaluates the common TVMScript expressions directly.

For every sub-expression, TVM's evaluator builds a Python syntax tree, compiles it and runs it.
This one takes the same steps in the same order, under the same source spans and with the same
errors, and hands whatever is uncommon back to TVM's.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from tvm.script.ir_builder import _ffi_api as builder_api
from tvm.script.parser.core import doc
from tvm.script.parser.core import evaluator as plain
from tvm.script.parser.core import parser as core
from tvm.script.parser.core.error import ParserError
from tvm.script.parser.core.parser import ScriptMacro

from goldtest.tvmapi.parsing.fast.names import is_object
from goldtest.tvmapi.parsing.fast.spans import span_of
from goldtest.tvmapi.parsing.fast.steps import CALL, READ_THEIR_CALLER
from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import Parser, SyntaxNode

_KEEP_SLICES = frozenset({"reads", "writes", "match_buffer"})

_plain_eval_expr = core.Parser.eval_expr
# Since TVM 0.27 a whole expression gets the current span, even if it is only a name.
_STAMPS_WHOLE = "annotate_current_source_span" in _plain_eval_expr.__code__.co_names


def replacements() -> list[Replacement]:
    return [(core.Parser, "eval_expr", _eval_expr)]


def _eval_expr(parser: Parser, node: SyntaxNode, extra_vars: dict[str, Any] | None = None) -> Any:
    evaluator: FastEvaluator | None = vars(parser).get("_evaluator")
    if evaluator is None:
        evaluator = parser._evaluator = FastEvaluator(parser)
    if extra_vars or evaluator.may_assign() or not builder_api.IRBuilderIsInScope():
        return _plain_eval_expr(parser, node, extra_vars)
    return evaluator.whole(node)


class FastEvaluator:
    """The evaluator of one parser."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._builder = None
        self._assigning: dict[str, bool] = {}
        # A macro looks for its parser among the globals of its callers.
        self._call = FunctionType(CALL, {ScriptMacro.parser_object_name: parser})

    def may_assign(self) -> bool:
        """Whether the source has `:=`, whose name TVM keeps to the end of the whole expression."""
        text = self._parser.diag.source.source
        if text not in self._assigning:
            self._assigning[text] = ":=" in text
        return self._assigning[text]

    def whole(self, node: SyntaxNode) -> Any:
        """Evaluates an expression in the current builder. A local Relax function has its own."""
        outer = self._builder
        self._builder = builder_api.IRBuilderCurrent()
        try:
            value = self.value(node)
            return self.stamp(value) if _STAMPS_WHOLE else value
        finally:
            self._builder = outer

    def value(self, node: SyntaxNode) -> Any:
        """Evaluates an expression or a part of one."""
        kind = type(node)
        if kind is doc.Constant:
            return node.value
        if kind is doc.Name:
            return self._lookup(node)
        if kind is doc.Attribute and type(node.value) is doc.Name:
            owner = self._lookup(node.value)
            if type(owner) is ModuleType:
                found = getattr(owner, node.attr, None)
                if found is not None and not is_object(found):
                    return found
        rule = _RULES.get(kind)
        if rule is None or _is_uncommon(node):
            names = self._parser.var_table.get()
            names[ScriptMacro.parser_object_name] = self._parser
            return plain.eval_expr(self._parser, node, names)
        span = span_of(self._parser, node)
        if span is None:
            return self.stamp(rule(self, node))
        builder_api.IRBuilderPushSourceSpan(self._builder, span)
        try:
            return self.stamp(rule(self, node))
        finally:
            builder_api.IRBuilderPopSourceSpan(self._builder)

    def stamp(self, value: Any) -> Any:
        """Gives an IR node the current span. Other values are returned as they are."""
        if is_object(value):
            return builder_api.IRBuilderSetCurrentSourceSpan(self._builder, value)
        return value

    def _lookup(self, node: SyntaxNode) -> Any:
        if values := self._parser.var_table.name2value.get(node.id):
            return values[-1]
        if found := vars(builtins).get(node.id):
            return found
        raise ParserError(node, f"Undefined variable: {node.id}")

    def _apply(self, node: SyntaxNode, function: Callable[..., Any], *operands: Any) -> Any:
        """Calls a function, and reports what it raises as an error at the node."""
        try:
            return function(*operands)
        except Exception as error:
            self._parser.report_error(node, error)

    def _attribute(self, node: SyntaxNode) -> Any:
        return self._apply(node, getattr, self.value(node.value), node.attr)

    def _invocation(self, node: SyntaxNode) -> Any:
        if type(node.func) is doc.Attribute and node.func.attr not in _KEEP_SLICES:
            _give_slices_steps(node.args)
        function = self.value(node.func)
        args = [self.value(arg) for arg in node.args]
        options = {keyword.arg: self.value(keyword.value) for keyword in node.keywords}
        return self._apply(node, self._call, function, args, options)

    def _subscript(self, node: SyntaxNode) -> Any:
        return self._apply(node, _item, self.value(node.value), self.value(node.slice))

    def _slice(self, node: SyntaxNode) -> Any:
        parts = (node.lower, node.upper, node.step)
        return slice(*[None if part is None else self.value(part) for part in parts])

    def _tuple(self, node: SyntaxNode) -> Any:
        return tuple(self._list(node))

    def _list(self, node: SyntaxNode) -> Any:
        return [self.value(element) for element in node.elts]

    def _dict(self, node: SyntaxNode) -> Any:
        keys = [self.value(key) for key in node.keys]
        values = [self.value(value) for value in node.values]
        return self._apply(node, dict, zip(keys, values, strict=True))

    def _operation(self, node: SyntaxNode, operator: SyntaxNode, *operands: Any) -> Any:
        _give_slices_steps(operands)
        values = [self.value(operand) for operand in operands]
        return self._apply(node, plain._eval_op, operator, values)

    def _logic(self, node: SyntaxNode) -> Any:
        value = self.value(node.values[0])
        decisive = type(node.op) is doc.Or
        for operand in node.values[1:]:
            if value is decisive:
                break
            value = plain._eval_op(node.op, [value, self.value(operand)])
        return value


_RULES: dict[type, Callable[[FastEvaluator, Any], Any]] = {
    doc.Attribute: FastEvaluator._attribute,
    doc.Call: FastEvaluator._invocation,
    doc.Subscript: FastEvaluator._subscript,
    doc.Slice: FastEvaluator._slice,
    doc.Tuple: FastEvaluator._tuple,
    doc.List: FastEvaluator._list,
    doc.Dict: FastEvaluator._dict,
    doc.BinOp: lambda self, node: self._operation(node, node.op, node.left, node.right),
    doc.UnaryOp: lambda self, node: self._operation(node, node.op, node.operand),
    doc.Compare: lambda self, node: self._operation(node, *node.ops, node.left, *node.comparators),
    doc.BoolOp: lambda self, node: self._apply(node, self._logic, node),
}


def _item(container: Any, index: Any) -> Any:
    return container[index]


def _is_uncommon(node: SyntaxNode) -> bool:
    """Whether an expression is of a form that is left to TVM's evaluator."""
    kind = type(node)
    if kind is doc.Call:
        if node.keywords:
            names = {keyword.arg for keyword in node.keywords}
            if None in names or len(names) < len(node.keywords):
                return True
        if type(node.func) is doc.Name and node.func.id in READ_THEIR_CALLER:
            return True
        return doc.Starred in map(type, node.args)
    if kind is doc.Tuple or kind is doc.List:
        return type(node.ctx) is not doc.Load or doc.Starred in map(type, node.elts)
    if kind is doc.Subscript or kind is doc.Attribute:
        return type(node.ctx) is not doc.Load
    if kind is doc.Dict:
        return None in node.keys
    return kind is doc.Compare and len(node.ops) > 1


def _give_slices_steps(operands: Any) -> None:
    """Gives a step of 1 to the slices in these operands.

    As an operand, `A[0:4]` is a vector and not a region; TVM marks that by a step of 1.
    """
    for operand in operands:
        if type(operand) is doc.Subscript:
            index = operand.slice
            for part in index.elts if type(index) is doc.Tuple else (index,):
                if type(part) is doc.Slice and part.lower and part.upper and not part.step:
                    line, column = part.upper.lineno, part.upper.end_col_offset
                    part.step = doc.Constant(1, None, line, column + 1, line, column + 2)
