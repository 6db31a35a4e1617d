"""Expands PARAM into rows, without running any code of the file."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

from goldtest.failure import mistake, suggest
from goldtest.syntax import nodes

MAX_ROWS = 10_000
MAX_WORK = 1_000_000  # candidate rows, and items of any range, list or string

_PURE = (
    *("abs", "all", "any", "bin", "bool", "chr", "dict", "divmod", "enumerate", "filter", "float"),
    *("frozenset", "hex", "int", "len", "list", "map", "max", "min", "ord", "range", "repr"),
    *("reversed", "round", "set", "sorted", "str", "sum", "tuple", "zip"),
    *("ascii", "complex", "isinstance", "oct", "pow", "slice"),
)
_METHODS = {
    *("split", "join", "lower", "upper", "strip", "startswith", "endswith", "count", "index"),
    *("items", "keys", "values", "get", "bit_length", "replace"),
}
_PLAIN = (bool, int, float, complex, str, bytes, type(None), range)


def names(param: nodes.Param | None) -> list[nodes.Word]:
    """The names that a PARAM line defines."""
    return [word for words, _ in param.axes for word in words] if param else []


def rows(param: nodes.Param | None) -> list[dict[str, Any]]:
    """Each combination of a PARAM's values that its condition allows. Raises Mistake."""
    if param is None:
        return [{}]
    seen: set[str] = set()
    for word in names(param):
        if word.text in seen or not word.text.isidentifier():
            problem = "is given twice" if word.text in seen else "is not a Python name"
            raise mistake(f"the PARAM '{word.text}' {problem}", word.span)
        seen.add(word.text)
    evaluator = _PureEvaluator()
    found = []
    for row in _product(param, 0, {}, evaluator):
        if param.condition is None or evaluator.evaluate(param.condition, row):
            found.append(row)
            if len(found) > MAX_ROWS:
                raise mistake(f"PARAM yields more than the limit of {MAX_ROWS:,} rows", param.span)
    if not found:
        raise mistake("PARAM yields no rows, so nothing would be tested", param.span)
    return found


def label(row: Mapping[str, Any]) -> str:
    """A row as ids show it."""
    return "-".join(f"{name}={_label(value)}" for name, value in row.items())


def _label(value: Any) -> str:
    text = value if isinstance(value, str) else repr(value).replace(" ", "")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text).replace("::", ":")


def _product(
    param: nodes.Param, axis: int, row: dict[str, Any], evaluator: _PureEvaluator
) -> Iterator[dict[str, Any]]:
    """The rows that extend `row` by the axes from `axis` on."""
    if axis == len(param.axes):
        yield row
        return
    words, written = param.axes[axis]
    values = evaluator.evaluate(written, row)
    if not isinstance(values, list | tuple | range | dict):
        hint = f"write `{words[0].text} in [{written.text}]`"
        raise mistake(f"PARAM needs a list of values, not {values!r}", written.span, hint)
    for value in values:
        evaluator.work += 1
        if evaluator.work > MAX_WORK:
            raise mistake(f"PARAM tries more than the limit of {MAX_WORK:,} values", param.span)
        parts = value if len(words) > 1 else (value,)
        if not isinstance(parts, list | tuple) or len(parts) != len(words):
            raise mistake(f"{value!r} does not have {len(words)} parts", written.span)
        if not _is_literal(value):
            raise mistake("a PARAM value must be a literal, or a collection of them", written.span)
        bound = {word.text: part for word, part in zip(words, parts, strict=True)}
        yield from _product(param, axis + 1, {**row, **bound}, evaluator)


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_literal(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_literal, value))
    return isinstance(value, _PLAIN)


class _PureEvaluator(ast.NodeTransformer):
    """Evaluates literals and pure builtins, within a budget: this runs in the reporting process."""

    def __init__(self) -> None:
        self.work = 0
        self._compiled: dict[str, CodeType] = {}
        pure = {name: getattr(builtins, name) for name in _PURE}
        pure["pow"] = lambda base, exponent: self._bounded_operation("pow", base, exponent)
        self._builtins = {
            **pure,
            "range": self._range,
            "_bounded_operation": self._bounded_operation,
            "_counted": self._counted,
        }

    def evaluate(self, value: nodes.Value, row: Mapping[str, Any]) -> Any:
        """Evaluates an expression with the names of a row. Raises Mistake."""
        if value.text not in self._compiled:
            tree = ast.parse(value.text, mode="eval")
            _refuse_impure(tree, value, row)
            tree = ast.fix_missing_locations(self.visit(tree))
            self._compiled[value.text] = compile(tree, "<PARAM>", "eval")
        try:
            result = eval(self._compiled[value.text], {**row, "__builtins__": self._builtins})
            if isinstance(result, set | frozenset):  # Their order differs from run to run.
                return sorted(result, key=repr)
            is_lazy = isinstance(result, Iterator | type({}.items()) | type({}.keys()))
            return list(result) if is_lazy or isinstance(result, type({}.values())) else result
        except Exception as error:
            raise mistake(f"{type(error).__name__}: {error}", value.span) from None

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = {ast.Pow: "pow", ast.Mult: "mul", ast.LShift: "lshift"}.get(type(node.op))
        if name is None:
            return node
        return ast.Call(
            ast.Name("_bounded_operation", ast.Load()),
            [ast.Constant(name), node.left, node.right],
            [],
        )

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = ast.Call(ast.Name("_counted", ast.Load()), [node.iter], [])
        return node

    def _counted(self, items: Any) -> Iterator[Any]:
        if isinstance(items, set | frozenset):
            items = sorted(items, key=repr)
        for item in items:
            self.work += 1
            _check_limit(self.work)
            yield item

    def _range(self, *bounds: int) -> range:
        self._spend(len(range(*bounds)))
        return range(*bounds)

    def _spend(self, items: int) -> None:
        """Charges a builtin's items to the budget, at a tenth of the cost of a row each."""
        _check_limit(items)
        self.work += items // 10
        _check_limit(self.work)

    def _bounded_operation(self, name: str, left: Any, right: Any) -> Any:
        """Applies `**`, `*` or `<<`, unless the result would be too large."""
        if isinstance(left, int) and isinstance(right, int):
            bits = {"pow": left.bit_length() * right, "lshift": right}.get(name, 0)
            _check_limit(bits * 100)
        elif name == "mul":
            for items, times in ((left, right), (right, left)):
                if isinstance(items, str | bytes | list | tuple) and isinstance(times, int):
                    self._spend(_size(items) * times)
        return getattr(operator, name)(left, right)


def _size(value: Any) -> int:
    """Counts a value's items, nested ones too. Raises OverflowError past the limit."""
    if isinstance(value, str | bytes):
        return len(value)
    size, pending = 0, [value]
    for items in pending:
        size += len(items)
        _check_limit(size)
        pending += (item for item in items if isinstance(item, list | tuple))
    return size


def _check_limit(size: int) -> None:
    if size > MAX_WORK:
        raise OverflowError(f"this passes PARAM's limit of {MAX_WORK:,} values")


def _refuse_impure(tree: ast.AST, value: nodes.Value, row: Mapping[str, Any]) -> None:
    """Raises Mistake for a name or a method that PARAM does not offer."""
    parts = list(ast.walk(tree))
    known = {*_PURE, *row}
    known.update(n.id for n in parts if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    known.update(n.arg for n in parts if isinstance(n, ast.arg))
    rule = "PARAM takes only literals, pure builtins and earlier PARAM names"
    for node in parts:
        if isinstance(node, ast.Name) and node.id not in known:
            hint = suggest(node.id, row) if row else ""
            raise mistake(f"unknown name '{node.id}': {rule}", value.span, hint)
    for node in parts:
        if isinstance(node, ast.Attribute) and node.attr not in _METHODS:
            raise mistake(f"'.{node.attr}' cannot be used: {rule}", value.span)
