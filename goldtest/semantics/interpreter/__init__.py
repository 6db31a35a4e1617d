"""Runs the functions of a module, and checks every step for undefined behaviour."""

from goldtest.semantics.interpreter.entry import interpret

__all__ = ["interpret"]
