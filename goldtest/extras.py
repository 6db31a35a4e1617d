"""The packages of each optional feature, for hints.

A hint names these and not goldtest's extra, since installing an extra makes pip check goldtest's
other requirements too, and so replace a TVM that was built from source.
"""

from __future__ import annotations

import shlex

PACKAGES = {
    "opencl": ("pyopencl>=2024.1",),
    "cuda": (
        "cuda-bindings>=13,<14",
        "nvidia-cuda-nvrtc>=13,<14",
        "nvidia-cuda-runtime>=13,<14",
        "nvidia-cuda-crt>=13,<14",
        "nvidia-cuda-cccl>=13,<14",
    ),
    "webgpu": ("wgpu>=0.19",),
    "rpc": ("tornado", "psutil", "cloudpickle"),
}


def install_command(extra: str) -> str:
    """The command that installs an extra's packages and nothing else."""
    return shlex.join(["pip", "install", *PACKAGES[extra]])
