"""Renders results. Nothing here imports TVM."""
