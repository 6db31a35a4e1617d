"""Finds the first wrong value inside a Relax function."""
