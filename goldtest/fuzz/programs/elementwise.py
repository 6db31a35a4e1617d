"""Writes functions that apply one operation to each element, for the code generators."""

from __future__ import annotations

from random import Random

from goldtest.fuzz.programs.scalars import indented, prim_func

_INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
_FLOATS = ("float16", "bfloat16", "float32", "float32", "float64")
_LENGTH = 8

# `a` and `b` are loads, `c` is a constant, `n` a small count, and `cast` another type.
_OF_ANY_TYPE = (
    *(f"({{a}} {operator} {{b}})" for operator in ("+", "-", "*", "<", "<=", "==", "!=")),
    *(f"T.{name}({{a}}, {{b}})" for name in ("min", "max")),
    *(f"T.{name}({{a}} < {{c}}, {{a}}, {{b}})" for name in ("Select", "if_then_else")),
    *["T.Cast({cast!r}, {a})"] * 6,
    *("{a}", "{c}", "({a} * {c})", "T.abs({a})"),
)
_OF_INTEGERS = (
    *(f"T.{name}({{a}}, {{c}})" for name in ("floordiv", "floormod", "truncdiv", "truncmod")),
    *(f"T.{name}({{a}}, {{n}})" for name in ("shift_left", "shift_right")),
    *(f"T.bitwise_{name}({{a}}, {{b}})" for name in ("and", "or", "xor")),
    *(f"T.{name}({{a}})" for name in ("bitwise_not", "popcount", "clz")),
)
_UNARY = (
    "exp exp2 exp10 log log2 log10 log1p sqrt rsqrt sigmoid erf sin cos tan asin acos atan sinh "
    "cosh tanh asinh acosh atanh floor ceil trunc round nearbyint isnan isinf isfinite"
)
_BINARY = "pow atan2 hypot copysign fmod nextafter floordiv floormod"
_OF_FLOATS = (
    "({a} / {b})",
    *(f"T.{name}({{a}})" for name in _UNARY.split()),
    *(f"T.{name}({{a}}, {{b}})" for name in _BINARY.split()),
)
_TESTS = (" < {b}", " <= ", " == ", " != ", "T.is")


def _constant(dtype: str, random: Random) -> str:
    """A constant that is not zero, and may be the largest or the least of its type."""
    is_signed = not dtype.startswith("u")
    if random.random() < 0.25:
        return f'T.{random.choice(("max", "min")) if is_signed else "max"}_value("{dtype}")'
    number: float = random.choice((2, 3, 4, 7, 100))
    if dtype in _FLOATS:
        number *= random.choice((1, 0.1, 1e-3))
    return f"T.{dtype}({-number if is_signed and random.random() < 0.3 else number})"


def random_elementwise(random: Random, has_threads: bool) -> str:
    """The TVMScript of a function with one store, of scalars or of vectors."""
    dtype = random.choice(random.choice((_INTEGERS, _FLOATS)))
    own = _OF_FLOATS if dtype in _FLOATS else _OF_INTEGERS
    form = random.choice(random.choice((_OF_ANY_TYPE, own)))
    cast = random.choice((*_INTEGERS, *_FLOATS, "bool"))
    lanes = random.choice((1, 1, 1, 2, 4, 4, 8))
    index = f"i * {lanes} + j" if lanes > 1 else "i"
    read = index if random.random() < 0.8 else f"{_LENGTH - 1} - ({index})"
    count = f"T.{dtype}({random.randrange(1, 7)})"
    value = form.format(
        a=f"A[{read}]", b=f"B[{index}]", c=_constant(dtype, random), n=count, cast=cast
    )
    result = cast if "{cast" in form else dtype
    if any(test in form for test in _TESTS):
        result = "bool"
    elif "clz" in form:
        result = "int32"
    body = [f"Out[{index}] = {value}"]
    if lanes > 1:
        body = [f"for j in T.vectorized({lanes}):", *indented(body)]
    extent = _LENGTH // lanes
    loop = f'T.thread_binding({extent}, "threadIdx.x")' if has_threads else f"range({extent})"
    types = {"A": dtype, "B": dtype, "Out": result}
    parameters = [f'{name}: T.Buffer(({_LENGTH},), "{each}")' for name, each in types.items()]
    return prim_func(parameters, [f"for i in {loop}:", *indented(body)])
