"""Turns CUDA's `asm` statements into C++, which include/cuda/ptx.h completes."""
