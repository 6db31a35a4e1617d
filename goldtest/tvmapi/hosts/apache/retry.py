"""Works out, from how a golden failed to parse back, what the next attempt must spell out."""

from __future__ import annotations

import re
from typing import Any

import tvm
import tvm_ffi

from goldtest.tvmapi.compare import describe
from goldtest.tvmapi.compare.equality import Mismatch
from goldtest.tvmapi.hosts.apache.respell import Workarounds, call_key
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.errors import ScriptError
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.types import Module


def from_error(workarounds: Workarounds, mod: Module, source: str, error: ScriptError) -> bool:
    """Adds a workaround for the call that did not parse. Returns False if none is new."""
    lines = source.split("\n")
    faulty = lines[error.line - 1][error.column - 1 :] if error.line <= len(lines) else ""
    called = re.match(r"[\w.]*?(\w+)\(", faulty)
    if called is None:
        return False
    calls = nodes.find(list(mod.functions.values()), tvm.ir.Call)
    keys = {key: call for call in calls if (key := call_key(call)) and key not in workarounds.calls}
    suspects = {key for key in keys if key[0].endswith(called[1])}
    # The wrappers are written for numbers, so a call on pointers is the likelier culprit.
    likeliest = {key for key in suspects if nodes.kind(keys[key].ty) != "PrimType"}
    workarounds.calls |= likeliest or suspects
    return bool(suspects)


def from_mismatch(
    workarounds: Workarounds, found: Mismatch, writer: constants.ConstantWriter
) -> bool:
    """Adds a workaround for the innermost node at fault. Returns False if none is new."""
    trail = describe.follow(found.roots[1], found.paths[1])
    for index in range(len(trail) - 1, 0, -1):
        key, node = trail[index]
        kind = nodes.kind(node)
        if kind == "IndexMap" and not workarounds.index_maps:
            workarounds.index_maps = True
            return True
        if kind == "DeclBuffer" and not workarounds.declarations:
            workarounds.declarations = True
            return True
        if kind == "Call" and (call := call_key(node)) and call not in workarounds.calls:
            workarounds.calls.add(call)
            return True
        if isinstance(key, str) and isinstance(trail[index - 1][1], tvm_ffi.Map):
            in_allocation = nodes.kind(trail[max(index - 2, 0)][1]) == "AllocBuffer"
            if in_allocation and isinstance(node, bool) and not workarounds.allocations:
                workarounds.allocations = True
                return True
            entry = (constants.quoted(key), _as_printed(node))
            if entry[1] and entry not in workarounds.entries:
                workarounds.entries[entry] = writer.value(node)
                return True
    return False


def _as_printed(value: Any) -> str:
    """How TVM prints a value whose type it leaves out; empty for other values."""
    if isinstance(value, tvm_ffi.Array):
        items = [_as_printed(item) for item in value]
        return f"[{', '.join(items)}]" if all(items) else ""
    if nodes.kind(value) in ("IntImm", "StringImm"):
        return constants.quoted(value.value) if isinstance(value.value, str) else str(value)
    if isinstance(value, str | tvm_ffi.dtype):
        return constants.quoted(str(value))
    return str(value) if isinstance(value, int | float) else ""
