"""Writes down what passes and schedule primitives do, inside a program that knows nothing of it.

Nothing here imports TVM. The hooks go into whichever TVM the program imports, as it does so.
"""
