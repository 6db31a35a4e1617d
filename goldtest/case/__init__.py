"""Runs one unit's tests. This is imported in workers alone, and needs TVM."""
