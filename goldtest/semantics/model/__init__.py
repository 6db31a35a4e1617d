"""A small frozen IR of our own. `goldtest.tvmapi.ir.to_model` produces it."""

from goldtest.semantics.model.module import BaseFunction, Module, UnknownFunction
from goldtest.semantics.model.tir import PrimFunc

__all__ = ["BaseFunction", "Module", "PrimFunc", "UnknownFunction"]
