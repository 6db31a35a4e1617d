"""The dialect that TileLang prints, which its language does not read.

A definition under `@printed.prim_func` or `@printed.ir_module` goes to TVM's own parser. In it, `T`
is TVM's, with TileLang's operators added.
"""

from __future__ import annotations

import functools
import re
from types import SimpleNamespace
from typing import Any

from tilelang import tvm
from tvm.script import ir as I
from tvm.script import tirx as T

from goldtest.tvmapi.types import Expr

_RESULT_TYPES = {"tl.launch_thread_idx": "int32"}


def _call(operator: str, *arguments: Any, **annotations: Any) -> Expr:
    return _typed_call(_RESULT_TYPES.get(operator, "handle"), operator, *arguments, **annotations)


def _typed_call(dtype: str, operator: str, *arguments: Any, **annotations: Any) -> Expr:
    callee = tvm.ir.Op.get(operator)
    return tvm.tirx.call_intrin(dtype, callee, *arguments, annotations=annotations)


def _block_annotations(annotations: dict[str, Any]) -> None:
    """The printer leaves the type of a kernel's thread counts out."""
    if counts := annotations.get("tl.launch_threads"):
        typed = [T.int32(count) if type(count) is int else count for count in counts]
        annotations = {**annotations, "tl.launch_threads": typed}
    T.sblock_attr(annotations)


def _dialect() -> SimpleNamespace:
    names = {name: getattr(T, name) for name in dir(T) if not name.startswith("_")}
    for operator in map(str, tvm.ir.Op.list_op_names()):
        found = re.fullmatch(r"tl\.(tileop\.)?(\w+)", operator)
        if found and (found[1] or found[2] not in names):
            names[found[2]] = functools.partial(_call, operator)
    names.update(call=_typed_call, sblock_attr=_block_annotations, ir_module=I.ir_module)
    return SimpleNamespace(**names)


DIALECT = _dialect()
