"""Shortcuts through TVM's parser, which takes nearly all the time of a test.

They give the same IR, spans and diagnostics as the plain parser. They apply only within
`with SHORTCUTS`, and not at all with GOLDTEST_PLAIN_PARSER=1. Each is off if TVM has another
version of a definition that it replaces or imitates.
"""

from __future__ import annotations

import functools
import importlib
import os

from goldtest.tvmapi.parsing.fast.checked import CHECKED
from goldtest.tvmapi.parsing.fast.fingerprints import ABSENT, TABLE_USES, fingerprint
from goldtest.tvmapi.patches import Patches, Replacement

_DOC = "tvm.script.parser.core.doc"
_EVALUATOR = "tvm.script.parser.core.evaluator"
_PARSER = "tvm.script.parser.core.parser"
_BUILDER = "tvm.script.ir_builder.base:IRBuilder"

_NODES = "Attribute BinOp BoolOp Call Compare Constant Dict List Name Slice Subscript Tuple UnaryOp"
_TREES = (
    *(f"{_DOC}:{name}" for name in (*_NODES.split(), "keyword")),
    f"{_DOC}:to_doc",
    f"{_DOC}:from_doc",
    f"{_DOC}:_is_atomic_type",
    f"{_DOC}:_get_registry_entry",
    f"{_DOC}:_register_default",
)
_SPANS = (
    f"{_PARSER}:Parser.with_source_span",
    "tvm.script.parser.core.diagnostics:Source.to_span",
    f"{_BUILDER}.with_source_span",
    f"{_BUILDER}.current",
    f"{_BUILDER}.is_in_scope",
)
_STEPS = (*_TREES, f"{_EVALUATOR}:_eval_expr", f"{_PARSER}:ScriptMacro._find_parser_def")

# Each shortcut's module in this package, and the definitions in TVM that it relies on.
RELIES_ON: dict[str, tuple[str, ...]] = {
    "frames": (),
    "trees": (*_TREES, f"{_DOC}_core"),
    "names": (
        f"{_PARSER}:VarTable",
        f"{_PARSER}:VarTableFrame",
        f"{_PARSER}:_deferred",
        TABLE_USES,
    ),
    "spans": _SPANS,
    "assignments": (*_TREES, f"{_EVALUATOR}:_eval_assign"),
    "parameters": (*_TREES, "tvm.tirx.script.parser.parser:_eval_signature_annotation"),
    "type_variables": (f"{_PARSER}:collect_signature_type_vars",),
    "steps": _STEPS,
    "evaluator": (
        *_STEPS,
        *_SPANS,
        f"{_EVALUATOR}:ExprEvaluator",
        f"{_EVALUATOR}:eval_expr",
        f"{_EVALUATOR}:_get_builtin_or_none",
        f"{_PARSER}:Parser.eval_expr",
        f"{_PARSER}:Parser.annotate_current_source_span",
        f"{_PARSER}:VarTable.get",
        f"{_BUILDER}._set_current_source_span",
    ),
}


def notes() -> list[str]:
    """A line for each shortcut that is off, with the reason."""
    if _is_plain():
        return ["all parser shortcuts are off: GOLDTEST_PLAIN_PARSER is 1"]
    return [f"the parser shortcut `{name}` is off: {why}" for name, why in _chosen()[1].items()]


def unchecked() -> dict[str, str]:
    """The fingerprints of this TVM that CHECKED lacks."""
    names = dict.fromkeys(name for names in RELIES_ON.values() for name in names)
    return {name: fingerprint(name) for name in names if not _is_checked(name)}


def _is_plain() -> bool:
    return os.environ.get("GOLDTEST_PLAIN_PARSER") == "1"


def _is_checked(name: str) -> bool:
    return fingerprint(name) in CHECKED.get(name, ())


@functools.cache
def _chosen() -> tuple[list[Replacement], dict[str, str]]:
    """The replacements of the shortcuts that are on, and why each of the others is off."""
    replacements: list[Replacement] = []
    off: dict[str, str] = {}
    for shortcut, names in RELIES_ON.items():
        if changed := [name for name in names if not _is_checked(name)]:
            verb = "lacks" if fingerprint(changed[0]) == ABSENT else "has changed"
            off[shortcut] = f"this TVM {verb} {changed[0].replace(':', '.')}"
            continue
        try:
            # Imported only now: on an unknown TVM, what it imports may not exist.
            own = importlib.import_module(f"{__package__}.{shortcut}").replacements()
        except (ImportError, AttributeError) as error:
            off[shortcut] = str(error)
            continue
        if lacking := [(owner, name) for owner, name, _ in own if name not in vars(owner)]:
            owner, name = lacking[0]
            off[shortcut] = f"this TVM lacks {owner.__name__}.{name}"
        else:
            replacements += own
    return replacements, off


SHORTCUTS = Patches(lambda: [] if _is_plain() else _chosen()[0])
