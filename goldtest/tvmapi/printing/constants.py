"""Exact Python source for constants, which TVM prints rounded, truncated or as `metadata[...]`."""

from __future__ import annotations

import ast
import json
import math
import re
from typing import Any

import numpy as np
import tvm_ffi

from goldtest import stored
from goldtest.numeric import digests
from goldtest.tvmapi.host import host_script, relax, tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.types import Module, Node, Tensor

MOST_INLINE = 64
#: The class of Relax's constants; no class at all on a TVM without Relax.
CONSTANT: Any = type(relax.const(0)) if relax else ()
METADATA = re.compile(r'metadata\["(?P<kind>[\w.]+)"\]\[(?P<index>\d+)\]')


class Inexpressible(Exception):
    """A value that has no spelling in TVMScript."""


def tensor_of(value: Any) -> Tensor:
    """The tensor that a value is or holds as a Relax constant; else None."""
    if isinstance(value, CONSTANT):
        value = getattr(value, "value", getattr(value, "data", None))
    return value if isinstance(value, tvm_ffi.Tensor) else None


def found_in(root: Node) -> list[Node]:
    """The Relax constants under a node, or under a list of them."""
    return nodes.find(root, CONSTANT) if relax else []


def metadata(mod: Module) -> dict[str, list[Node]]:
    """What `metadata[...]` stands for in a printed module."""
    text = host_script().printed(mod, show_meta=True)
    found = re.search(r'^metadata = tvm\.ir\.load_json\((""".*?""")\)$', text, re.M | re.S)
    if found is None:
        return {}
    # The printer escapes each byte of UTF-8.
    table = tvm.ir.load_json(ast.literal_eval(found[1]).encode("latin-1").decode())
    return {str(kind): list(values) for kind, values in table.items()}


class ConstantWriter:
    """Writes values as Python source, and collects the files that large tensors go to."""

    def __init__(self, stem: str) -> None:
        self._stem = stem
        self.files: dict[str, bytes] = {}

    def value(self, value: Any) -> str:
        """An expression that gives exactly this value. Raises Inexpressible."""
        if (tensor := tensor_of(value)) is not None:
            return self._tensor(tensor, constant=value is not tensor)
        if nodes.kind(value) in ("IntImm", "FloatImm"):
            number = bool(value.value) if str(value.ty.dtype) == "bool" else value.value
            return f"T.{value.ty.dtype}({_number(number)})"
        if nodes.kind(value) == "StringImm":
            home = "tvm.ir" if hasattr(tvm.ir, "StringImm") else type(value).__module__
            return f"{home}.StringImm({quoted(value.value)})"
        if isinstance(value, tvm_ffi.dtype):
            return f'tvm.DataType("{value}")'
        if isinstance(value, str):
            return quoted(value)
        if value is None or isinstance(value, int | float):
            return _number(value)
        if isinstance(value, tvm_ffi.Array):
            return f"[{', '.join(map(self.value, value))}]"
        if isinstance(value, tvm_ffi.Map):
            entries = (f"{self.value(key)}: {self.value(item)}" for key, item in value.items())
            return f"{{{', '.join(sorted(entries))}}}"
        raise Inexpressible(f"TVMScript has no spelling for a {nodes.kind(value)}")

    def _tensor(self, tensor: Tensor, constant: bool) -> str:
        array = tensor.numpy()
        dtype = quoted(str(tensor.dtype))
        if constant and (digest := digests.digest_in(array)):
            data = f"digest({quoted(digest)}, {array.shape}, {dtype})"
        elif array.size > MOST_INLINE:
            name, content = stored.encode(self._stem, array)
            self.files[name] = content
            data = f"stored({quoted(name)})"
        elif not array.size:
            data = f"np.zeros({array.shape}, {dtype})"
        elif (literal := _literal(array)) is None:
            bits = f"uint{8 * array.itemsize}"
            data = f'np.array({array.view(bits).tolist()}, "{bits}").view({dtype})'
        else:
            data = literal if constant else f"np.array({literal}, {dtype})"
        return f"R.const({data}, {dtype})" if constant else f"tvm.runtime.tensor({data})"


def quoted(text: str) -> str:
    """A string literal in ASCII, which is the same in any file's encoding."""
    return json.dumps(text, ensure_ascii=False).encode("ascii", "backslashreplace").decode()


def _literal(array: Any) -> str | None:
    """Nested lists of the shortest numbers that give these bits; None for an unusual NaN."""
    numbers = [_shortest(element) for element in array.flat]
    if np.array(numbers, array.dtype).tobytes() != array.tobytes():
        return None
    return _nested(np.array(numbers, object).reshape(array.shape).tolist())


def _shortest(element: Any) -> Any:
    """The number with the fewest digits that rounds to this element."""
    number = element.item()
    if not isinstance(number, float):
        return number
    if math.isnan(number):
        return math.nan
    with np.errstate(over="ignore"):
        shorter = (float(f"{number:.{digits}g}") for digits in range(1, 17))
        return next((x for x in shorter if np.array(x, element.dtype) == element), number)


def _nested(value: Any) -> str:
    return f"[{', '.join(map(_nested, value))}]" if isinstance(value, list) else _number(value)


def _number(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)
