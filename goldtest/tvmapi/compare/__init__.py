"""Structural comparison of IR, and the explanation of a difference."""
