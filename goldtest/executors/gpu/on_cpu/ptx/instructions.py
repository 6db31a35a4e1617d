"""C++ for each instruction of PTX that the stand-in runs. Every register is a `Bits`.

An opcode must match a row of the table in full, so no qualifier is dropped unread.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_SPECIAL_REGISTERS = {
    "laneid": "goldtest::position.lane",
    **{f"tid.{axis}": f"threadIdx.{axis}" for axis in "xyz"},
    **{f"ctaid.{axis}": f"blockIdx.{axis}" for axis in "xyz"},
}
_SINK = "goldtest::ptx::sink"
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ROUNDINGS = {"rn": "FE_TONEAREST", "rz": "FE_TOWARDZERO", "rm": "FE_DOWNWARD", "rp": "FE_UPWARD"}
_SHUFFLES = {"idx": "kIndex", "up": "kUp", "down": "kDown", "bfly": "kButterfly"}


class Lacking(Exception):
    """The stand-in cannot run what this names."""


def variable(register: str) -> str:
    return f"goldtest_{register.lstrip('%')}"


@dataclass(frozen=True)
class Instruction:
    """`operands` are as PTX writes them, and `variables` are those of the known registers."""

    opcode: str
    operands: Sequence[str]
    variables: frozenset[str]

    def value(self, operand: str) -> str:
        """C++ for a register or a literal."""
        if variable(operand) in self.variables:
            return variable(operand)
        if re.fullmatch(r"-?(\d+|0[xX][\da-fA-F]+)U?", operand):
            return f"Bits({operand})"
        if re.fullmatch(r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}", operand):
            return f"Bits(0x{operand[2:]})"
        if operand.lstrip("%") in _SPECIAL_REGISTERS:
            return f"Bits({_SPECIAL_REGISTERS[operand.lstrip('%')]})"
        if operand == "_":
            return _SINK
        raise Lacking(f"{self.opcode} of {operand.replace('%%', '%')}")

    def scalars(self) -> list[str]:
        return [self.value(operand) for operand in self.operands]

    def vector(self, position: int) -> list[str]:
        """The elements of an operand, which is one element if it has no braces."""
        return [self.value(each.strip()) for each in self.operands[position].strip("{}").split(",")]

    def pair(self) -> tuple[str, str]:
        """The two destinations of `d|p`, of which the second is optional."""
        first, _, second = self.operands[0].partition("|")
        return self.value(first), self.value(second or "_")

    def pointer(self, position: int, is_shared: bool) -> str:
        """The generic address of an operand such as `[%1+16]`."""
        terms = self.operands[position].strip("[]").split("+")
        address = " + ".join(self.value(term.strip()) for term in terms)
        return f"goldtest::shared_pointer({address})" if is_shared else f"(void*)({address})"


_Translation = Callable[[Instruction, re.Match[str]], str]


def _integer_type(name: str) -> str:
    """The C++ type that holds the bits of one of PTX's, such as `s8` or `f32`."""
    return f"{'' if name[0] == 's' else 'u'}int{_width(name)}_t"


def _width(name: str) -> int:
    return int(name.lstrip("bfsu"))


def _access(instruction: Instruction, form: re.Match[str]) -> str:
    is_load, element = form["name"] == "ld", _integer_type(form["type"])
    pointer = instruction.pointer(int(is_load), bool(form["shared"]))
    registers = instruction.vector(int(not is_load))
    size = len(registers) * _width(form["type"]) // 8
    code = [f"{element}* goldtest_at = ({element}*)aligned({pointer}, {size}, __LINE__);"]
    for index, register in enumerate(registers):
        if is_load:
            code.append(f"{register} = goldtest_at[{index}];")
        elif register != _SINK:
            code.append(f"goldtest_at[{index}] = {register};")
    return " ".join(code if is_load else [*code, "goldtest::follow_accesses();"])


def _move(instruction: Instruction, form: re.Match[str]) -> str:
    """Also packs a vector into one register, and unpacks it."""
    targets, sources = instruction.vector(0), instruction.vector(1)
    bits = _width(form["type"])
    step = bits // len(sources)
    parts = [f"Bits(uint{step}_t({each})) << {step * i}" for i, each in enumerate(sources)]
    step = bits // len(targets)
    code = [f"{each} = goldtest_whole >> {step * i};" for i, each in enumerate(targets)]
    return " ".join([f"Bits goldtest_whole = {' | '.join(parts)};", *code])


def _convert_address(instruction: Instruction, form: re.Match[str]) -> str:
    target, source = instruction.scalars()
    if not form["shared"]:
        return f"{target} = {source};"
    if form["to"]:
        return f"{target} = goldtest::shared_address((void*){source});"
    return f"{target} = (Bits)goldtest::shared_pointer({source});"


def _convert_integer(instruction: Instruction, form: re.Match[str]) -> str:
    target, source = instruction.scalars()
    return f"{target} = {_integer_type(form['to'])}({_integer_type(form['type'])}({source}));"


def _convert_float(instruction: Instruction, form: re.Match[str]) -> str:
    """Of two sources, the first goes to the upper half."""
    target, *sources = instruction.scalars()
    converted = [f"encode(k_{form['to']}, decode(k_{form['type']}, {each}))" for each in sources]
    return f"{target} = {' << 16 | '.join(converted)};"


def _arithmetic(instruction: Instruction, form: re.Match[str]) -> str:
    target, *sources = instruction.scalars()
    name = form["name"] + ("3" if form["name"] in ("min", "max") and len(sources) == 3 else "")
    mode = _ROUNDINGS[form.groupdict().get("rounding") or "rn"]
    lanes = 2 if form.groupdict().get("packed") else 1
    settings = f"k_{name}, k_{form['type']}, {lanes}, {mode}, {int(bool(form['ftz']))}"
    return f"{target} = arithmetic({{{settings}}}, {', '.join(sources)});"


def _compare(instruction: Instruction, form: re.Match[str]) -> str:
    target, first, second = instruction.scalars()
    kind = _integer_type(form["type"])
    return f"{target} = {kind}({first}) {_COMPARISONS[form['name']]} {kind}({second});"


def _select(instruction: Instruction, form: re.Match[str]) -> str:
    target, first, second, predicate = instruction.scalars()
    return f"{target} = {predicate} ? {first} : {second};"


def _shuffle(instruction: Instruction, form: re.Match[str]) -> str:
    sources = map(instruction.value, instruction.operands[1:])
    arguments = [_SHUFFLES[form["mode"]], *instruction.pair(), *sources]
    return f"shuffle_bits({', '.join(arguments)}, __LINE__);"


def _elect(instruction: Instruction, form: re.Match[str]) -> str:
    mask = instruction.value(instruction.operands[1])
    return f"elect({', '.join(instruction.pair())}, {mask}, __LINE__);"


def _barrier(instruction: Instruction, form: re.Match[str]) -> str:
    name, *count = instruction.scalars()
    if not count:
        return "goldtest::barrier(__LINE__);"
    return f"goldtest::named_barrier({name}, {count[0]}, __LINE__);"


def _move_matrices(instruction: Instruction, form: re.Match[str]) -> str:
    is_load = form["name"] == "ld"
    pointer = instruction.pointer(int(is_load), bool(form["shared"]))
    registers = ", ".join(f"&{each}" for each in instruction.vector(int(not is_load)))
    is_transposed = int(".trans" in instruction.opcode)
    verb = "load" if is_load else "store"
    return f"{verb}_matrices({{{registers}}}, {pointer}, {is_transposed}, __LINE__);"


def _multiply_matrices(instruction: Instruction, form: re.Match[str]) -> str:
    groups = [", ".join(f"&{each}" for each in instruction.vector(0))]
    groups += [", ".join(instruction.vector(position)) for position in (1, 2, 3)]
    types = ", ".join(f"k_{form[operand]}" for operand in "dabc")
    settings = f"{form['m']}, {types}, {int('.satfinite' in instruction.opcode)}"
    return f"mma({{{settings}}}, {', '.join(f'{{{each}}}' for each in groups)}, __LINE__);"


_INTEGER = r"[bsu](?:8|16|32|64)"
_TYPE = rf"(?P<type>{_INTEGER}|f32|f64)"
_SHARED = r"(?P<shared>\.shared(?:::cta)?)"
_CACHE_HINTS = r"(?:\.(?:nc|ca|cg|cs|lu|wb|wt|L[12]::\w+))*"
_FLOAT = r"(?P<ftz>\.ftz)?\.(?P<type>f32|f16|bf16)(?P<packed>x2)?"
_FACTOR = r"f16|bf16|tf32|e4m3|e5m2|[su][48]"
_TABLE: dict[str, _Translation] = {
    rf"(?P<name>ld|st)(?:\.weak)?(?:\.global|{_SHARED})?{_CACHE_HINTS}(?:\.v[248])?\.{_TYPE}": (
        _access
    ),
    rf"mov\.{_TYPE}": _move,
    rf"cvta(?P<to>\.to)?(?:\.global|{_SHARED})\.u64": _convert_address,
    rf"cvt\.(?P<to>{_INTEGER})\.(?P<type>{_INTEGER})": _convert_integer,
    r"cvt\.rn\.(?P<to>b?f16)(?:x2)?\.(?P<type>f32)": _convert_float,
    r"cvt\.(?P<to>f32)\.(?P<type>b?f16)": _convert_float,
    rf"(?P<name>add|sub|mul|fma)(?:\.(?P<rounding>rn|r[zmp](?=.*f32)))?{_FLOAT}": _arithmetic,
    rf"(?P<name>min|max){_FLOAT}": _arithmetic,
    rf"(?P<name>ex2|lg2|rcp|rsqrt|sqrt|tanh)\.approx{_FLOAT}": _arithmetic,
    rf"setp\.(?P<name>eq|ne|lt|le|gt|ge)\.(?P<type>{_INTEGER})": _compare,
    rf"selp\.{_TYPE}": _select,
    r"shfl\.sync\.(?P<mode>idx|up|down|bfly)\.b32": _shuffle,
    r"elect\.sync": _elect,
    r"bar(?:rier)?(?:\.cta)?\.sync(?:\.aligned)?": _barrier,
    rf"(?P<name>ld|st)matrix\.sync\.aligned(?:\.m8n8|\.x[124]|\.trans)+{_SHARED}?\.b16": (
        _move_matrices
    ),
    # m8n8k4 shares a warp among four products.
    r"mma\.sync\.aligned\.(?!m8n8k4)m(?P<m>8|16)n8k\d+\.row\.col(?:\.satfinite)?"
    rf"\.(?P<d>f16|f32|s32)\.(?P<a>{_FACTOR})\.(?P<b>{_FACTOR})\.(?P<c>f16|f32|s32)"
    r"(?:\.satfinite)?": _multiply_matrices,
}


def as_cpp(instruction: Instruction) -> str:
    """Raises Lacking."""
    for pattern, translate in _TABLE.items():
        if form := re.fullmatch(pattern, instruction.opcode):
            return translate(instruction, form)
    raise Lacking(instruction.opcode)
