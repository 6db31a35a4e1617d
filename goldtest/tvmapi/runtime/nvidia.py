"""NVIDIA's compilers and headers: those of the `cuda` extra, else a toolkit's.

Left alone, TVM compiles with NVRTC whether that is installed or not, looks for headers only beside
nvcc, and takes the architecture from the current target or the device, not from the built one.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias

from goldtest import compilers, extras
from goldtest.failure import Mistake, Unsupported
from goldtest.numeric.launch import InvalidSource
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.types import Module, RuntimeModule, Target

CudaForm: TypeAlias = Literal["source", "ptx", "cubin"]

INSTALL = extras.install_command("cuda")

# What TVM takes for a target with no `arch` when it finds no device. CUDA 13 has dropped it.
_TVMS_DEFAULT_ARCHITECTURE = 50
# Parsing libcu++ is nine tenths of NVRTC's time for a small kernel, and TVM's source takes only a
# few names from it. These headers have those names.
_SMALL_HEADERS = Path(__file__).with_name("nvrtc_headers")
_SOURCE_NAME = "generated.cu"
_TVM_SETTINGS = ("TVM_CUDA_", "TVM_KERNEL_")


class Rejected(InvalidSource):
    """NVIDIA's compiler refuses the generated source."""


def unavailable() -> str | None:
    """Why no CUDA source can be compiled here, or None if it can."""
    if _mode() is None:
        return f"neither NVRTC nor nvcc is installed; {INSTALL}"
    if not header_folders():
        return f"CUDA's headers are not found; set CUDA_PATH, or {INSTALL}"
    return None


def describe() -> str:
    """The compiler in use."""
    return f"NVRTC {_nvrtc()[0]}" if _mode() == "nvrtc" else str(nvcc())


def settings() -> str:
    """All that decides whether a source compiles, apart from it and its target."""
    chosen = sorted(item for item in os.environ.items() if item[0].startswith(_TVM_SETTINGS))
    stamps = [(folder, folder.stat().st_mtime_ns) for folder in header_folders()]
    return repr((describe(), stamps, chosen, tvm.__version__))


def nvcc() -> str | None:
    return shutil.which("nvcc")


def header_folders() -> tuple[Path, ...]:
    """CUDA's headers, and libcu++ if that has a folder of its own. Empty if they are not found."""
    for root in _roots():
        for folder in (root / "include", *sorted(root.glob("targets/*/include"))):
            if (folder / "cuda_fp16.h").is_file():
                return tuple(found for found in (folder, folder / "cccl") if found.is_dir())
    return ()


def architecture(target: Target) -> int:
    """The number of the architecture to compile for: 90 for sm_90a.

    That is the target's, or the compiler's oldest if the target's is older still.
    """
    return max(_stated_architecture(target), min(_known_architectures(), default=0))


def device_meant(target: Target) -> int:
    """The architecture whose limits hold: the target's, even if the compiler has dropped it."""
    stated = _stated_architecture(target)
    return architecture(target) if stated == _TVMS_DEFAULT_ARCHITECTURE else stated


def has_fast_math() -> bool:
    """Whether TVM compiles with `--use_fast_math`, which only nvcc can be told to leave out."""
    return _mode() != "nvcc" or not os.environ.get("TVM_CUDA_NVCC_NO_FAST_MATH")


def form_for_device(target: Target) -> CudaForm:
    """What to compile to for this machine's device.

    Machine code runs only on its own generation. The driver compiles PTX for any later one.
    """
    if targets.kind_of(target) != "cuda":
        return "cubin"
    if devices.missing("cuda") or unfit_for_device(target):
        return "source"
    return "cubin" if architecture(target) // 10 == _device_architecture() // 10 else "ptx"


def unfit_for_device(target: Target) -> str | None:
    """Why this machine's device cannot run code for the target, or None if it can."""
    if targets.kind_of(target) != "cuda":
        return None
    wanted, present = architecture(target), _device_architecture()
    # Code for sm_90a runs on sm_90 alone, and code for sm_100f on sm_10x.
    suffix = str(target.attrs.get("arch", ""))[-1:]
    fits = {"a": wanted == present, "f": wanted // 10 == present // 10}.get(suffix, True)
    if fits and wanted <= present:
        return None
    name = target.attrs["arch"] if wanted == _stated_architecture(target) else f"sm_{wanted}"
    return f"the code is for {name}, and the device is sm_{present}"


def driver_too_old(error: Exception) -> str | None:
    """Says so if the error is the driver's refusal of PTX from a newer compiler."""
    if "CUDA_ERROR_UNSUPPORTED_PTX_VERSION" not in str(error):
        return None
    return f"the driver is older than {describe()}; give the target the device's own arch"


@contextmanager
def building(form: CudaForm) -> Iterator[None]:
    """Inside, a build takes each CUDA kernel as far as `form`, for the kernel's own target."""
    generate = registry.find("target.build.cuda")
    if generate is None or not devices.has_runtime("cuda"):
        yield  # With no driver, TVM stops at source.
        return

    def generate_and_compile(functions: Module, target: Target) -> RuntimeModule:
        if form == "source" or unavailable():
            with environment({"TVM_COMPILE_FORCE_FALLBACK": "1"}):
                return generate(functions, target)
        require_architecture(target, or_newer=True)
        with compiling_for(target):
            if form == "cubin":
                return generate(functions, target)
            with registry.registered("tvm_callback_cuda_compile", _to_ptx):
                return generate(functions, target)

    with registry.registered("target.build.cuda", generate_and_compile):
        yield


@contextmanager
def compiling_for(target: Target, headers: Sequence[Path] | None = None) -> Iterator[None]:
    """Inside, TVM compiles CUDA for the target, with the compiler and headers that are here."""
    variables = {"TVM_CUDA_COMPILE_MODE": str(_mode() or "nvrtc")}
    if _mode() == "nvrtc" and (found := header_folders()):
        options = shlex.join(f"-I{folder}" for folder in headers or found)
        users_options = os.environ.get("TVM_CUDA_NVRTC_EXTRA_OPTS", "")
        variables["TVM_CUDA_NVRTC_EXTRA_OPTS"] = f"{users_options} {options}"
        variables["CUDA_PATH"] = str(found[0].parent)
    if architecture(target) != _stated_architecture(target):
        target = tvm.target.Target({"kind": "cuda", "arch": f"sm_{architecture(target)}"})
    with environment(variables), target:
        yield


def check(source: str, target: Target) -> None:
    """Compiles to machine code. Raises Rejected, and Unsupported for a fault of the compiler's."""
    if _mode() == "nvrtc":
        with suppress(Rejected, Unsupported), compiling_for(target, [_SMALL_HEADERS]):
            _compile(source, "cubin")
            return
    require_architecture(target, or_newer=True)
    with compiling_for(target):
        _compile(source, "cubin")


def ptx(source: str, target: Target) -> str:
    """PTX for a listing, by nvcc if that is here. Raises Rejected and Unsupported."""
    with environment({"TVM_CUDA_COMPILE_MODE": os.environ.get("TVM_CUDA_COMPILE_MODE", "nvcc")}):
        require_architecture(target)
        with compiling_for(target):
            return _to_ptx(source).decode().rstrip("\0")


def require_architecture(target: Target, or_newer: bool = False) -> None:
    """Raises Unsupported if the compiler does not know the target's architecture."""
    wanted, known = _stated_architecture(target), _known_architectures()
    if or_newer or wanted == _TVMS_DEFAULT_ARCHITECTURE:
        wanted = architecture(target)
    if known and wanted not in known:
        raise Unsupported(f"not compiled: {describe()} does not know sm_{wanted}", "nvcc")


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets environment variables for a while, which is how TVM takes these settings."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _to_ptx(source: str) -> bytes:
    return _compile(str(source), "ptx")


def _compile(source: str, form: str) -> bytes:
    from tvm.support.nvcc import compile_cuda

    # TVM puts lines in front and drops the one that includes cuda.h, which would shift the rest.
    numbered = f'#line 1 "{_SOURCE_NAME}"\n{source}'.replace("<cuda.h>\n", "<cuda.h> // kept\n")
    try:
        return bytes(compile_cuda(numbered, form, compiler=_mode()))
    except RuntimeError as error:
        raise _explain(str(error).rpartition("Compilation error:\n")[2], source) from None


def _explain(log: str, source: str) -> Rejected | Unsupported | Mistake:
    log = log.replace("\0", "")  # NVRTC leaves one between the parts of its log.
    if compilers.has_died(log):
        return compilers.died(describe(), log)
    if missing := re.search(r'cannot open source file "(.*?)"|error: (\S+): No such file', log):
        return Unsupported(f"not compiled: the header {missing[1] or missing[2]} is not installed")
    in_source = re.search(rf"{_SOURCE_NAME}\((\d+)\): error\b[^:\n]*: (.*)", log)
    if in_source:
        line = source.split("\n")[int(in_source[1]) - 1].strip()[:300]
        finding = f"{in_source[2]}\nline {in_source[1]} of the generated source: {line}"
    elif in_assembler := re.search(r"^ptxas\b.*\b(?:error|fatal) *: .*", log, re.MULTILINE):
        finding = in_assembler[0]
    elif _SOURCE_NAME in log:
        finding = log.strip()[:2000]
    else:
        return Unsupported(f"not compiled: {describe()} does not work: {log.strip()[:300]}", "nvcc")
    return Rejected(f"the CUDA source does not compile, by {describe()}: {finding}")


def _mode() -> str | None:
    """The compiler that TVM_CUDA_COMPILE_MODE asks for if it is here, else NVRTC, else nvcc."""
    if os.environ.get("TVM_CUDA_COMPILE_MODE", "").lower() == "nvcc" and nvcc():
        return "nvcc"
    if _nvrtc()[0]:
        return "nvrtc"
    return "nvcc" if nvcc() else None


@functools.cache
def _nvrtc() -> tuple[str, tuple[int, ...]]:
    """NVRTC's version and architectures; both are empty if it cannot be loaded."""
    # cuda-bindings looks for the library in site-packages, on the system and under CUDA_PATH.
    folders = header_folders()
    beside_headers = {"CUDA_PATH": str(folders[0].parent)} if folders else {}
    try:
        with warnings.catch_warnings(), environment(beside_headers):
            warnings.simplefilter("ignore")
            from cuda.bindings import nvrtc

            _, major, minor = nvrtc.nvrtcVersion()
            return f"{major}.{minor}", tuple(nvrtc.nvrtcGetSupportedArchs()[1])
    except (ImportError, RuntimeError, OSError):
        return "", ()


@functools.cache
def _nvccs_architectures(path: str) -> tuple[int, ...]:
    listing = subprocess.run([path, "--list-gpu-code"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"sm_(\d+)", listing)))


def _known_architectures() -> tuple[int, ...]:
    return _nvccs_architectures(str(nvcc())) if _mode() == "nvcc" else _nvrtc()[1]


def _stated_architecture(target: Target) -> int:
    number = re.match(r"sm_(\d+)", str(target.attrs.get("arch", "")))
    return int(number[1]) if number else _TVMS_DEFAULT_ARCHITECTURE


def _device_architecture() -> int:
    return int(tvm.cuda(0).compute_version.replace(".", ""))


def _roots() -> Iterator[Path]:
    """Where CUDA may be installed. NVRTC is loaded from the packages first, if they are there."""
    packages = importlib.util.find_spec("nvidia")
    for folder in (packages and packages.submodule_search_locations) or ():
        # PyTorch brings a part of these packages, whose headers do not compile without the rest.
        if Path(folder, "cu13/include/crt").is_dir() and Path(folder, "cu13/include/nv").is_dir():
            yield Path(folder, "cu13")
    if chosen := os.environ.get("CUDA_PATH"):
        yield Path(chosen)
    if found := nvcc():
        yield Path(found).resolve().parent.parent
    yield Path("/usr/local/cuda")
