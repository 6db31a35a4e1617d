"""Writes random scalar expressions in TVMScript."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

INTEGERS = ("int32", "int32", "int32", "int64", "int8", "uint8", "int16", "uint32")
FLOATS = ("float32", "float32", "float32", "float64", "float16")

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_DIVISIONS = ("T.floordiv", "T.floormod", "T.floordiv", "T.floormod", "T.truncdiv", "T.truncmod")
_BIT_OPERATIONS = ("T.bitwise_and", "T.bitwise_or", "T.bitwise_xor")
_FLOAT_FUNCTIONS = ("T.floor", "T.ceil", "T.abs", "T.trunc", "T.round")


class ExpressionWriter:
    """`leaf` gives a load or a variable of the dtype that it is asked for."""

    def __init__(self, random: Random, leaf: Callable[[str], str]) -> None:
        self._random = random
        self._leaf = leaf

    def value(self, dtype: str, depth: int) -> str:
        """An expression that is nested at most `depth` deep, and is no bare constant."""
        random = self._random
        if depth <= 0:
            return self._leaf(dtype)
        first = self.value(dtype, depth - 1)
        roll = random.random()
        if roll < 0.36:
            operator = random.choice("++--*")
            operands = [first, self._operand(dtype, depth)]
            random.shuffle(operands)
            return f"({operands[0]} {operator} {operands[1]})"
        if roll < 0.48:
            return f"T.{random.choice(('min', 'max'))}({first}, {self._operand(dtype, depth)})"
        if roll < 0.6:
            function = random.choice(("T.Select", "T.if_then_else"))
            condition = self.condition(dtype, depth - 1)
            return f"{function}({condition}, {first}, {self._operand(dtype, depth)})"
        if roll < 0.66:
            other = random.choice(INTEGERS if "int" in dtype else (*FLOATS, "int32"))
            return f'T.Cast("{dtype}", {self.value(other, depth - 1)})'
        if "int" in dtype:
            return self._of_integer(first, dtype, depth)
        return self._of_float(first, dtype)

    def condition(self, dtype: str, depth: int) -> str:
        """A comparison of values of this dtype, or several that are joined."""
        random = self._random
        roll = random.random()
        if depth > 0 and roll < 0.25:
            first, second = self.condition(dtype, depth - 1), self.condition(dtype, depth - 1)
            return f"({first} {random.choice(('and', 'or'))} {second})"
        if depth > 0 and roll < 0.3:
            return f"(not {self.condition(dtype, depth - 1)})"
        operator = random.choice(_COMPARISONS)
        return f"({self.value(dtype, depth)} {operator} {self._operand(dtype, depth)})"

    def constant(self, dtype: str, nonzero: bool = False) -> str:
        """A small constant."""
        number: float = self._random.choice((1, 2, 2, 3, 4, 4, 5, 8) + (() if nonzero else (0, 1)))
        if not dtype.startswith("u") and self._random.random() < 0.25:
            number = -number
        if "float" in dtype and self._random.random() < 0.3:
            number /= 4
        return f"T.{dtype}({number})"

    def _operand(self, dtype: str, depth: int) -> str:
        if self._random.random() < 0.55:
            return self.constant(dtype)
        return self.value(dtype, self._random.randrange(max(depth, 1)))

    def _of_integer(self, first: str, dtype: str, depth: int) -> str:
        random = self._random
        roll = random.random()
        if roll < 0.65:
            return f"{random.choice(_DIVISIONS)}({first}, {self.constant(dtype, nonzero=True)})"
        if roll < 0.8:
            function = random.choice(("T.shift_left", "T.shift_right"))
            return f"{function}({first}, T.{dtype}({random.randrange(4)}))"
        if roll < 0.95:
            return f"{random.choice(_BIT_OPERATIONS)}({first}, {self._operand(dtype, depth)})"
        return f"T.abs({first})"

    def _of_float(self, first: str, dtype: str) -> str:
        if self._random.random() < 0.5:
            return f"({first} / {self.constant(dtype, nonzero=True)})"
        return f"{self._random.choice(_FLOAT_FUNCTIONS)}({first})"


def prim_func(parameters: list[str], body: list[str]) -> str:
    """The text of a function `main`. The lines of `body` are indented from the margin."""
    lines = "".join(f"    {line}\n" for line in body)
    return f"@T.prim_func(s_tir=True)\ndef main({', '.join(parameters)}):\n{lines}"


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
