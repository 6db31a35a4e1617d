"""CUDA kernels on the CPU. NVIDIA's compiler judges the source, and the system's one runs it."""

from __future__ import annotations

import math
import re
from contextlib import AbstractContextManager
from pathlib import Path

from goldtest.executors.base import Job, Runner, require
from goldtest.executors.gpu import emulated
from goldtest.executors.gpu.on_cpu import rewriting, running, toolchain
from goldtest.executors.gpu.on_cpu.cache import Cache
from goldtest.executors.gpu.on_cpu.ptx import statements
from goldtest.failure import MemoryFault
from goldtest.numeric.launch import DeviceError, Launch
from goldtest.tvmapi.runtime import nvidia
from goldtest.tvmapi.runtime.emulation import DeviceSource, Emulated

FEATURE = "cuda_on_cpu"

_ACCEPTED = Cache("accepted-by-nvidia", capacity=4000)

_ALIGNMENT = r"(?:alignas|__align__)\(\d+\) "
_DYNAMIC_SHARED = re.compile(
    rf"extern __shared__ (?:{_ALIGNMENT})?(?P<type>\w[\w ]*?) +(?P<name>\w+)\[\];"
)
_SHARED = re.compile(rf"__shared__ (?:{_ALIGNMENT})?{rewriting.DECLARATION}")
_LOCAL = re.compile(rf"(?<=  )alignas\(\d+\) {rewriting.DECLARATION}")
# Within a kernel. TVM's preamble defines hpow for any that has float16.
_POWER = re.compile(r"__global__ .*\b(?:powf|hpow)\(", re.DOTALL)
_NARROW_FLOATS = re.compile(r"#include <cuda_fp[468]\.h>")

_MOST_THREADS = 1024
_LARGEST_BLOCK = (1024, 1024, 64)
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
# The most shared memory that a block can have, in KiB, from each architecture on.
_SHARED_KIB = {0: 48, 70: 96, 75: 64, 80: 163, 86: 99, 87: 163, 88: 99, 90: 227, 120: 99}
# A kernel has to ask for more than this, and TVM asks only if the dynamic part alone is as large.
_SHARED_BYTES_UNASKED = 48 << 10


def unavailable(kind: str) -> str | None:
    return nvidia.unavailable() or toolchain.unavailable(_language())


def describe(kind: str) -> str:
    return f"a stand-in for CUDA on the CPU, through {toolchain.compiler()} and {nvidia.describe()}"


def build(job: Job) -> Emulated:
    """Raises what TVM raises, and nvidia.Rejected."""
    built = emulated.build(job)
    if nvidia.unavailable() is None:
        for source in built.sources:
            _have_nvidia_judge(source)
    return built


def start(job: Job, built: Emulated) -> AbstractContextManager[Runner]:
    if reason := unavailable(job.kind):
        require(f"there is no cuda device, and {reason}", FEATURE)
    require(built.obstacle, FEATURE)
    libraries = running.Libraries(built.sources, library_of, job.sanitize)
    architectures = {source.text: nvidia.device_meant(source.target) for source in built.sources}

    def engine(launch: Launch) -> list[MemoryFault]:
        _check_limits(launch, architectures[launch.source])
        return libraries.run(launch, FEATURE)

    device = describe(job.kind)
    if nvidia.has_fast_math() and any(_POWER.search(source.text) for source in built.sources):
        device += "; under TVM's fast maths, pow of a negative number is NaN"
    return emulated.start(job, built, device, engine)


def _language() -> toolchain.Language:
    return toolchain.Language("cuda", nvidia.header_folders())


def _have_nvidia_judge(source: DeviceSource) -> None:
    key = "\0".join([nvidia.settings(), str(source.target), source.text])
    _ACCEPTED.entry(key, lambda folder: nvidia.check(source.text, source.target))


def library_of(source: DeviceSource, variant: toolchain.Variant) -> Path:
    """Compiles source that NVIDIA's compiler has accepted. Raises Unsupported."""
    sanitize = variant is toolchain.Variant.SANITIZED
    try:
        return toolchain.library(_language(), _as_cpp(source, sanitize), variant)
    except toolchain.CompilerError as error:
        # NVIDIA's compiler has accepted the source, so the fault is the headers'.
        quoted = rewriting.quote_line(source.text, error.line)
        raise running.lacking(f"something: {error.message}", quoted, FEATURE) from None


def _as_cpp(source: DeviceSource, sanitize: bool) -> str:
    text = _DYNAMIC_SHARED.sub(
        r"\g<type>* \g<name> = (\g<type>*)goldtest::dynamic_shared_memory();", source.text
    )
    text = _SHARED.sub(rewriting.shared_declaration, text)
    text = _LOCAL.sub(rewriting.local_declaration, text)
    if not sanitize:  # The sanitizer follows every access, and takes no lockstep for granted.
        text = rewriting.mark_updates(text)
    text = rewriting.keep_lanes_in_step(rewriting.mark_returns(text))
    text = statements.translated(text)

    # NVIDIA's headers must not see __CUDA_ARCH__, or they would use PTX. The kernel must.
    lines = _NARROW_FLOATS.findall(text)
    lines.append(f"#define __CUDA_ARCH__ {nvidia.architecture(source.target) * 10}")
    lines.append(f"#define GOLDTEST_FAST_MATH {int(nvidia.has_fast_math())}")
    lines.append(rewriting.numbered(text))
    for name, kernel in source.kernels.items():
        addresses = [f"cells + {index}" for index in range(len(kernel.scalars))]
        lines.append(rewriting.entry(name, name, addresses))
    return "\n".join(lines)


def _check_limits(launch: Launch, architecture: int) -> None:
    """Raises DeviceError for a launch that the driver would refuse."""
    sizes = zip((*launch.grid, *launch.block), (*_LARGEST_GRID, *_LARGEST_BLOCK), strict=True)
    if math.prod(launch.block) > _MOST_THREADS or any(size > most for size, most in sizes):
        raise DeviceError(
            f"CUDA_ERROR_INVALID_VALUE: {launch.kernel} has the grid {launch.grid} and the block "
            f"{launch.block}; the limits are {_LARGEST_GRID}, and {_LARGEST_BLOCK} with "
            f"{_MOST_THREADS} threads in all"
        )
    static, dynamic = _static_shared_bytes(launch), launch.shared_bytes
    most = _SHARED_KIB[max(each for each in _SHARED_KIB if each <= architecture)] * 1024
    limit = f"sm_{architecture} allows {most}"
    # The compiler accepts a larger static part only for an `arch` such as sm_90a, which allows it.
    if dynamic < _SHARED_BYTES_UNASKED and static <= _SHARED_BYTES_UNASKED:
        most = _SHARED_BYTES_UNASKED
        limit = f"TVM leaves the limit at {most} unless the dynamic part alone is as large"
    if static + dynamic > most:
        raise DeviceError(
            f"{launch.kernel} has {static} bytes of static and {dynamic} bytes of dynamic shared "
            f"memory, and {limit}"
        )


def _static_shared_bytes(launch: Launch) -> int:
    """The size of a kernel's shared arrays, without any padding between them."""
    body = re.search(rf"\b{launch.kernel}\([^;{{]*\{{\n(.*?)^\}}", launch.source, re.S | re.M)
    return sum(map(rewriting.array_bytes, _SHARED.finditer(body[1] if body else "")))
