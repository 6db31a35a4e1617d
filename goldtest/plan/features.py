"""The features that conditions may name, as far as that is known without TVM."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failure, Kind, suggest
from goldtest.suite import Suite
from goldtest.syntax.nodes import VIAS, VMS, Feature, Logic

CPU_KINDS = ("llvm", "c")
GPU_KINDS = ("cuda", "nvptx", "rocm", "opencl", "metal", "vulkan", "webgpu")
KINDS = (*CPU_KINDS, *GPU_KINDS, "hexagon", "trn", "ext_dev", INTERPRETER)
TOOLS = ("rpc", "oclgrind", "nvcc", "cuda_on_cpu", "metal_on_cpu")
PLATFORMS = ("linux", "darwin", "macos", "windows", "x86_64", "aarch64")
CONSTANTS = ("*", "true", "false")
VERSIONED = ("tvm", "llvm", "python")
KEYED = ("target", "module", "env", "func", "via", "vm")


def plain_names(suite: Suite) -> list[str]:
    """The features that take no value, the suite's own included."""
    return [
        *KINDS,
        *TOOLS,
        *PLATFORMS,
        *CONSTANTS,
        "exec",
        "prove",
        *suite.features,
        *suite.targets,
    ]


def leaves(expression: Feature | Logic) -> Iterator[Feature]:
    """The features that a condition mentions."""
    if isinstance(expression, Feature):
        yield expression
    else:
        for operand in expression.operands:
            yield from leaves(operand)


def problem(feature: Feature, suite: Suite, targets: Collection[str]) -> Failure | None:
    """Why a feature can never be judged. `targets` are the names that the case's tests carry."""
    name, value = feature.name, feature.value
    message, hint = "", ""
    if not feature.operator:
        if name not in plain_names(suite):
            message = f"unknown feature '{name}'"
            hint = (
                suggest(name, plain_names(suite)) or "declare it under [features] in goldtest.toml"
            )
            if name in (*VERSIONED, *KEYED):
                hint = (
                    f"write it as in `{name}>=1.0`" if name in VERSIONED else f"write `{name}=...`"
                )
    elif name in VERSIONED:
        if not all(part.isascii() and part.isdecimal() for part in value.split(".")):
            message, hint = f"'{value}' is not a version", "write numbers, as in `tvm>=0.27`"
    elif name not in KEYED:
        message, hint = f"unknown feature '{name}'", suggest(name, (*VERSIONED, *KEYED))
    elif feature.operator != "=":
        message, hint = f"'{name}' takes '=' alone", f"write `{name}={value}` or `!{name}={value}`"
    else:
        choices = {"target": (*KINDS, *suite.targets, *targets), "via": VIAS, "vm": VMS}.get(name)
        if choices is not None and value not in choices:
            message, hint = f"unknown {name} '{value}'", suggest(value, choices)
    return Failure(Kind.MISTAKE, message, feature.span, hint=hint) if message else None
