"""The few edits that make a kernel's source C++. Each keeps every line where it is."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from goldtest.executors.gpu.on_cpu.toolchain import SOURCE_NAME

# The end of a declaration, after its address space: `float name[4];`
DECLARATION = r"(?P<type>\w[\w ]*?) +(?P<name>\w+)(?P<extents>(?:\[\d+\])*);"

# A parameter or a variable where it is declared, behind the last word of its type.
_VARIABLE = re.compile(r"\b(?!return\b|else\b)\w+>?[*&]? +([A-Za-z]\w*)(?=[,;)\[]| = | \[\[)")
_VOLATILE_CAST = re.compile(r"\(volatile ([\w ]+\*)\)")
_LOOP = re.compile(r"^( *)(?:for|while) \(.*\{$")
# What depends on which lanes are in step.
_IN_STEP = re.compile(
    r"InStep|goldtest::update|__activemask|\bsimd(?:group)?_\w+ ?\(|wmma::\w+_sync"
)
# `a[i] = v;`, `((float*)a)[i] = v;` or `*(float4*)(a + i) = v;`
_STORE = re.compile(
    r" *(?P<element>(?:\(\((?!volatile)[\w ]+\*\)|\*\((?!volatile)[\w ]+\*\)\()?"
    r"(?P<array>\w+)(?:\)?\[| \+ ).*?) = (?P<value>.*);"
)
_ARRAY_IN_USE = re.compile(r"(\w+)(?:\)?\[| \+ )")
_LOCAL_ARRAY = re.compile(r"goldtest::Local<.*> goldtest_(\w+)\(")
_KERNEL_START = re.compile(r"__global__ |^kernel void ")
_BARRIER = re.compile(r"__syncthreads|threadgroup_barrier")
_SCALAR_BYTES = {
    **dict.fromkeys(["short", "ushort", "half", "bfloat", "nv_bfloat16"], 2),
    **dict.fromkeys(["int", "uint", "float"], 4),
    **dict.fromkeys(["long", "ulong", "longlong", "ulonglong", "double"], 8),
}


def numbered(source: str) -> str:
    """Has the compiler count lines from the start of `source`, and leaves it its own names.

    The headers define macros that a GPU's compiler does not, such as EOF.
    """
    own = set(_VARIABLE.findall(source)) - set(re.findall(r"(\w+)\(", source))
    undefined = "".join(f"#undef {name}\n" for name in sorted(own))
    return f'{undefined}#line 1 "{SOURCE_NAME}"\n{source}\n#line 1 "entries"\n'


def shared_declaration(declaration: re.Match[str]) -> str:
    """Replaces a match of DECLARATION by a reference to guarded memory of the block."""
    name, whole_type = declaration["name"], declaration["type"] + declaration["extents"]
    return f'auto& {name} = goldtest::shared<{whole_type}>("{name}");'


def local_declaration(declaration: re.Match[str]) -> str:
    """Replaces a match of DECLARATION by a reference to guarded memory of the thread."""
    name, whole_type = declaration["name"], declaration["type"] + declaration["extents"]
    holder = f"goldtest_{name}"
    return f'goldtest::Local<{whole_type}> {holder}("{name}"); auto& {name} = {holder}.data();'


def mark_updates(source: str) -> str:
    """Sends through `goldtest::update` each store to an array that has just been read.

    Threads that run one after the other would get `a[0] = a[0] + x` right, which a GPU does not,
    and `a[i] = a[i] + a[i - 1]` wrong, which a warp gets right and TVM's cumsum relies on.
    """
    lines = source.split("\n")
    local_arrays: set[str] = set()
    read: set[str] = set()
    for number, line in enumerate(lines):
        store = _STORE.fullmatch(line)
        if _KERNEL_START.search(line):
            local_arrays.clear()
            read.clear()
        elif _BARRIER.search(line):
            read.clear()
        elif local := _LOCAL_ARRAY.search(line):
            local_arrays.add(local[1])
        elif store and store["array"] not in local_arrays:
            read.update(_ARRAY_IN_USE.findall(store["value"]))
            if store["array"] in read:
                lines[number] = f"goldtest::update({store['element']}, {store['value']});"
            read.clear()
        else:
            read.update(_ARRAY_IN_USE.findall(line))
    return "\n".join(lines)


def mark_returns(source: str) -> str:
    """Tells the launcher of each `return` from a kernel, after which no barrier waits for a thread.

    One that only goes around a barrier, and then ends, is at fault.
    """
    lines = source.split("\n")
    is_in_kernel = False
    for number, line in enumerate(lines):
        if _KERNEL_START.search(line):
            is_in_kernel = not line.endswith(";")
        elif line.startswith("}"):
            is_in_kernel = False
        elif is_in_kernel:
            lines[number] = re.sub(r"\breturn;", "return goldtest::leave_block();", line)
    return "\n".join(lines)


def array_bytes(declaration: re.Match[str]) -> int:
    """The size of a match of DECLARATION. A type that is not known counts as one byte."""
    name = declaration["type"].split()[-1].removeprefix("packed_")
    extents = math.prod(map(int, re.findall(r"\d+", declaration["extents"])))
    if sized := re.fullmatch(r"u?int(8|16|32|64)_t", name):
        return int(sized[1]) // 8 * extents
    # A vector's type ends in its number of lanes.
    scalar, lanes = (name[:-1], int(name[-1])) if name[-1] in "234" else (name, 1)
    return _SCALAR_BYTES.get(scalar, 1) * lanes * extents


def keep_lanes_in_step(source: str) -> str:
    """Makes the lanes of a warp wait for each other where a GPU would have them in lockstep.

    That is at each access to volatile memory, and at the end of each round of a loop in which it
    matters. Without the second, lanes that skip a branch would overtake those that take it.
    """
    lines = _VOLATILE_CAST.sub(r"(\1)(goldtest::InStep)", source).split("\n")
    for first, line in enumerate(lines):
        loop = _LOOP.match(line)
        closing = f"{loop[1]}}}" if loop else None
        if closing is None or closing not in lines[first:]:
            continue
        last = lines.index(closing, first)
        if any(map(_IN_STEP.search, lines[first:last])):
            lines[last] = "goldtest::meet_active_lanes(__LINE__); }"
    return "\n".join(lines)


def entry_name(kernel: str) -> str:
    return f"goldtest_entry_{kernel}"


def entry(kernel: str, function: str, addresses: Sequence[str]) -> str:
    """The function that the launcher calls. It takes each parameter from one of the addresses."""
    call = f"goldtest::call({', '.join([function, *addresses])})"
    return f'extern "C" void {entry_name(kernel)}(goldtest::Cell* cells) {{ {call}; }}\n'


def quote_line(source: str, line: int) -> str:
    """A line of the source with its number, for a message; empty if there is no such line."""
    lines = source.split("\n")
    if not 0 < line <= len(lines):
        return ""
    text = lines[line - 1].strip()
    if len(text) > 300:
        text = f"{text[:300]} ..."
    return f"line {line} of the generated source: {text}"
