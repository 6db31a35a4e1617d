"""Cuts generated code into its functions, and knows which names a code generator numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """How one kind of generated code is laid out.

    A function runs from a line that matches `start` through one that matches `end`. `noise`
    is removed from each line. `names` matches a numbered name, with the groups `stem` and `number`
    if only its number may vary. `counters` matches numbers that refer to nothing in a function.
    """

    start: str
    end: str
    noise: str = r"(?!)"
    names: str = r"(?<![\w.])(?P<stem>\w*_|cse_v)(?P<number>\d+)\b(?!\()"
    counters: str = r"(?!)"


_DIALECTS = (
    # LLVM IR
    Dialect(
        r"define ",
        r"\}",
        noise=r"\s+; preds = .*|^\s*#dbg_.*|^\s*(?:tail )?call void @llvm\.dbg\..*|,? !dbg !\d+",
        names=r"(?<=%)[\w.]+|^[\w.]+(?=:)",
        counters=r"(?<=[!#])\d+|(?<=@\.str\.)\d+",
    ),
    # PTX
    Dialect(
        r"(?:\.visible |\.weak )?\.(?:entry|func) ",
        r"\}",
        noise=r"\s*//.*|^\s*\.loc\b.*",
        names=r"(?P<stem>%[a-z]+|\$L__\w+_)(?P<number>\d+)\b",
        counters=r"(?<=[a-z]<)\d+(?=>)",
    ),
    # SPIR-V
    Dialect(r".* = OpFunction ", r"\s*OpFunctionEnd", names=r"(?P<stem>%)(?P<number>\d+)\b"),
    # CUDA, OpenCL, Metal and WGSL
    Dialect(r'(?:extern "C" __(?:global|device)__|__kernel|kernel void|@compute)(?!.*;$)', r"\}"),
    # Assembly
    Dialect(
        r"(?:[A-Za-z_][\w.$]*|\.L\w*_compute_):",
        r"\.?Lfunc_end\d+:",
        noise=r"^\s*\.(?:loc|cfi_\w+|file|p2align)\b.*|^\.?L(?:tmp|func_begin)\d+:|\s*(?:# |//).*",
        names=r"(?P<stem>\.?L(?:BB|CPI|JTI)|\.?Lfunc_end|\.L\.str\.)(?P<number>\d[\d_]*)\b",
    ),
    # C
    Dialect(r"[A-Za-z_].*\) \{$", r"\}"),
)
_PLAIN = Dialect("", "", names=r"(?!)")


def functions(text: str) -> tuple[list[list[str]], Dialect]:
    """The lines of each function, without preamble, noise or blank lines.

    A text with no functions, such as a list of passes, is one whole.
    """
    lines = text.expandtabs(2).split("\n")
    for dialect in _DIALECTS:
        if found := _functions(lines, dialect):
            return found, dialect
    return [[line for line in lines if line.strip()]], _PLAIN


def _functions(lines: list[str], dialect: Dialect) -> list[list[str]]:
    found = []
    current: list[str] | None = None
    for line in lines:
        if current is None and re.match(dialect.start, line):
            current = []
        if current is None:
            continue
        if kept := re.sub(dialect.noise, "", line).rstrip():
            current.append(kept)
        if re.match(dialect.end, line):
            found.append(current)
            current = None
    return found
