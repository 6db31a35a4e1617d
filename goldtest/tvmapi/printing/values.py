"""Writes a value as one line of Python that gives it again."""

from __future__ import annotations

import contextlib
import enum
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.tvmapi.arithmetic import ARITHMETIC_NAME
from goldtest.tvmapi.compare.values import is_sequence, plain, same
from goldtest.tvmapi.host import host
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.printing import constants

_NAME_OR_STRING = re.compile(r'"[^"]*"|(?<![\w.])[^\W\d]\w*(?![\w.(]|=[^=])')


def shown(value: Any) -> str:
    """A value as a message shows it."""
    try:
        value = plain(value)
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{shown(k)}: {shown(v)}" for k, v in value.items()) + "}"
        if is_sequence(value):
            return _bracketed(value, [shown(item) for item in value])
        if (tensor := constants.tensor_of(value)) is not None:
            return f'R.const({shown(tensor)}, "{tensor.dtype}")'
        return str(value) if isinstance(value, np.generic) else repr(value)
    except Exception as error:  # TVM's printer throws on some IR
        return f"a {type(value).__name__} that cannot be printed ({type(error).__name__})"


class ValueWriter:
    """Writes values in terms of the names in a namespace."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._objects = {n: v for n, v in namespace.items() if isinstance(v, tvm_ffi.Object)}
        variables = {n: v for n, v in self._objects.items() if isinstance(v, host.classes["Var"])}
        self._renamed = {nodes.name(v): n for n, v in variables.items()}
        self._renamed |= {n: n for n, v in variables.items() if nodes.name(v) == n}

    def source(self, value: Any) -> str:
        """The first spelling that reads back as the value. Raises ValueError if none does."""
        value = plain(value)
        with contextlib.suppress(ValueError):
            for text in self._spellings(value):
                if text.isprintable() and self._reads_back(text, value):
                    return text
        raise ValueError(f"no line of Python gives this {type(value).__name__}")

    def _reads_back(self, text: str, value: Any) -> bool:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return same(eval(text, dict(self._namespace)), value)
        except Exception:
            return False

    def _spellings(self, value: Any) -> Iterator[str]:
        if isinstance(value, enum.Enum):
            yield from (f"{name}.{value.name}" for name in self._class_names(value))
            yield self.source(value.value)
        elif isinstance(value, Mapping):
            items = (f"{self.source(key)}: {self.source(item)}" for key, item in value.items())
            yield "{" + ", ".join(sorted(items)) + "}"
        elif isinstance(value, Set):
            yield "{" + ", ".join(sorted(map(self.source, value))) + "}" if value else "set()"
        elif is_sequence(value):
            yield _bracketed(value, [self.source(item) for item in value])
        elif isinstance(value, str):
            text = repr(str(value))
            yield text if '"' in value else f'"{text[1:-1]}"'
        elif isinstance(value, float | np.floating) and not math.isfinite(value):
            yield f'float("{value}")'
        elif isinstance(value, tvm_ffi.Object):
            yield from self._spellings_of_object(value)
        else:
            yield shown(value)
            if isinstance(value, np.generic):
                yield repr(value.item())

    def _spellings_of_object(self, value: Any) -> Iterator[str]:
        kind, printed = nodes.kind(value), shown(value)
        if kind == "TupleType":
            yield f"R.Tuple({', '.join(map(self.source, value.fields))})"
        yield _NAME_OR_STRING.sub(lambda name: self._renamed.get(name[0], name[0]), printed)
        # The name of a compound value would follow TVM's changes, and so check nothing.
        if isinstance(value, host.classes["Var"]):
            yield from (name for name, other in self._objects.items() if other.same_as(value))
            yield f"tvm.{ARITHMETIC_NAME}.int_set.{printed}()"
            return
        fields = [field.name for field in type(value).__tvm_ffi_type_info__.fields]
        parts = [self.source(getattr(value, name)) for name in fields if name != "span"]
        if kind == "Cast":
            parts.insert(0, self.source(str(value.ty.dtype)))
        names = self._class_names(value)
        if kind == "Range":
            names = [f"{name}.from_min_extent" for name in names]
        yield from (f"{name}({', '.join(parts)})" for name in names)

    def _class_names(self, value: Any) -> list[str]:
        """The names that a value's class may have."""
        prefixes = ("", "tirx.", "relax.", "tvm.ir.", f"tvm.{ARITHMETIC_NAME}.")
        return [prefix + type(value).__name__ for prefix in prefixes]


def _bracketed(sequence: Any, items: list[str]) -> str:
    if not isinstance(sequence, tuple):
        return f"[{', '.join(items)}]"
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
