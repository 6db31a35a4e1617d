"""apache-tvm's IR, in whose terms the converter is written."""

from __future__ import annotations

from goldtest.tvmapi.hosts.apache.gpu.converter import KernelConverter
from goldtest.tvmapi.hosts.apache.wellformed import ill_formed
from goldtest.tvmapi.ir.to_model.statements import FunctionConverter
from goldtest.tvmapi.types import Node, PrimFunc, Var

__all__ = ["converter", "declared_type", "ill_formed", "parameters"]


def converter() -> FunctionConverter:
    return KernelConverter()


def parameters(function: PrimFunc) -> list[Var]:
    return list(function.params)


def declared_type(variable: Var) -> Node:
    return variable.ty
