"""Relax's most common operators, as formulas for one element."""
