"""Writes goldens in the dialect that TileLang prints."""

from __future__ import annotations

import re

from goldtest.tvmapi.host import tirx
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.printing.constants import ConstantWriter
from goldtest.tvmapi.printing.spellers import Speller, without_comments
from goldtest.tvmapi.types import Expr, Module

_MARK = "goldtest.mark."
_EXPLICIT_CALLS = "each call with its type"
# These are printed in full.
_PLAIN = ("tl.tileop.", "tl.region", "tl.launch_thread_idx", "tirx.if_then_else", "tirx.call_")


class TileSpeller(Speller):
    """The printer leaves out the type of most calls, so the second style writes it."""

    styles = (None, _EXPLICIT_CALLS)

    def spell(self, name: str, style: object, writer: ConstantWriter) -> str:
        kinds = ["tirx.Ramp", "tirx.Call"] if style == _EXPLICIT_CALLS else ["tirx.Ramp"]
        source = without_comments(modules.print_module(_with_marks(self.mod, kinds), name=name))
        source = re.sub(rf'T\.call_extern\("\w*", "{re.escape(_MARK)}Ramp", ', "T.Ramp(", source)
        source = re.sub(rf'T\.call_extern\(("\w*"), "{re.escape(_MARK)}', r'T.call(\1, "', source)
        return under_printed(source)


def under_printed(source: str) -> str:
    """The source with the decorators of the printed dialect."""
    return re.sub(r"^( *)@[IT]\.", r"\1@printed.", source, flags=re.M)


def _with_marks(mod: Module, kinds: list[str]) -> Module:
    """Swaps the nodes that need another spelling for external calls."""
    marked = mod.clone()
    for variable, function in mod.functions_items():
        if modules.is_prim_func(function):
            body = tirx.stmt_functor.ir_transform(function.body, None, _marked, kinds)
            marked[variable] = function.with_body(body)
    return marked


def _marked(node: Expr) -> Expr | None:
    if isinstance(node, tirx.Ramp):  # It would be printed as a slice, which the parser refuses.
        return tirx.call_extern(node.dtype, f"{_MARK}Ramp", node.base, node.stride, node.lanes)
    operator = getattr(node.op, "name", None)
    if operator is None or operator.startswith(_PLAIN) or node.annotations:
        return None
    return tirx.call_extern(node.dtype, _MARK + operator, *node.args)
