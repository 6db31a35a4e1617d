"""A signature means what it means when Python imports the file."""

import importlib.util
import sys
import textwrap

import pytest
import tvm_ffi

from goldtest.tvmapi.parsing import parse

PRELUDE = """
import enum, types
import numpy as np
from tvm.script import ir as I, relax as R, tirx as T
cfg = {"n": 8, "two words": 3, "shape": (2, 3), "dtype": "int8", "a": {"b": 5}}
dtype, n, shape, name = "float16", 4, (2, 3), "abc"
options = types.SimpleNamespace(n=6)
Kind = enum.Enum("Kind", "small large")
def size(key, scale=1):
    return cfg[key] * scale
def buffer(key):
    return T.Buffer((cfg[key],), dtype)
Alias = T.Buffer((7,), "int32")
"""
SHAPES = [
    '(cfg["n"],)',
    '(cfg["two words"], 2)',
    'cfg["shape"]',
    '(cfg["a"]["b"],)',
    '(cfg.get("absent", 2),)',
    '(*cfg["shape"], 2)',
    '(8 if dtype == "float16" else 4,)',
    '(8 if dtype != "float16" else 4,)',
    '(8 if dtype in ("float16", "int8") else 4,)',
    '(8 if "16" in dtype else 4,)',
    '(8 if dtype.startswith("float") else 4,)',
    '({"float16": 8, "float32": 4}[dtype],)',
    '(size("n", scale=2),)',
    '(getattr(options, "n"),)',
    '(Kind["large"].value,)',
    '(16 // np.dtype("float32").itemsize,)',
    '(int("12"),)',
    '(len("abc"),)',
    '(len(f"{name}x"),)',
    '(T.int64(cfg["n"]),)',
    '(T.IntImm("int64", 4),)',
    '[cfg[key] for key in ("n", "two words")]',
    "tuple(2 * s for s in shape)",
    "[n * s for s in shape]",
    "shape + (n,)",
    "shape[::-1]",
    "(options.n, n**2)",
    "((lambda: n)(),)",
    "(4 if 1 < n < 8 else 2,)",
    "(4 if n is not None else 2,)",
    "(n or 2,)",
    '("m",)',
    '("m * 2", "m")',
]
KERNEL = "@T.prim_func(s_tir=True)\ndef f(A: {}):\n    T.evaluate(0)\n"
MODEL = "@R.function\ndef f(x: {}):\n    return x\n"
OTHERS = [
    'T.Buffer(shape=(cfg["n"],), dtype=cfg["dtype"])',
    'T.Buffer((4,), "int8" if dtype == "float16" else dtype)',
    "T.Buffer((4,), f\"int{cfg['n']}\")",
    'T.Buffer((4, 4), "int8", strides=(cfg["n"], 1))',
    'T.Buffer(**{"shape": shape, "dtype": dtype})',
    'buffer("n")',
    "Alias",
    "getattr(T, dtype)",
]
FUNCTIONS = [KERNEL.format(f"T.Buffer({shape}, dtype)") for shape in SHAPES]
FUNCTIONS += [KERNEL.format(annotation) for annotation in OTHERS]
FUNCTIONS += [MODEL.format(f"R.Tensor({shape}, dtype)") for shape in SHAPES]


def outcome(make):
    try:
        return make()
    except Exception:
        return None


@pytest.mark.parametrize("in_module", [False, True], ids=["bare", "module"])
def test_signatures_parse_as_in_a_plain_import(tmp_path, in_module):
    differing, parsed = [], 0
    for number, source in enumerate(FUNCTIONS):
        if in_module:
            source = "@I.ir_module\nclass f:\n" + textwrap.indent(source, "    ")
        path = tmp_path / f"plain_{in_module}_{number}.py"
        path.write_text(PRELUDE + source)
        plain = outcome(lambda path=path: import_file(path).f)
        if plain is None:
            continue
        parsed += 1
        with parse.python_module(str(path), PRELUDE + source) as namespace:
            exec(PRELUDE, namespace)
            ours = outcome(lambda s=source: parse.parse_definition(s, namespace, "t.py", 1))
        if ours is None or not tvm_ffi.structural_equal(ours, plain):
            differing.append(source)
    assert not differing, "\n".join(differing)
    assert parsed > len(SHAPES)


def import_file(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[path.stem]
    return module
