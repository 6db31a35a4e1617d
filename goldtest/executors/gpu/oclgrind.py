"""OpenCL kernels under Oclgrind, which finds data races and accesses out of bounds."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from goldtest import extras
from goldtest.executors.base import Job, Runner, require
from goldtest.executors.gpu import emulated, opencl_driver
from goldtest.failure import Failed, Failure, Hazard, Kind, MemoryFault, Unsupported
from goldtest.numeric.launch import Launch
from goldtest.process import channel
from goldtest.tvmapi.runtime.emulation import Emulated

build = emulated.build


def unavailable(kind: str) -> str | None:
    if shutil.which("oclgrind") is None:
        return "Oclgrind is not installed; apt install oclgrind"
    if importlib.util.find_spec("pyopencl") is None:
        return f"pyopencl is not installed; {extras.install_command('opencl')}"
    return None


def describe(kind: str) -> str:
    return f"Oclgrind ({shutil.which('oclgrind')})"


@contextmanager
def start(job: Job, built: Emulated) -> Iterator[Runner]:
    require(unavailable("oclgrind"), "oclgrind")
    emulated.refuse_dynamic_shared_memory(built, "oclgrind")
    # Each test has a process of its own, because Oclgrind falls silent after so many findings.
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = ["oclgrind", "--data-races", "--max-errors", "16", "--log", str(log)]
        command += [sys.executable, "-m", opencl_driver.__name__]
        # Neither may the user's settings narrow the checks, nor choose another device.
        env = {k: v for k, v in os.environ.items() if not k.startswith(("OCLGRIND_", "PYOPENCL_"))}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=folder, env=env) as child:
            simulator = _Simulator(child, log, job)
            device = simulator.receive()
            if "Oclgrind" not in device:
                require(f"pyopencl bypasses Oclgrind, and runs on {device}", "oclgrind")
            with emulated.start(job, built, device, simulator.run) as runner:
                yield runner


class _Simulator:
    def __init__(self, child: Any, log: Path, job: Job) -> None:
        self._child, self._log, self._job = child, log, job

    def receive(self) -> Any:
        reply = channel.receive(self._child.stdout)
        if reply is None:
            message = f"Oclgrind ended with status {self._child.wait()}"
            raise Failed(Failure(Kind.EXECUTION, message, self._job.span))
        return reply

    def run(self, launch: Launch) -> list[MemoryFault]:
        channel.send(self._child.stdin, launch)
        status, reply = self.receive()
        if status == "unsupported":
            raise Unsupported(reply, "oclgrind")
        if status == "error":
            raise RuntimeError(reply)
        for buffer, result in zip(launch.buffers, reply, strict=True):
            if (buffer != result).any():
                buffer[:] = result
        # Its exit status is 0 whatever it finds. Each finding's details are indented.
        lines = self._log.read_text(errors="replace").strip().splitlines()
        ends = (i for i, line in enumerate(lines) if i and line and not line[0].isspace())
        first = "\n".join(line for line in lines[: next(ends, None)] if line.strip())
        if not lines:
            return []
        return [MemoryFault(_hazard_of(first), f"Oclgrind: {first.expandtabs(2)}")]


def _hazard_of(finding: str) -> Hazard:
    headline = finding.partition("\n")[0].lower()
    if "race" in headline:
        return Hazard.RACE
    if "divergence" in headline:
        return Hazard.DIVERGENT_BARRIER
    return Hazard.OUT_OF_BOUNDS
