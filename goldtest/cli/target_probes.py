"""Runs a small kernel on each target, for `goldtest doctor`."""

from __future__ import annotations

import sys
from dataclasses import replace

import numpy as np

from goldtest import executors
from goldtest.engine.run import run
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Mistake, Span, Unsupported
from goldtest.plan import features
from goldtest.tvmapi import install
from goldtest.tvmapi.host import host, host_script
from goldtest.tvmapi.ir.modules import as_module
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.runtime import devices, signatures, targets

_KERNEL = """\
@T.prim_func(s_tir=True)
def main(A: T.Buffer((4,), "float32")):
    for i in {loop}:
        A[i] = A[i] * T.float32(2) + T.float32(1)
"""


def print_states() -> None:
    """Prints a line for each target and tool. Exits with an error if one that is here is broken."""
    broken = []
    names = [*(kind for kind in features.KINDS if kind in targets.kinds()), *features.TOOLS]
    if host.executable is not None:
        print(f"on {host.name}, EXEC has only {install.executors()}")
        names = list(host.executable)
    for name in names:
        # The name comes first, in case the process dies of this one.
        print(f"{name:12} ", end="", flush=True)
        try:
            print(_state_of(name), flush=True)
        except Unsupported as reason:
            print(f"no: {reason}", flush=True)
        except (Failed, Mistake) as failure:
            print(f"broken: {failure}", flush=True)
            broken.append(name)
    if broken:
        sys.exit(f"a probe kernel fails on: {', '.join(broken)}")


def _state_of(name: str) -> str:
    """Raises Unsupported if the target or tool is not here, and Failed if it does not work."""
    if reason := executors.unavailable(name):
        if name == "cuda" and devices.missing(name) is None:
            raise Failed(Failure(Kind.BUILD, reason))
        raise Unsupported(reason)
    # An RPC tracker's devices are for others to use, and nvcc runs nothing.
    if name in ("rpc", "nvcc"):
        return f"yes: {executors.describe(name)}"
    _run_probe_kernel(name)
    return f"yes: {executors.describe(name)}; a probe kernel ran"


def _run_probe_kernel(name: str) -> None:
    """Raises a Verdict unless a small kernel gives the right numbers."""
    kind = "opencl" if name == "oclgrind" else name.removesuffix("_on_cpu")
    span = Span("<probe>", 1)
    target = targets.make(kind, {}, None, span)
    loop = 'T.thread_binding(4, "threadIdx.x")' if targets.is_gpu(target) else "range(4)"
    text = host_script().respelt(_KERNEL.format(loop=loop))
    with parse.python_module(span.file, text) as namespace:
        module = as_module(parse.parse_definition(text, namespace, span.file, 1))
    job = Job(module, "main", signatures.read(module, "main"), target, span, sanitize=name != kind)
    if name.endswith("_on_cpu") and executors.unavailable(kind):
        job = replace(job, sanitize=False)  # Only beside a real device does it take that.
    outcome = run(job, {"A": np.arange(4, dtype="float32")})
    result = np.asarray(outcome.values["A"]).tolist()
    if result != [1, 3, 5, 7] or outcome.faults:
        raise Failed(Failure(Kind.NUMBERS, f"a probe kernel gave {result}, not [1, 3, 5, 7]"))
