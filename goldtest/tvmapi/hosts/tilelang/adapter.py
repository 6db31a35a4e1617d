"""Imports TileLang, which puts its TVM on the path as `tvm`."""

from __future__ import annotations

import importlib
import logging
from importlib.util import find_spec
from typing import Any

import tilelang
import tilelang.language as T
from tilelang import tvm
from tvm.script import ir as I

from goldtest.tvmapi.adapter import Absent, Adapter, short_name
from goldtest.tvmapi.hosts.tilelang.printed import DIALECT
from goldtest.tvmapi.types import Node

_NAME = "tilelang"
tirx = tvm.tirx
_OWN_PASSES = ("tilelang.transform", "tilelang.cuda.transform", "tilelang.cpu.transform")
_LOWERING = (
    'tirx.BindTarget(Target({"kind": "cuda", "arch": "sm_80"}, host="c"))',
    "tl.MaterializeKernelLaunch",
    "tl.Simplify",
    "tl.IfStmtBinding",
    "tl.LayoutInference",
    "tl.LowerTileOp",
    "tl.LegalizeVectorizedLoop",
    "tl.LegalizeSafeMemoryAccess",
    "tl.PlanAndUpdateBufferAllocationLocation",
    "tl.LowerOpaqueBlock",
    "tirx.NarrowDataType(32)",
    "tl.FlattenBuffer",
    "tl.ConfigIndexBitwidth",
    "tl.VectorizeLoop",
    "tl.StorageRewrite",
    "tl.LoopUnswitching",
    "tl.UnrollLoop",
    "s_tir.RenormalizeSplitPattern",
    "tirx.Simplify",
    "tirx.RemoveNoOp",
    "s_tir.HoistIfThenElse",
    "tl.MergeIfStmt",
)

# TileLang logs the source of each definition that raises, and goldtest reports that itself.
logging.getLogger("tilelang.language.eager.builder").disabled = True


def _find(root: Node, kind: Any) -> list[Node]:
    """This tvm-ffi has no walk of its own, and TIR's leaves out functions and callees."""
    found: list[Node] = []

    def visit(node: Node) -> None:
        found.extend([node.op, node] if isinstance(node, tirx.Call) else [node])

    for part in root if isinstance(root, list) else [root]:
        if isinstance(part, tirx.PrimFunc):
            found.extend(part.params)
            part = part.body
        if isinstance(part, tirx.Stmt | tirx.PrimExpr):
            tirx.stmt_functor.post_order_visit(part, visit)
    return [node for node in found if isinstance(node, kind)]


def _promised_as(name: str) -> str:
    """TileLang's own passes keep the meaning and the parameters, whatever their namesakes do."""
    is_own = name.startswith(("tl.", "tilelang."))
    short = short_name(name)
    return "" if is_own and short != "LegalizeNegativeIndex" else short


_RELAX = Absent("Relax", _NAME)

ADAPTER = Adapter(
    name=_NAME,
    package=tilelang,
    tvm=tvm,
    relax=_RELAX,
    s_tir=tvm.s_tir,
    te=tvm.te,
    llvm=Absent("LLVM", _NAME),
    file_names={
        "tilelang": tilelang,
        "tvm": tvm,
        "I": I,
        "T": T,
        "printed": DIALECT,
        "R": _RELAX,
        "relax": _RELAX,
        "tirx": tirx,
        "s_tir": tvm.s_tir,
        "dl": Absent("dlight", _NAME),
    },
    passes={
        "tl": {path: importlib.import_module(path) for path in _OWN_PASSES if find_spec(path)},
        "tirx": {"tirx.transform": tirx.transform},
        "s_tir": {"s_tir.transform": tvm.s_tir.transform},
    },
    thread_sync="tl.ThreadSync",
    guard_pass="tl.LegalizeSafeMemoryAccess",
    pass_instrument=tvm.ir.instrument.pass_instrument,
    classes={
        "PrimFunc": tirx.PrimFunc,
        "Var": tirx.Var,
        "Call": tirx.Call,
        "Expr": tvm.ir.BaseExpr,
        "Stmt": tirx.Stmt,
        "BufferStore": tirx.BufferStore,
        "Evaluate": tirx.Evaluate,
        "IntImm": tirx.IntImm,
        "FloatImm": tirx.FloatImm,
        "ForKind": tirx.ForKind,
    },
    find=_find,
    executable=(),
    lowering=_LOWERING,
    promised_as=_promised_as,
    kinds={"SizeVar": "Var"},
)
