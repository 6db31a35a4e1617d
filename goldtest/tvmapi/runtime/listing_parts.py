"""Cuts generated code into its functions, and knows which names a code generator numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

STRING = r'"(?:[^"\\]|\\.)*"'
_SYMBOL = re.compile(r"[@%]?[\w.$]+")


@dataclass(frozen=True)
class Dialect:
    """How one kind of generated code is laid out.

    A function runs from a line that matches `start` through one that matches `end`. `noise`
    is removed from each line. `names` matches a numbered name, with the groups `stem` and `number`
    if only its number may vary. `counters` matches numbers that refer to nothing in a function.
    `data` matches the lines that define a `symbol` outside the functions, such as a constant.
    With `nests`, a line that matches `end` may close an inner pair of braces instead.
    """

    start: str
    end: str
    noise: str = r"(?!)"
    names: str = r"(?<![\w.])(?P<stem>\w*_|cse_v)(?P<number>\d+)\b(?!\()"
    counters: str = r"(?!)"
    data: str = r"(?!)"
    nests: bool = False


class _Definition(NamedTuple):
    """The lines that define a symbol outside the functions, and the number of the first."""

    place: int
    lines: list[str]


_DIALECTS = (
    # LLVM IR
    Dialect(
        r"define ",
        r"\}",
        noise=r"\s+; preds = .*|^\s*#dbg_.*|^\s*(?:tail )?call void @llvm\.dbg\..*|,? !dbg !\d+",
        names=r"(?<=%)[\w.]+|^[\w.]+(?=:)|(?<=@)\.str\b[.\d]*",
        counters=r"(?<=[!#])\d+",
        data=r"^(?P<symbol>@[\w.$]+) = .*",
    ),
    # PTX
    Dialect(
        r"(?:\.visible |\.weak )?\.(?:entry|func) ",
        r"\}",
        noise=r"\s*//.*|^\s*\.loc\b.*",
        names=r"(?P<stem>%[a-z]+|\$L__\w+_)(?P<number>\d+)\b",
        counters=r"(?<=[a-z]<)\d+(?=>)",
        data=r"^(?:\.\w+ )*\.(?:shared|const|global) .*? (?P<symbol>[\w$]+)(?:\[| =|;).*",
        nests=True,
    ),
    # SPIR-V
    Dialect(
        r".* = OpFunction ",
        r"\s*OpFunctionEnd",
        names=r"(?P<stem>%)(?P<number>\d+)\b",
        data=r"^ *(?P<symbol>%\w+) = Op(?:Constant|Type).*",
    ),
    # CUDA and OpenCL
    Dialect(r'(?:extern "C" __(?:global|device)__|__kernel)(?!.*;$)', r"\}"),
    # Metal and WGSL
    Dialect(
        r"(?:kernel void|@compute)(?!.*;$)",
        r"\}",
        data=r"^(?:(?:@group.*)?var<.*?>|struct) (?P<symbol>\w+) (?::.*|\{\n(?: .*\n)*\}.*)",
    ),
    # Assembly
    Dialect(
        r"(?!\.?L(?:tmp|func_begin|func_end)\d)[\w.$]+:",
        r"\.?Lfunc_end\d+:",
        noise=r"^\s*\.(?:loc|cfi_\w+|file|p2align)\b.*|^\.?L(?:tmp|func_begin)\d+:|\s*(?:# |//).*",
        names=r"(?P<stem>\.?L(?:BB|CPI|JTI)|\.?Lfunc_end|\.L\.str\.)(?P<number>\d[\d_]*)\b",
        data=r"^(?P<symbol>[\w.$]+):.*(?:\n +\.(?:"
        r"\d?byte|short|half|[hxd]?word|long|quad|zero|space|fill|ascii|asciz|string)\b.*)+",
    ),
    # C
    Dialect(r"[A-Za-z_].*\) \{$", r"\}"),
)
_PLAIN = Dialect("", "", names=r"(?!)")


def functions(text: str) -> tuple[list[list[str]], Dialect]:
    """The lines of each function, without preamble, noise or blank lines.

    Behind a function stand the definitions of the constants and buffers that it names.
    A text with no functions, such as a list of passes, is one whole.
    """
    lines = text.expandtabs(2).split("\n")
    for dialect in _DIALECTS:
        if found := _functions(lines, dialect):
            return found, dialect
    return [[line for line in lines if line.strip()]], _PLAIN


def _functions(lines: list[str], dialect: Dialect) -> list[list[str]]:
    code, definitions = _without_data(lines, dialect)
    found = []
    current: list[str] | None = None
    depth = 0
    for place, line in enumerate(code):
        if current is None and re.match(dialect.start, line):
            current = []
            depth = 0
        if current is None:
            continue
        if kept := _without_noise(line, dialect):
            current.append(kept)
        if dialect.nests:
            depth += kept.count("{") - kept.count("}")
        if depth <= 0 and re.match(dialect.end, line):
            found.append(_with_data(current, place, definitions))
            current = None
    return found


def _without_noise(line: str, dialect: Dialect) -> str:
    return re.sub(f"({STRING})|{dialect.noise}", r"\1", line).rstrip()


def _without_data(
    lines: list[str], dialect: Dialect
) -> tuple[list[str], dict[str, list[_Definition]]]:
    """The lines with blank ones in place of the definitions, and the definitions by symbol."""
    text = "\n".join(lines)
    code = list(lines)
    definitions: dict[str, list[_Definition]] = {}
    for found in re.finditer(dialect.data, text, re.MULTILINE):
        place = text.count("\n", 0, found.start())
        own = [_without_noise(line, dialect) for line in found[0].split("\n")]
        code[place : place + len(own)] = [""] * len(own)
        definition = _Definition(place, [line for line in own if line])
        definitions.setdefault(found["symbol"], []).append(definition)
    return code, definitions


def _with_data(
    function: Sequence[str], place: int, definitions: dict[str, list[_Definition]]
) -> list[str]:
    """The function that ends at `place`, and then each definition in the order of first use."""
    lines = list(function)
    unused = dict(definitions)
    for line in lines:  # It grows, since one definition may name another.
        for symbol in _symbols(line):
            if candidates := unused.pop(symbol, None):
                # The text may join several modules, each with its own definition.
                earlier = [each for each in candidates if each.place < place]
                lines += (earlier[-1] if earlier else candidates[0]).lines
    return lines


def _symbols(line: str) -> list[str]:
    """Each word that may be a symbol, also as the `a` of `a.b` and of `$a`."""
    words = _SYMBOL.findall(re.sub(STRING, "", line))
    return [form for word in words for form in (word, word.partition(".")[0], word.lstrip("$"))]
