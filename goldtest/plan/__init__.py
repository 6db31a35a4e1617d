"""Turns parsed files into tests with ids. Nothing here imports TVM or runs a file's code."""
