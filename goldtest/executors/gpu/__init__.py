"""Executors that run GPU kernels with no GPU, and without TVM's runtime for one."""
