"""Has the launcher run a kernel. launcher/main.cc describes the request and the reply."""

from __future__ import annotations

import functools
import io
import struct
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from goldtest.executors.gpu.on_cpu import rewriting, toolchain
from goldtest.executors.gpu.on_cpu.toolchain import Variant
from goldtest.failure import Block, Failed, Hazard, MemoryFault, Unsupported
from goldtest.numeric.launch import DeviceError, Launch
from goldtest.tvmapi.runtime.emulation import DeviceSource

_MOST_BYTES_UNOPTIMISED = 1 << 19
# The launcher's findings, apart from `error`, `unsupported` and `follow`.
_HAZARDS = {
    "bounds": Hazard.OUT_OF_BOUNDS,
    "race": Hazard.RACE,
    "barrier": Hazard.DIVERGENT_BARRIER,
    "division": Hazard.DIVISION_BY_ZERO,
}


@dataclass(frozen=True)
class _Findings:
    """A kernel `needs_following` by the sanitizer after an atomic, a fence or a store in PTX."""

    faults: list[MemoryFault]
    needs_following: bool


class Libraries:
    """The compiled sources of a build. `library_of` compiles a variant of one."""

    def __init__(
        self,
        sources: Sequence[DeviceSource],
        library_of: Callable[[DeviceSource, Variant], Path],
        sanitize: bool,
    ) -> None:
        self._sources = {source.text: source for source in sources}
        self._library = functools.cache(lambda text, way: library_of(self._sources[text], way))
        self._sanitize = sanitize
        self._usual = Variant.first(sanitize)
        for text in self._sources:
            self._library(text, self._usual)

    def run(self, launch: Launch, feature: str) -> list[MemoryFault]:
        """Runs the kernel in each order of threads, changes its buffers, and returns the faults.

        Raises DeviceError where a GPU would report an error, Failed if the kernel cannot reach its
        end for another reason, and Unsupported for `feature` if it needs what the headers lack.
        """
        original = replace(launch, buffers=[buffer.copy() for buffer in launch.buffers])
        is_large = sum(buffer.size for buffer in launch.buffers) > _MOST_BYTES_UNOPTIMISED
        variant = Variant.OPTIMISED if is_large and not self._sanitize else self._usual
        findings = _run(launch, self._library(launch.source, variant), self._sanitize, feature)
        if findings.faults or self._sanitize or not findings.needs_following:
            return findings.faults
        sanitized = self._library(launch.source, Variant.SANITIZED)
        faults = _run(original, sanitized, True, feature).faults
        return [fault for fault in faults if fault.hazard is Hazard.RACE]


def _run(launch: Launch, library: Path, sanitize: bool, feature: str) -> _Findings:
    entry = rewriting.entry_name(launch.kernel)
    command = [str(toolchain.launcher()), str(library), entry, launch.kernel]
    done = subprocess.run(command, input=_request(launch, sanitize), stdout=subprocess.PIPE)
    if done.returncode:
        raise DeviceError(f"{launch.kernel} ended its process with status {done.returncode}")

    reply = io.BytesIO(done.stdout)
    faults: list[MemoryFault] = []
    needs_following = False
    for finding in reply:
        if finding == b"buffers\n":
            _receive_buffers(reply, launch)
            return _Findings(faults, needs_following)
        kind, place, message = finding.decode(errors="replace").rstrip("\n").split(" ", 2)
        if kind == "follow":
            needs_following = True
            continue
        # A negative place is an address in the library.
        line = int(place) if int(place) >= 0 else toolchain.line_at(library, -int(place))
        quoted = rewriting.quote_line(launch.source, line)
        if kind == "unsupported":
            raise lacking(message, quoted, feature)
        if kind == "error":
            raise DeviceError(f"{launch.kernel}: {message}\n{quoted}".rstrip())
        blocks = (Block(f"in {launch.kernel}", quoted),) if quoted else ()
        faults.append(MemoryFault(_HAZARDS[kind], message, blocks))
    if not faults:
        raise DeviceError(f"{launch.kernel} ended its process")
    raise Failed(*(fault.failure(None) for fault in faults))


def lacking(what: str, quoted_line: str, feature: str) -> Unsupported:
    """The verdict on valid source that the headers cannot run."""
    where = f" ({quoted_line})" if quoted_line else ""
    return Unsupported(f"compiled, not run: the stand-in on the CPU lacks {what}{where}", feature)


def _request(launch: Launch, sanitize: bool) -> bytes:
    parts = [_words(*launch.grid, *launch.block, launch.shared_bytes, sanitize)]
    parts.append(_words(len(launch.buffers)))
    for buffer in launch.buffers:
        parts += [_words(buffer.size), buffer.tobytes()]
    parts.append(_words(len(launch.arguments)))
    for argument in launch.arguments:
        if isinstance(argument, np.generic):
            parts += [_words(False), argument.tobytes().ljust(8, b"\0")]
        else:
            parts.append(_words(True, argument))
    return b"".join(parts)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}Q", *numbers)


def _receive_buffers(reply: io.BytesIO, launch: Launch) -> None:
    launch.update_buffers([np.frombuffer(reply.read(b.size), np.uint8) for b in launch.buffers])
