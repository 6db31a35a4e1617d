"""Compiles the launcher, and kernels for it, with the system's C++ compiler."""

from __future__ import annotations

import enum
import functools
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from goldtest import compilers
from goldtest.executors.gpu.on_cpu.cache import Cache

_HERE = Path(__file__).parent
_TOOLS = Cache("tools", capacity=12)
_LIBRARIES = Cache("libraries", capacity=4000)

# What `#line` calls the kernel's source. launcher/sanitizer.cc knows it too.
SOURCE_NAME = "kernel"

_KERNEL_FLAGS = (
    *("-std=c++17", "-w", "-fPIC", "-fno-exceptions", "-fno-rtti"),
    *("-fno-threadsafe-statics", "-fno-stack-protector", "-fsigned-char", "-fwrapv"),
    *("-fno-strict-aliasing", "-ffp-contract=off", "-fsanitize=alignment"),
)
# The launcher has the functions that the instrumentation calls, so their libraries stay out.
_LINK_FLAGS = ("-shared", "-nostdlib", "-lgcc")
# A fortified longjmp refuses to go from one stack to another.
_LAUNCHER_FLAGS = ("-std=c++17", "-O1", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-rdynamic")
_LAUNCHER_LIBRARIES = ("-ldl", "-Wl,--no-as-needed", "-lm")
_FROM_STDIN = ("-x", "c++", "-")

_ERROR = re.compile(r"^(.*?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)$", re.MULTILINE)
_REQUIRED_FROM = re.compile(
    rf"^{SOURCE_NAME}:(\d+):.*(?:required from|requested) here", re.MULTILINE
)


class Variant(enum.Enum):
    """The ways to compile a kernel. For a small launch, optimising costs more than it saves."""

    PLAIN = ("-O0",)
    OPTIMISED = ("-O2",)
    SANITIZED = ("-O0", "-fsanitize=thread,bounds", "-g1")

    @staticmethod
    def first(sanitize: bool) -> Variant:
        """The one that is compiled before any launch is known."""
        return Variant.SANITIZED if sanitize else Variant.PLAIN


class CompilerError(Exception):
    """The compiler refused. `message` is its first error, which is at `line` of the kernel's
    source; the line is 0 if the error is in one of the headers. If that is in a template,
    `calling_line` is the line of the source that uses it."""

    def __init__(self, output: str) -> None:
        super().__init__(output)
        first = _ERROR.search(output)
        self.message = first[3] if first else output.strip().partition("\n")[0]
        self.line = int(first[2]) if first and first[1] == SOURCE_NAME else 0
        required = _REQUIRED_FROM.search(output)
        self.calling_line = int(required[1]) if required else 0


@dataclass(frozen=True)
class Language:
    """`name` is a folder of include/. `headers` are further folders, which come after it."""

    name: str
    headers: tuple[Path, ...] = ()

    def flags(self, variant: Variant) -> list[str]:
        flags = [*_KERNEL_FLAGS, f"-I{_HERE / 'include' / self.name}"]
        return [*flags, *(f"-I{folder}" for folder in self.headers), *variant.value]


def compiler() -> str | None:
    """The compiler's command line."""
    return shlex.join(_command()) or None


def _command() -> list[str]:
    chosen = os.environ.get("CXX")
    settings = [chosen] if chosen else ["g++", "clang++", "c++"]
    return next(filter(None, map(compilers.command, settings)), [])


def unavailable(language: Language) -> str | None:
    """Why no kernel of the language can be compiled here, or None if one can.

    Raises Mistake if the compiler dies, as does all that compiles.
    """
    if platform.system() != "Linux":
        return "kernels run on the CPU only on Linux"
    if compiler() is None:
        return "there is no C++ compiler; install g++, or set CXX"
    return _compiler_problem(language)


@functools.cache
def _compiler_problem(language: Language) -> str | None:
    try:
        launcher()
        _prelude(language, Variant.PLAIN)
    except CompilerError as error:
        advice = "set CXX to g++ 12 or later"
        return f"{compiler()} cannot compile goldtest's headers ({error.message}); {advice}"
    return None


def launcher() -> Path:
    """The program that runs kernels. Raises CompilerError."""

    def fill(folder: Path) -> None:
        parts = sorted((_HERE / "launcher").glob("*.cc"))
        whole = "".join(f'#include "{part}"\n' for part in parts)
        flags = [flag for flag in _LAUNCHER_FLAGS if _applies_here(flag)]
        _compile([*_FROM_STDIN, *flags, *_LAUNCHER_LIBRARIES], folder / "launcher", whole)

    return _TOOLS.entry(_key(*_LAUNCHER_FLAGS), fill) / "launcher"


def library(language: Language, code: str, variant: Variant) -> Path:
    """Compiles C++ that follows the language's prelude. Raises CompilerError."""
    flags = language.flags(variant)

    def fill(folder: Path) -> None:
        prelude = ["-include", str(_prelude(language, variant))]
        _compile([*_FROM_STDIN, *flags, *prelude, *_LINK_FLAGS], folder / "kernels.so", code)

    return _LIBRARIES.entry(_key(*flags, _stamp(*language.headers), code), fill) / "kernels.so"


def line_at(library: Path, offset: int) -> int:
    """The line of the kernel's source for an address in a sanitized library; 0 if unknown."""
    tool = shutil.which("addr2line")
    if tool is None:
        return 0
    answer = subprocess.run([tool, "-ie", library, hex(offset)], capture_output=True, text=True)
    # Of inlined functions, the outermost comes last.
    found = re.findall(rf"(?:^|/){SOURCE_NAME}:(\d+)", answer.stdout, re.MULTILINE)
    return int(found[-1]) if found else 0


def _prelude(language: Language, variant: Variant) -> Path:
    """A header that has a precompiled form beside it, which the compiler takes in its place."""
    flags = language.flags(variant)

    def fill(folder: Path) -> None:
        prelude = _HERE / "include" / language.name / "prelude.h"
        (folder / "prelude.h").write_text(f'#include "{prelude}"\n')
        _compile(["-x", "c++-header", str(prelude), *flags], folder / "prelude.h.gch")

    return _TOOLS.entry(_key(*flags, _stamp(*language.headers)), fill) / "prelude.h"


def _applies_here(flag: str) -> bool:
    return not flag.startswith("-fcf-protection") or platform.machine() == "x86_64"


def _compile(arguments: Sequence[str], output: Path, code: str = "") -> None:
    command = [*_command(), "-pipe", *arguments, "-o", str(output)]
    # The messages are read, so they must be in English and have plain quotes.
    environment = {**os.environ, "LC_ALL": "C"}
    try:
        done = subprocess.run(
            command, input=code.encode(), capture_output=True, cwd=output.parent, env=environment
        )
    except OSError as error:
        raise compilers.died(str(compiler()), str(error)) from None
    if done.returncode == 0 and output.is_file():
        return
    said = done.stderr.decode(errors="replace")
    if done.returncode != 1 or compilers.has_died(said):
        raise compilers.died(str(compiler()), f"{said}status {done.returncode}, and no output file")
    raise CompilerError(said)


def _key(*parts: str) -> str:
    """Names a compilation: the parts, the compiler and goldtest's C++."""
    command = _command()
    programs = map(Path, filter(None, map(shutil.which, command)))
    return "\0".join([*command, _stamp(*programs), _own_sources(), *parts])


def _stamp(*paths: Path) -> str:
    """Changes when one of the files or folders is installed anew."""
    return " ".join(f"{path.resolve()}@{path.stat().st_mtime_ns}" for path in paths)


@functools.cache
def _own_sources() -> str:
    digest = hashlib.sha256()
    for path in sorted([*(_HERE / "include").rglob("*"), *(_HERE / "launcher").glob("*")]):
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()
