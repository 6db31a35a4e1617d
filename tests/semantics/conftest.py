import itertools
import textwrap

import ml_dtypes
import numpy as np
import pytest
import tvm

from goldtest.numeric import dtypes
from goldtest.tvmapi.ir.modules import as_module
from goldtest.tvmapi.parsing.parse import python_module

_files = itertools.count()


def parse_kernel(signature, body=None):
    """A module: of a PrimFunc with this signature and body, or of what a text calls `main`.

    Both may use `n` as a symbolic size.
    """
    text = textwrap.dedent(signature)
    if body is not None:
        lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        text = f"@T.prim_func(s_tir=True)\ndef main({signature}):\n{lines}\n"
    file = f"generated_{next(_files)}.py"
    with python_module(file, text) as names:
        names["n"] = tvm.tirx.Var("n", "int32")
        exec(compile(text, file, "exec"), names)
        return as_module(names["main"])


@pytest.fixture(scope="session")
def kernel():
    return parse_kernel


def lower_for(mod, kind):
    settings = {"kind": "cuda", "arch": "sm_80"} if kind == "cuda" else kind
    target = tvm.target.Target(settings, host="llvm")
    with target:
        return tvm.tirx.get_tir_pipeline("default")[0](tvm.tirx.transform.BindTarget(target)(mod))


@pytest.fixture(scope="session")
def lower():
    """Runs TVM's default pipeline, down to packed host code and split kernels."""
    return lower_for


class Expressions:
    """Writes random expressions in TVMScript, with nodes that the parser does not fold."""

    INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
    FLOATS = ("float16", "float32", "float64")

    def __init__(self, random, leaves):
        """`leaves` has the texts of the variables or loads of each type."""
        self.random, self.leaves = random, leaves

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def constant(self, kind):
        if kind == "bool":
            return f"T.bool({self.pick([True, False])})"
        if kind in self.FLOATS:
            return f"T.{kind}({self.pick([-2.5, -1, 0.5, 2, 3])})"
        low = [] if kind.startswith("u") else [-1, -3, -100]
        return f"T.{kind}({self.pick([1, 2, 3, 7, 16, 100, *low])})"

    def of(self, kind, depth):
        if not depth:
            return self.pick(self.leaves[kind])
        other = self.pick(list(self.leaves))
        form = self.pick(["binary"] * 4 + ["cast"] * 2 + ["select", "unary"])
        if form == "cast" and kind != "bool":
            return f'T.Cast("{kind}", {self.of(other, depth - 1)})'
        if kind == "bool" and depth == 1:
            return self.comparison(depth)
        a, b = self.of(kind, depth - 1), self.of(kind, self.pick([kind == "bool", depth - 1]))
        if self.random.random() < 0.25:
            b = self.constant(kind)
        if form == "select":
            name = self.pick(["Select", "if_then_else"])
            return f"T.{name}({self.of('bool', max(depth - 1, 1))}, {a}, {b})"
        if kind == "bool":
            if form == "unary":
                return f"T.{self.pick(['And', 'Or'])}({a}, T.Not({b}))"
            return self.comparison(depth)
        if kind in self.FLOATS:
            if form == "unary":
                return f"T.{self.pick(['floor', 'ceil', 'trunc', 'abs', 'nearbyint'])}({a})"
            return f"T.{self.pick(['Add', 'Sub', 'Mul', 'Min', 'Max'])}({a}, {b})"
        if form == "unary":
            amount = f"T.{kind}({self.random.integers(1, 8)})"
            shifts = [f"T.shift_{side}({a}, {amount})" for side in ("left", "right")]
            return self.pick([f"T.bitwise_not({a})", *shifts])
        names = ["Add", "Sub", "Mul", "Min", "Max", "Div", "Mod", "FloorDiv", "FloorMod"]
        name = self.pick([*names, "bitwise_and", "bitwise_or", "bitwise_xor"])
        if "Floor" in name and "Floor" in a:
            name = name.removeprefix("Floor")  # TVM fails to build some that are nested.
        if "Div" in name or "Mod" in name:
            b = self.pick([self.constant(kind), f"T.bitwise_or({self.of(kind, 0)}, T.{kind}(1))"])
        return f"T.{name}({a}, {b})"

    def comparison(self, depth):
        other = self.pick([name for name in self.leaves if name != "bool"])
        name = self.pick(["EQ", "NE", "LT", "LE", "GT", "GE"])
        b = self.pick([self.of(other, 0), self.constant(other)])
        return f"T.{name}({self.of(other, depth - 1)}, {b})"

    def values(self, kind, shape):
        """Floats whose sums and products are nearly always exact, and integers of all widths."""
        if kind in self.FLOATS:
            return (self.random.integers(-40, 40, shape) / 4).astype(kind)
        if kind == "bool":
            return self.random.random(shape) < 0.5
        limits = np.iinfo(kind)
        # Larger values of int32 and int64 would leave most expressions undefined.
        low, high = (-999, 999) if kind in ("int32", "int64") else (limits.min, limits.max)
        return self.random.integers(low, high, shape, dtypes.named(kind), endpoint=True)


@pytest.fixture(scope="session")
def expressions():
    return Expressions


def extreme_pairs(kind, seed):
    """Two rows that pair each special or drawn value of a type with each, and one of divisors."""
    random, dtype = np.random.default_rng(seed), dtypes.named(kind)
    if kind == "bool":
        values = [False, True]
    elif dtypes.is_float(dtype):
        limits = ml_dtypes.finfo(dtype)
        sizes = [0, limits.smallest_normal, 0.5, 1, 2.5, 100, limits.max, np.inf]
        values = [np.nan, *sizes, *(-float(size) for size in sizes), *random.normal(0, 3, 3)]
    else:
        limits = np.iinfo(dtype)
        usual = [limits.min, limits.min + 1, -3, -1, 0, 1, 2, 7, limits.max - 1, limits.max]
        values = [value for value in usual if value >= limits.min]
        values += random.integers(limits.min, limits.max, 3, dtype).tolist()
    a, b = np.array(list(itertools.product(values, repeat=2)), dtype).T.copy()
    traps = ((b == 0) | ((b == -1) & (a == a.min()))) & (not dtypes.is_float(dtype))
    return a, b, np.where(traps, dtype.type(1), b)


def first_disagreement(ours, poison, theirs):
    """The index of a defined element that differs by more than rounding. None if there is none."""
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert poison is None or not poison.all() or ours.size < 3
    wrong = ours != theirs
    if dtypes.is_float(ours.dtype):
        error = 16 * float(ml_dtypes.finfo(ours.dtype).eps)
        wrong = ~np.isclose(ours.astype(float), theirs.astype(float), error, error, equal_nan=True)
    found = np.argwhere(np.atleast_1d(wrong if poison is None else wrong & (poison == 0)))
    return tuple(found[0][: ours.ndim].tolist()) if len(found) else None


@pytest.fixture(scope="session")
def extremes():
    return extreme_pairs


@pytest.fixture(scope="session")
def disagreement():
    return first_disagreement
