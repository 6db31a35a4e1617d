"""Imports apache-tvm."""

from __future__ import annotations

import tvm
import tvm.support.cc
from tvm import relax, s_tir, te, tirx
from tvm.s_tir import dlight
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
from tvm.script.tirx import tile
from tvm.tirx.layout import Axis

from goldtest.tvmapi import walking
from goldtest.tvmapi.adapter import Adapter


class _Llvm:
    """TVM's questions to LLVM, which all start with `llvm_`."""

    def __getattr__(self, name: str) -> object:
        return getattr(tvm.target.codegen, name if name == "build_module" else f"llvm_{name}")


ADAPTER = Adapter(
    name="apache-tvm",
    package=tvm,
    tvm=tvm,
    relax=relax,
    s_tir=s_tir,
    te=te,
    llvm=_Llvm(),
    file_names={
        "tvm": tvm,
        "I": I,
        "T": T,
        "R": R,
        "relax": relax,
        "tirx": tirx,
        "s_tir": s_tir,
        "dl": dlight,
        "Tx": tile,
        "Axis": Axis,
    },
    passes={
        "tirx": {"tirx.transform": tirx.transform},
        "s_tir": {"s_tir.transform": s_tir.transform},
        "relax": {"relax.transform": relax.transform},
    },
    thread_sync="s_tir.ThreadSync",
    guard_pass="",
    pass_instrument=tvm.ir.instrument.pass_instrument,
    classes={
        "PrimFunc": tirx.PrimFunc,
        "Var": tvm.ir.Var,
        "Call": tvm.ir.Call,
        "Expr": tvm.ir.Expr,
        "Stmt": tirx.Stmt,
        "BufferStore": tirx.BufferStore,
        "Evaluate": tirx.Evaluate,
        "IntImm": tirx.IntImm,
        "FloatImm": tirx.FloatImm,
        "ForKind": tirx.ForKind,
    },
    find=walking.find,
)
