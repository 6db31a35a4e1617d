"""Reads golden files into nodes. Nothing here imports TVM or runs a file's code."""
