"""Metal kernels on the CPU, compiled as C++. Apple's compiler never sees them."""

from __future__ import annotations

import contextlib
import math
import re
from contextlib import AbstractContextManager
from pathlib import Path

from goldtest.executors.base import Job, Runner, require
from goldtest.executors.gpu import emulated
from goldtest.executors.gpu.on_cpu import rewriting, running, toolchain
from goldtest.failure import MemoryFault, Unsupported
from goldtest.numeric.launch import DeviceError, InvalidSource, Launch
from goldtest.tvmapi.runtime.emulation import DeviceSource, Emulated

FEATURE = "metal_on_cpu"

_LANGUAGE = toolchain.Language("metal")

_FUNCTION = re.compile(r"^// Function: (\w+)$", re.MULTILINE)
_SHARED = re.compile(rf"\bthreadgroup {rewriting.DECLARATION}")
_LOCAL = re.compile(rf"\bthread {rewriting.DECLARATION}")
_SHARED_VARIABLE = re.compile(r"\bthreadgroup [^*&()\n]*;")
# `(float*)`, or `float* name` at the start of a statement or of a parameter. A product has
# a space before its star.
_POINTER = re.compile(
    r"\((?P<cast>\w[\w ]*?) *\*\)|(?:^|[(,]) *(?P<declared>\w[\w ]*)\b\* \w+ *[=;,)\[]",
    re.MULTILINE,
)
# `auto` takes the address space from its value.
_ADDRESS_SPACES = frozenset({"device", "constant", "thread", "threadgroup", "auto"})
_REFUSED_BY_THE_HEADERS = "Metal shuffles neither"
_ATTRIBUTE = re.compile(r"\[\[ *(\w+)(?:\((\d+)\))? *\]\]")
_POSITIONS = {
    "threadgroup_position_in_grid": "&goldtest::position.block_index",
    "thread_position_in_threadgroup": "&goldtest::position.thread_index",
}

# How g++ and Clang say that they do not know a name.
_UNDECLARED = re.compile(
    r"'(\w+)' (?:was not declared|has not been declared|does not name a|is not a member)"
    r"|(?:undeclared identifier|unknown type name|no template named|no member named) '(\w+)'"
)
# Names of Metal's standard library, among them all that the headers lack.
_METAL_NAMES = re.compile(
    r"""(simd|quad)_(
        active_threads_mask | all | any | ballot | broadcast(_first)? | is_(first|helper_thread)
        | prefix_(ex|in)clusive_(sum|product) | shuffle(_(and_fill_|rotate_)?(up|down)|_xor)?
        | sum | product | min | max | and | or | xor | vote | (float|half|u?int)[234](x[234])?
    )
    | simdgroup_(multiply | async_copy\w* | event | future | matrix_storage)
    | atomic_(
        (compare_exchange_weak|min|max)_explicit | thread_fence | bool | ulong
    )
    | (pack|unpack)_\w+_to_\w+ | packed_(u?(char|short|int|long)|half|b?float|bool)[234]
    | (memory_order|memory_scope|thread_scope)(_\w+)?
    | (texture|depth)(1d|2d|3d|cube|_buffer)\w* | sampler | imageblock(_slice|_layout\w*)?
    | tensor(_inline|_handle|_offset)? | (matmul2d|convolution2d)(_descriptor)?
    | execution_(thread|simdgroups?) | cooperative_tensor
    | (half|float|bfloat)[234]x[234] | matrix | array | access | d?extents | numeric_limits
    | metal | fast | precise | mpp | raytracing | os_log\w* | assert | ptrdiff_t | u?intptr_t
    | (M|FLT|HALF|BFLT|CHAR|[SU]CHAR|U?SHRT|U?INT|U?LONG|FP)_\w+ | HUGE_VAL\w+ | MAX(HALF|BFLOAT)
    | mem_\w+ | (sin|cos|tan)pi | sincos | fdim | fract | frexp | ilogb | ldexp | modf | nextafter
    | powr | divide | f?(max|min|median)3 | mix | saturate | sign | signbit | smoothstep | step
    | absdiff | (add|sub|mad)sat | ctz | (extract|insert|reverse)_bits | r?hadd | (mad|mul)(24|hi)
    | rotate | all | any | is(normal|ordered|unordered) | cross | dot | normalize | faceforward
    | (distance|length)(_squared)? | reflect | refract | determinant | transpose""",
    re.VERBOSE,
)
# Errors that may come from the headers' types and overloads being other than Apple's.
_MAY_BE_THE_HEADERS = re.compile(
    r"metal::|goldtest|_Float16|\bhalf|no match|ambiguous|No such file|file not found"
)

_MOST_THREADS = 1024
_MOST_BUFFERS = 31
_MOST_SHARED_BYTES = 32 << 10


class InvalidMetal(InvalidSource):
    """The generated source is no valid Metal."""


def unavailable(kind: str) -> str | None:
    return toolchain.unavailable(_LANGUAGE)


def describe(kind: str) -> str:
    return f"a stand-in for Metal on the CPU, through {toolchain.compiler()}"


def build(job: Job) -> Emulated:
    """Raises what TVM raises, and InvalidMetal."""
    built = emulated.build(job)
    if unavailable(job.kind) is None:
        for source in built.sources:
            # What the headers lack matters only once the kernels are to run.
            with contextlib.suppress(Unsupported):
                library_of(source, toolchain.Variant.first(job.sanitize))
    return built


def start(job: Job, built: Emulated) -> AbstractContextManager[Runner]:
    if reason := unavailable(job.kind):
        require(f"there is no metal device, and {reason}", FEATURE)
    require(built.obstacle, FEATURE)
    libraries = running.Libraries(built.sources, library_of, job.sanitize)

    def engine(launch: Launch) -> list[MemoryFault]:
        _check_limits(launch)
        return libraries.run(launch, FEATURE)

    return emulated.start(job, built, describe(job.kind), engine)


def library_of(source: DeviceSource, variant: toolchain.Variant) -> Path:
    """Compiles the source. Raises InvalidMetal and Unsupported."""
    _require_address_spaces(source.text)
    sanitize = variant is toolchain.Variant.SANITIZED
    try:
        return toolchain.library(_LANGUAGE, _as_cpp(source.text, sanitize), variant)
    except toolchain.CompilerError as error:
        quoted = rewriting.quote_line(source.text, error.line or error.calling_line)
        raise _explain(error, quoted) from None


def _require_address_spaces(source: str) -> None:
    """Raises InvalidMetal for a pointer that has none, which C++ would accept."""
    for pointer in _POINTER.finditer(source):
        written = pointer["cast"] or pointer["declared"]
        if _ADDRESS_SPACES.isdisjoint(written.split()):
            quoted = rewriting.quote_line(source, source.count("\n", 0, pointer.end()) + 1)
            message = f"the pointer to {written} has no address space"
            raise InvalidMetal(f"the Metal source does not compile: {message}\n{quoted}")


def _explain(error: toolchain.CompilerError, quoted_line: str) -> InvalidMetal | Unsupported:
    """Blames the source only for an error that any header would have given."""
    invalid = InvalidMetal(f"the Metal source does not compile: {error.message}\n{quoted_line}")
    if _REFUSED_BY_THE_HEADERS in error.message:
        return invalid
    if undeclared := _UNDECLARED.search(error.message):
        name = undeclared[1] or undeclared[2]
        if _METAL_NAMES.fullmatch(name):
            return running.lacking(f"Metal's {name}", quoted_line, FEATURE)
        if error.line and "member" not in error.message:
            return invalid
    if error.line and not _MAY_BE_THE_HEADERS.search(error.message):
        return invalid
    where = f" ({quoted_line})" if quoted_line else ""
    reason = "only Apple's compiler can tell whether this is valid Metal"
    return Unsupported(f"not compiled: {reason}: {error.message}{where}", FEATURE)


def _as_cpp(source: str, sanitize: bool) -> str:
    text = _SHARED.sub(rewriting.shared_declaration, source)
    text = _LOCAL.sub(rewriting.local_declaration, text)
    if missed := _SHARED_VARIABLE.search(text):
        raise running.lacking(f"this form of declaration: {missed[0]}", "", FEATURE)
    if not sanitize:  # The sanitizer follows every access, and takes no lockstep for granted.
        text = rewriting.mark_updates(text)
    text = rewriting.keep_lanes_in_step(rewriting.mark_returns(text))

    # Each kernel is a program of its own, under a comment with its name.
    _, *parts = _FUNCTION.split(text)
    entries = [
        rewriting.entry(name, f"program_{name}::{name}", _addresses(name, program))
        for name, program in zip(parts[::2], parts[1::2], strict=True)
    ]
    programs = _FUNCTION.sub(r"} namespace program_\1 {", text)
    return "\n".join(["namespace {", rewriting.numbered(programs), "}", *entries])


def _addresses(kernel: str, program: str) -> list[str]:
    """Where each parameter is taken from. The scalars are one structure of 8 bytes a field."""
    parameters = program.partition(f" {kernel}(")[2].partition("{")[0]
    addresses = []
    for attribute, index in _ATTRIBUTE.findall(parameters):
        if attribute == "buffer":
            addresses.append(f"cells + {index}")
        elif attribute in _POSITIONS:
            addresses.append(_POSITIONS[attribute])
        else:
            raise running.lacking(f"the attribute [[{attribute}]]", "", FEATURE)
    return addresses


def _check_limits(launch: Launch) -> None:
    """Raises DeviceError for a launch that every Apple GPU would refuse."""
    threads = math.prod(launch.block)
    if threads > _MOST_THREADS:
        raise DeviceError(
            f"{launch.kernel} has {threads} threads, and maxTotalThreadsPerThreadgroup is at most "
            f"{_MOST_THREADS}"
        )
    pointers = sum(type(argument) is int for argument in launch.arguments)
    has_scalars = pointers < len(launch.arguments)
    if pointers + has_scalars > _MOST_BUFFERS:
        raise DeviceError(f"{launch.kernel} takes more than Metal's {_MOST_BUFFERS} buffers")
    shared = _shared_bytes(launch.source, launch.kernel)
    if shared > _MOST_SHARED_BYTES:
        raise DeviceError(
            f"{launch.kernel} has {shared} bytes of threadgroup memory, and Apple's GPUs allow "
            f"{_MOST_SHARED_BYTES}"
        )


def _shared_bytes(source: str, kernel: str) -> int:
    """The size of a kernel's threadgroup arrays, without any padding between them."""
    program = source.rpartition(f"// Function: {kernel}\n")[2].partition("// Function: ")[0]
    return sum(map(rewriting.array_bytes, _SHARED.finditer(program)))
