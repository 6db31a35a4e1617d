"""Imports apache-tvm-tirx."""

from __future__ import annotations

import tvm_tirx
import tvm_tirx.codegen.llvm
import tvm_tirx.support.cc
from tvm_tirx import ir, tirx
from tvm_tirx.script import ir as I
from tvm_tirx.script import tirx as T

from goldtest.tvmapi import walking
from goldtest.tvmapi.adapter import Absent, Adapter
from goldtest.tvmapi.hosts.tvm_tirx import spellings

_NAME = "apache-tvm-tirx"
_RELAX = Absent("Relax", _NAME)
_S_TIR = Absent("S-TIR and its schedules", _NAME)


class _SplitLlvm:
    def __getattr__(self, name: str) -> object:
        return getattr(tvm_tirx.codegen if name == "build_module" else tvm_tirx.codegen.llvm, name)


ADAPTER = Adapter(
    name=_NAME,
    package=tvm_tirx,
    tvm=tvm_tirx,
    relax=_RELAX,
    s_tir=_S_TIR,
    te=Absent("TE", _NAME),
    llvm=_SplitLlvm(),
    file_names={
        "tvm": tvm_tirx,
        "tvm_tirx": tvm_tirx,
        "I": I,
        "T": T,
        "R": _RELAX,
        "relax": _RELAX,
        "tirx": tirx,
        "s_tir": _S_TIR,
        "dl": Absent("dlight", _NAME),
        "Axis": T.Axis,
    },
    passes={"tirx": {"tirx.transform": tirx.transform}},
    thread_sync="",
    guard_pass="",
    pass_instrument=ir.transform.pass_instrument,
    classes={
        "PrimFunc": tirx.Function,
        "Var": ir.Var,
        "Call": ir.Call,
        "Expr": ir.Expr,
        "Stmt": ir.Stmt,
        "BufferStore": ir.TensorStore,
        "Evaluate": ir.Evaluate,
        "IntImm": ir.IntImm,
        "FloatImm": ir.FloatImm,
        "ForKind": ir.ForKind,
    },
    find=walking.find,
    executable=("llvm", "c"),
    lowering=spellings.LOWERING,
    kinds=spellings.KINDS,
    fields=spellings.FIELDS,
)
