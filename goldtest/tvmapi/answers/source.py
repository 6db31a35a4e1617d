"""Writes the Python that puts a recorded question to TVM again."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Mapping
from typing import Any

import tvm_ffi

from goldtest.tvmapi.answers.claims import is_infinite
from goldtest.tvmapi.answers.recorder import METHODS, RecordedAnswer
from goldtest.tvmapi.arithmetic import ARITHMETIC_NAME
from goldtest.tvmapi.compare.values import is_sequence
from goldtest.tvmapi.host import host, host_nodes
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.printing.values import ValueWriter


def statements(answer: RecordedAnswer, function: str) -> list[str]:
    """Declares the variables, and defines a `function` that asks. Raises ValueError."""
    namespace = {**parse.default_names(), "analyzer": None, function: None}
    facts = answer.facts or ()
    code = []
    for variable in _variables([answer.arguments, [(f.variable, f.value) for f in facts]]):
        if not any(variable.same_as(known) for known in namespace.values()):
            name = re.sub(r"\W|^(?=\d)|^$", "_", nodes.name(variable))
            while name in namespace or keyword.iskeyword(name):
                name += "_"
            namespace[name] = variable
            code.append(f'{name} = tirx.Var("{name}", "{host_nodes().declared_type(variable)}")')
    write = ValueWriter(namespace).source
    package, indent = f"tvm.{ARITHMETIC_NAME}", "    "
    lines = [f"def {function}():", f"{indent}analyzer = {package}.Analyzer()"]
    for fact in facts:
        if fact.variable is None:
            lines.append(f"{indent}with analyzer.constraint_scope({write(fact.value)}):")
            indent += "    "
        else:
            pair = f"{write(fact.variable)}, {write(fact.value)}"
            lines.append(f"{indent}analyzer.{fact.method}({pair})")
    arguments = [write(argument) for argument in answer.arguments]
    if answer.name in METHODS:
        lines.append(f"{indent}analyzer.{answer.name}({', '.join(arguments)})")
    else:
        if facts:
            arguments.append("analyzer")
        else:
            del lines[1]
        lines.append(f"{indent}{package}.{answer.name}({', '.join(arguments)})")
    return [*code, "\n".join(lines)]


def _variables(value: Any) -> Iterator[Any]:
    if isinstance(value, host.classes["Var"]):
        yield from () if is_infinite(value) else (value,)
    elif isinstance(value, Mapping):
        yield from _variables(list(value.items()))
    elif is_sequence(value):
        for item in value:
            yield from _variables(item)
    elif isinstance(value, tvm_ffi.Object):
        fields = type(value).__tvm_ffi_type_info__.fields
        yield from _variables([getattr(value, field.name) for field in fields])
