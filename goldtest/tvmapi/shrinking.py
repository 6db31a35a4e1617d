"""Turns modules and schedules into the text that the reducer edits."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

import tvm_ffi

from goldtest import code_text
from goldtest.failure import Verdict
from goldtest.tvmapi.ir import facts, modules, nodes
from goldtest.tvmapi.parsing.parse import default_names
from goldtest.tvmapi.printing.render import render
from goldtest.tvmapi.types import Module, Schedule

_DEFAULT_ARGUMENT = re.compile(
    r', (func_name="main"|preserve_unit_iters=True|disable_predication=False)'
)
_MANY_LINES = 300
_MANY_ELEMENTS = 2**18


def script_of(
    module: Module, stem: str = "reduced", name: str = "before", bare: bool = True
) -> tuple[str, Mapping[str, bytes]] | None:
    """TVMScript that binds `name` to the module, capitalised for a class, and its constants.

    None if TVM cannot parse back what it prints.
    """
    try:
        rendered = render(module, bare=bare, stem=stem, namespace=default_names(), name=name)
    except Verdict:
        return None
    if rendered.text:
        return None
    source = rendered.source
    if re.search(f"^class {name}:", source, re.M):
        uses = rf"(?<=class ){name}\b|(?<=cls = ){name}\b|(?<![\w.]){name}(?=\.\w)"
        source = code_text.replaced(source, uses, name.capitalize())
    return source, rendered.files


def trace_lines(schedule: Schedule) -> list[str]:
    """Python statements that do to `sch` what has been done to this schedule."""
    return without_defaults([str(line) for line in schedule.trace.as_python()])


def without_defaults(lines: Sequence[str]) -> list[str]:
    """The lines of a trace, less the arguments that they need not have."""
    return [_DEFAULT_ARGUMENT.sub("", line) for line in lines]


def is_large(module: Module) -> bool:
    """Whether a module is so long, or holds so much data, that each trial on it would be slow."""
    tensors = nodes.find(list(module.functions.values()), tvm_ffi.Tensor)
    if sum(math.prod(tensor.shape) for tensor in tensors) > _MANY_ELEMENTS:
        return True
    return modules.print_module(module).count("\n") > _MANY_LINES


def changed_functions(before: Module, after: Module) -> list[str]:
    """The functions of both modules that differ, or that call one that does."""
    shared = sorted({*modules.function_names(before)} & {*modules.function_names(after)})
    return [name for name in shared if not facts.is_unchanged(before, after, name)]
