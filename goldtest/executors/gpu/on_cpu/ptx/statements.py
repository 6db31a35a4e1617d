"""Finds the `asm` statements of a source, and binds their operands to registers."""

from __future__ import annotations

import ast
import re

from goldtest.executors.gpu.on_cpu.ptx import instructions

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_START = re.compile(r"\b(?:asm|__asm__)(?:\s+(?:volatile|__volatile__))?\s*\(")
_STRING_OR_PARENTHESIS = re.compile(rf"{_STRING}|[()]")
_TEMPLATE = re.compile(rf"(?:[\s\\]*{_STRING})+[\s\\]*(?=:|\Z)")
_OPERAND = re.compile(r'"([=+]?)&?(\w)"\s*\(')
_LINE_END = re.compile(r"\\?\n")
# The braces of a scope, which unlike those of a vector start a statement.
_SCOPES = re.compile(r"^[\s{}]+")
_DECLARATION = re.compile(r"\.reg\s*\.\w+\s+(.*)", re.DOTALL)
_INSTRUCTION = re.compile(r"(?:@(!?)(%*\w+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_ARGUMENT = re.compile(r"\{[^}]*\}|\[[^\]]*\]|[^,\s]+")


def translated(source: str) -> str:
    """The source with C++ for each `asm` statement, and with every line where it was.

    A statement that cannot be run ends the launch when a thread reaches it.
    """
    parts, position = [], 0
    while found := _START.search(source, position):
        end = _closing(source, found.end())
        try:
            code = _as_cpp(source[found.end() : end])
        except instructions.Lacking as lacking:
            code = f'goldtest::unsupported(__LINE__, "inline PTX: {lacking}")'
        line_ends = _LINE_END.findall(source, found.start(), end)
        parts += [source[position : found.start()], code, *line_ends]
        position = end + 1
    return "".join([*parts, source[position:]])


def _closing(text: str, start: int) -> int:
    """Where the parenthesis closes that is open at `start`."""
    depth = 1
    for token in _STRING_OR_PARENTHESIS.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.start()
    return len(text)


def _as_cpp(inside: str) -> str:
    """An expression for what stands between the parentheses of `asm`. Raises Lacking."""
    template = _TEMPLATE.match(inside)
    if template is None:
        first = re.search(r"[a-z]+(?:\.[\w:]+)+", inside)
        raise instructions.Lacking(first[0] if first else "a text that is no plain string")
    text = "".join(map(ast.literal_eval, re.findall(_STRING, template[0])))
    before, after = [], []
    names: set[str] = set()
    for number, operand in enumerate(_OPERAND.finditer(inside, template.end())):
        direction, kind = operand.groups()
        if kind == "q":
            raise instructions.Lacking("a register of 128 bits")
        value = inside[operand.end() : _closing(inside, operand.end())]
        value = _LINE_END.sub(" ", value)
        register = instructions.variable(f"%{number}")
        names.add(register)
        initial = "kUndefined" if direction == "=" else f"bits_of({value})"
        before.append(f"Bits {register} = {initial};")
        if direction:
            after.append(f"set({value}, {register});")
    statements = (_SCOPES.sub("", each) for each in re.sub(r"//.*", "", text).split(";"))
    body = [_statement(each.strip(), names) for each in statements if each]
    return f"({{ using namespace goldtest::ptx; {' '.join([*before, *body, *after])} }})"


def _statement(text: str, names: set[str]) -> str:
    """C++ for a declaration, whose variables are added to `names`, or for an instruction."""
    if declaration := _DECLARATION.fullmatch(text):
        declared = [instructions.variable(name.strip()) for name in declaration[1].split(",")]
        if names.intersection(declared) or not all(map(str.isidentifier, declared)):
            raise instructions.Lacking("this declaration of registers")
        names.update(declared)
        return " ".join(f"Bits {name} = kUndefined;" for name in declared)
    found = _INSTRUCTION.fullmatch(text)
    if found is None:
        raise instructions.Lacking("this form of statement")
    negation, predicate, opcode, arguments = found.groups()
    if opcode.endswith(":"):
        # A label stands before the instruction that a loop repeats.
        raise instructions.Lacking(f"a loop around {arguments.partition(' ')[0]}")
    instruction = instructions.Instruction(opcode, _ARGUMENT.findall(arguments), frozenset(names))
    condition = f"if ({negation}{instruction.value(predicate)}) " if predicate else ""
    return f"{condition}{{ {instructions.as_cpp(instruction)} }}"
