"""Executors that run GPU kernels with no GPU runtime in TVM."""
