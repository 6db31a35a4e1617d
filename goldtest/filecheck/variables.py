"""Variables: their names, kinds and values.

A numeric variable's key is its name after a `#`, so one table holds both kinds.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from filecheck.regex import ENCODINGS_MAP, pattern_from_num_subst_spec

from goldtest.filecheck.lines import Malformed
from goldtest.filecheck.text import canonical

NAME = re.compile(r"\$?[A-Za-z_][A-Za-z0-9_]*")

Values: TypeAlias = dict[str, str | int]


class NoValue(Exception):
    """A pattern needs a value that cannot be had."""


class Format(NamedTuple):
    """How a number is written: `%#.4x` is Format("x", 4, True)."""

    letter: str = "u"
    digits: int = 0
    prefixed: bool = False

    def __str__(self) -> str:
        return f"%{'#' * self.prefixed}{f'.{self.digits}' if self.digits else ''}{self.letter}"

    def regex(self) -> str:
        """Matches any number in this format."""
        digit = ENCODINGS_MAP[self.letter] if self.letter in "xX" else "[0-9]"
        lead = "-?" if self.letter == "d" else "0x" * self.prefixed
        if not self.digits:
            return f"{lead}{digit}+"
        return f"{lead}({digit.replace('0-9', '1-9')}{digit}*)?{digit}{{{self.digits}}}"

    def read(self, text: str) -> int:
        # Under --ignore-case the regex lets 0X through, and LLVM then misreads the number.
        if text.startswith("0X"):
            raise NoValue(f"capturing '{text}' is not supported: {self} starts with '0x'")
        _, read = pattern_from_num_subst_spec(None, self.letter)
        return read(text)

    def write(self, value: int) -> str:
        if value < 0 and self.letter != "d":
            raise NoValue(f"{value} is negative, and the format {self} has no sign")
        digits = format(abs(value), self.letter.replace("u", "d")).zfill(self.digits)
        sign = "-" if value < 0 else ""
        prefix = "0x" if self.prefixed else ""
        return sign + prefix + digits


class Names:
    """What the lines read so far say about each variable.

    A `predefined` name, unlike one from LLVM's -D, may be used as either kind and in a label.
    """

    def __init__(self, predefined: frozenset[str] = frozenset()) -> None:
        self.predefined = predefined
        self.strings: set[str] = set()
        self.formats: dict[str, Format] = {}
        self.first_lines: dict[str, int | None] = {}

    def is_constant(self, name: str) -> bool:
        return name in self.predefined and name not in self.strings and name not in self.formats

    def define_string(self, name: str) -> None:
        if name in self.formats:
            raise Malformed(f"'{name}' is already a numeric variable")
        self.strings.add(name)

    def define_number(self, name: str, form: Format, line: int | None) -> None:
        if name in self.strings:
            raise Malformed(f"'{name}' is already a string variable")
        if name not in self.formats:
            self.formats[name] = form
            self.first_lines[name] = line
        elif self.formats[name] != form:
            raise Malformed(f"'{name}' had the format {self.formats[name]}, and now has {form}")

    def use_number(self, name: str, line: int | None) -> Format | None:
        """The format that `name` gives to an expression."""
        if line is not None and self.first_lines.get(name) == line:
            message = f"the numeric variable '{name}' is used on the line that defines it"
            raise Malformed(message, "move the use to a CHECK-SAME line")
        return None if self.is_constant(name) else self.formats.setdefault(name, Format())


def predefine(variables: Mapping[str, str]) -> Values:
    """Each variable as a string and, if it is an integer, as a number too."""
    values: Values = {}
    for name, text in variables.items():
        values[name] = canonical(text, strict_whitespace=True)
        if re.fullmatch(r"-?[0-9]{1,1000}", text):
            values[f"#{name}"] = int(text)
    return values


def assign(values: Values, key: str, value: str | int) -> None:
    """Sets a variable, and drops any string or numeric one of the same name."""
    # A predefined integer is both kinds; the other kind must not keep the old value.
    values.pop(key[1:] if key.startswith("#") else f"#{key}", None)
    values[key] = value


def look_up(values: Values, key: str) -> str | int:
    """The value of a variable. Raises NoValue."""
    if key not in values:
        raise NoValue(f"the variable '{key.lstrip('#')}' is not defined")
    return values[key]


def globals_of(values: Values) -> Values:
    """The variables that outlive a label under --enable-var-scope."""
    return {key: value for key, value in values.items() if key.startswith(("$", "#$"))}
