"""Numeric blocks: `[[#%format, NAME: == expression]]`, of which every part is optional."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from filecheck.ops import UOp

from goldtest.failure import suggest
from goldtest.filecheck.lines import Malformed
from goldtest.filecheck.text import readable
from goldtest.filecheck.variables import NAME, Format, Names, NoValue, Values, look_up


class Call(NamedTuple):
    function: str
    left: Expression
    right: Expression


# A `str` is a numeric variable's key.
Expression: TypeAlias = int | str | Call


@dataclass(frozen=True, slots=True)
class Number(UOp):
    """Matches the value of `expression`, or any number; `key`, unless empty, captures it."""

    key: str
    format: Format
    expression: Expression | None
    uses: tuple[str, ...]
    source: str


def _divide(left: int, right: int) -> int:
    if right == 0:
        raise NoValue("division by zero")
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _divide,
    "min": min,
    "max": max,
}
_OPERATORS = {"+": "add", "-": "sub"}
_OPERATOR_HINTS = {"*": "write mul(a, b)", "/": "write div(a, b)"}
_FORMAT = re.compile(r"%(#?)(?:\.([0-9]{1,3}))?([udxX]?)")
_LITERAL = re.compile(r"(-?)(0[xX][0-9a-fA-F]+|0[bB][01]+|0o[0-7]+|0[0-7]*|[1-9][0-9]*)")
_OLD_LINE = re.compile(r"@LINE(?:([+-])(-?[0-9]{1,9}))?")
_LONGEST = 500


def evaluate(expression: Expression, values: Values) -> int:
    """The value of a numeric expression. Raises NoValue for an undefined variable."""
    if isinstance(expression, Call):
        function = _FUNCTIONS[expression.function]
        return function(evaluate(expression.left, values), evaluate(expression.right, values))
    return expression if isinstance(expression, int) else int(look_up(values, expression))


def parse_old_line(source: str, names: Names, line: int | None) -> Number:
    """Reads `[[@LINE+1]]`, the form that is older than numeric blocks and allows less."""
    found = _OLD_LINE.fullmatch(source)
    if not found:
        raise Malformed(f"'{readable(source)}' is not @LINE, @LINE+n or @LINE-n")
    return parse_number(f"@LINE{found[1]}{int(found[2])}" if found[1] else source, names, line)


def parse_number(source: str, names: Names, line: int | None) -> Number:
    """Reads what follows the `#`, and records a definition in `names`. Raises Malformed."""
    if len(source) > _LONGEST:
        raise Malformed(f"a numeric block of more than {_LONGEST} characters is not supported")
    spec, comma, rest = source.partition(",")
    if not comma or "(" in spec:
        spec, rest = "%", source
    explicit, digits = _parse_format(spec.strip(" \t"))
    name, colon, rest = rest.partition(":") if ":" in rest else ("", "", rest)
    name = name.strip(" \t")
    if colon and not NAME.fullmatch(name):
        raise Malformed(f"'{readable(name)}' is not a name for a numeric variable")
    reader = _ExpressionReader(rest, names, line)
    expression = reader.constraint()
    form = explicit or reader.implied_format(digits)
    if name:
        names.define_number(name, form, line)
    return Number(f"#{name}" if name else "", form, expression, tuple(reader.uses), source)


def _parse_format(spec: str) -> tuple[Format | None, int]:
    found = _FORMAT.fullmatch(spec)
    if not found or (found[1] and found[3] not in ("x", "X")):
        hint = "the formats are %u, %d, %x, %X and %#x, with a precision as in %.8x"
        raise Malformed(f"'{readable(spec)}' is not a numeric format", hint)
    digits = int(found[2] or 0)
    return Format(found[3], digits, bool(found[1])) if found[3] else None, digits


class _ExpressionReader:
    def __init__(self, source: str, names: Names, line: int | None) -> None:
        self.rest = source.strip(" \t")
        self.names = names
        self.line = line
        self.uses: list[str] = []
        self.formats: set[Format | None] = set()

    def eat(self, text: str) -> bool:
        found = self.rest.startswith(text)
        self.rest = self.rest.removeprefix(text).lstrip(" \t")
        return found

    def expect(self, text: str) -> None:
        if not self.eat(text):
            raise self.unexpected(f"'{text}'")

    def unexpected(self, wanted: str) -> Malformed:
        found = f"'{readable(self.rest)}'" if self.rest else "its end"
        message = f"expected {wanted} in the numeric expression, found {found}"
        return Malformed(message, _OPERATOR_HINTS.get(self.rest[:1], ""))

    def implied_format(self, digits: int) -> Format:
        formats = sorted(form for form in self.formats if form)
        if len(formats) > 1:
            message = f"the expression mixes the formats {formats[0]} and {formats[1]}"
            raise Malformed(message, "name one, as in [[#%u, ...]]")
        # A predefined integer has no format of its own, and may be negative.
        return formats[0] if formats else Format("d" if self.formats else "u", digits)

    def constraint(self) -> Expression | None:
        if not self.rest:
            return None
        self.eat("==")
        expression = self.sum()
        if self.rest:
            raise self.unexpected("'+' or '-'")
        return expression

    def sum(self) -> Expression:
        left = self.operand()
        while (sign := self.rest[:1]) in _OPERATORS:
            self.eat(sign)
            left = Call(_OPERATORS[sign], left, self.operand())
        return left

    def operand(self) -> Expression:
        if self.eat("("):
            inner = self.sum()
            self.expect(")")
            return inner
        if self.eat("@LINE"):
            if self.line is None:
                raise Malformed("@LINE has no meaning outside a check line")
            self.formats.add(Format())
            return self.line
        if found := NAME.match(self.rest):
            self.eat(found[0])
            return self.call(found[0]) if self.eat("(") else self.variable(found[0])
        if found := _LITERAL.match(self.rest):
            self.eat(found[0])
            # As in C, a leading zero means octal.
            return int(found[0], 8 if found[2].isdigit() and found[2][0] == "0" else 0)
        raise self.unexpected("a number, a variable or a call")

    def variable(self, name: str) -> str:
        self.formats.add(self.names.use_number(name, self.line))
        self.uses.append(f"#{name}")
        return self.uses[-1]

    def call(self, function: str) -> Call:
        if function not in _FUNCTIONS:
            raise Malformed(f"unknown function '{function}'", suggest(function, _FUNCTIONS))
        left = self.sum()
        self.expect(",")
        right = self.sum()
        self.expect(")")
        return Call(function, left, right)
