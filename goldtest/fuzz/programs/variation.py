"""Varies a printed module: its shapes, dtypes, operators and kinds of loop.

The result need not parse or be defined. The caller finds that out.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from random import Random

_SHAPE = re.compile(r"(?:Buffer|Tensor)\(\(((?:T\.int64\(\d+\)|[^()])*)\)")
_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_REGIONS = re.compile(r"^ *T\.(?:reads|writes)\(.*\n", re.M)
# An axis that is bound to more than a loop variable may not fit its domain at another size.
_COMPUTED_AXIS = re.compile(r"T\.axis\.(?!remap)\w+\((?!(?:T\.int64\()?\w+\)?, \w+\)$)", re.M)
_INFERRED_TYPE = re.compile(r"^( +\w+): R\.(?:Tensor|Tuple)\(.*?\) = ", re.M)
_RETURN_TYPE = re.compile(r" -> R\.(?:Tensor|Tuple)\(.*\):$", re.M)
_STORE = re.compile(r"^ *\w+\[.*\] = (.*)$", re.M)
_LOOP = re.compile(r"(?<= in )(?:range|T\.serial|T\.unroll|T\.vectorized|T\.parallel)(?=\()")
_DTYPES = {
    "float32": ("float16", "float64", "int32"),
    "float16": ("float32",),
    "int32": ("int64", "int8", "uint8", "int16"),
    "int8": ("uint8", "int32"),
}
_RELAX_OPERATORS = (
    ("add", "subtract", "multiply", "maximum", "minimum"),
    ("nn.relu", "abs", "negative", "square", "sigmoid", "tanh", "nn.silu"),
    ("sum", "max", "min", "mean"),
    ("nn.softmax", "nn.log_softmax"),
    ("nn.max_pool2d", "nn.avg_pool2d"),
)
_TIR_OPERATORS: Mapping[str, Sequence[str]] = {
    " + ": (" - ", " * "),
    " - ": (" + ",),
    " * ": (" + ", " - "),
    " // ": (" % ",),
    " % ": (" // ",),
    " < ": (" <= ", " > ", " != "),
    " == ": (" != ", " < "),
    "T.max(": ("T.min(",),
    "T.min(": ("T.max(",),
}


def varied(source: str, random: Random) -> str:
    """The module with up to three changes."""
    for _ in range(random.choice((0, 1, 1, 2, 3))):
        source = random.choice(VARIATIONS)(source, random)
    return source


def other_shape(source: str, random: Random) -> str:
    """Replaces one extent wherever its number stands."""
    extents = {number for shape in _SHAPE.findall(source) for number in _NUMBER.findall(shape)}
    extents -= {"0", "1"}
    if not extents or _COMPUTED_AXIS.search(source):
        return source
    old = random.choice(sorted(extents))
    new = str(random.choice((1, 2, 3, 4, 5, 7, 8, 12, 33, int(old) + 1)))
    source = _NUMBER.sub(lambda found: new if found[0] == old else found[0], source)
    return _without_derived(source)


def other_dtype(source: str, random: Random) -> str:
    """Replaces one dtype of data."""
    present = [dtype for dtype in _DTYPES if f'"{dtype}"' in source]
    if not present:
        return source
    old = random.choice(present)
    new = random.choice(_DTYPES[old])
    source = source.replace(f'"{old}"', f'"{new}"')
    if "float" in old and "int" in new:
        return re.sub(rf"T\.{old}\((-?\d+)[\d.e+-]*\)", rf"T.{new}(\1)", source)
    return source.replace(f"T.{old}(", f"T.{new}(") if "float" in old else source


def other_operator(source: str, random: Random) -> str:
    """Replaces one Relax operator, or one operator in a value that is stored."""
    places: list[tuple[int, str, Sequence[str]]] = []
    for family in _RELAX_OPERATORS:
        calls = [f"R.{name}(" for name in family]
        for call in calls:
            places += [(m.start(), call, calls) for m in re.finditer(re.escape(call), source)]
    # Another operator in a reduction would make it depend on the order of its iterations.
    stores = [] if "T.init()" in source or "T.axis.reduce" in source else _STORE.finditer(source)
    for store in stores:
        for old, others in _TIR_OPERATORS.items():
            for found in re.finditer(re.escape(old), store[1]):
                is_in_index = store[1].count("[", 0, found.end()) > store[1].count(
                    "]", 0, found.end()
                )
                if not is_in_index:
                    places.append((store.start(1) + found.start(), old, others))
    if not places:
        return source
    start, old, others = random.choice(places)
    return source[:start] + random.choice(others) + source[start + len(old) :]


def other_loop_kind(source: str, random: Random) -> str:
    """Makes one loop serial, unrolled or parallel. The interpreter refuses a race."""
    loops = list(_LOOP.finditer(source))
    if not loops:
        return source
    loop = random.choice(loops)
    kinds = ["T.serial", "T.unroll"]
    if "T.axis." not in source and "Idx." not in source:
        kinds += ["T.parallel", "T.vectorized"]
    return source[: loop.start()] + random.choice(kinds) + source[loop.end() :]


def _without_derived(source: str) -> str:
    """Drops the regions and types that the parser works out again."""
    source = _REGIONS.sub("", source)
    return _RETURN_TYPE.sub(":", _INFERRED_TYPE.sub(r"\1 = ", source))


VARIATIONS: tuple[Callable[[str, Random], str], ...] = (
    other_shape,
    other_shape,
    other_dtype,
    other_operator,
    other_loop_kind,
)
