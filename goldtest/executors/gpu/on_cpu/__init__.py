"""Runs CUDA and Metal source on the CPU.

`rewriting` turns the source into C++, `toolchain` compiles that against the headers in include/,
and `launch` has the program in launcher/ run it, with a fiber for each thread.
"""
