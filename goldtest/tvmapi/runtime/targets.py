"""TVM's targets."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path

from goldtest.failure import Span, mistake, suggest
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import host as host_tvm
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.types import Target


@functools.cache
def kinds() -> frozenset[str]:
    return frozenset(str(kind) for kind in tvm.target.Target.list_kinds())


def has_llvm() -> bool:
    return registry.find("target.build.llvm") is not None


def kind_of(target: Target) -> str:
    return str(target.kind.name)


def make(
    spec: Target | str, attributes: Mapping[str, object], host: Target | str | None, span: Span
) -> Target:
    """A Target from a kind, a tag, a table or another Target. Raises Mistake."""
    if isinstance(spec, str) and spec not in kinds() and not spec.lstrip().startswith("{"):
        tags = [str(tag) for tag in tvm.target.list_tags() or ()]
        if spec not in tags:
            hint = suggest(spec, [*kinds(), *tags])
            if " -" in spec:
                hint = 'write attributes as in llvm(mcpu="skylake")'
            raise mistake(f"unknown target '{spec}'", span, hint)
    try:
        if attributes:
            if not (isinstance(spec, str) and spec in kinds()):
                spec = dict(tvm.target.Target(spec).export())
            spec = {**({"kind": spec} if isinstance(spec, str) else spec), **attributes}
        return tvm.target.Target(spec, host)
    except Exception as error:
        reason = str(error).strip().split("\n")[-1]
        raise mistake(f"TVM refuses this target: {reason}", span) from None


def is_cpu(target: Target) -> bool:
    return bool(target.get_target_device_type() == tvm.cpu().dlpack_device_type())


def is_gpu(target: Target) -> bool:
    return "gpu" in target.keys


def host_of(target: Target) -> Target | None:
    """The target of the code that a caller enters; None if TVM is left to choose."""
    if target.host is not None:
        return target.host
    return target if is_cpu(target) else None


def triple(target: Target) -> str:
    """The LLVM triple of the host code; empty if that is not stated."""
    host = host_of(target)
    return "" if host is None else str(host.attrs.get("mtriple", ""))


def other_platform(target: Target) -> bool:
    """Whether the host code is for another architecture or system than this machine's."""
    if not triple(target) or not has_llvm():
        return False
    return _platform(triple(target)) != _platform(host_tvm.llvm.get_system_triple())


def foreign(target: Target) -> str | None:
    """Why this machine's processor cannot run the target's host code, or None if it can."""
    host = host_of(target)
    if host is None or kind_of(host) != "llvm" or not has_llvm():
        return None
    if other_platform(target):
        return f"the code is for {triple(target)}, which this machine is not"
    if "mcpu" in host.attrs or "mattr" in host.attrs:
        wanted = set(map(str, host_tvm.llvm.get_cpu_features(host)))
        wanted |= {str(a)[1:] for a in host.attrs.get("mattr", ()) if str(a).startswith("+")}
        if lacking := sorted(filter(_lacks, wanted)):
            return f"this processor lacks {', '.join(lacking)}"
    return None


def hosted_here(target: Target) -> Target:
    """The target, or one with this machine as its host if that cannot run its host code."""
    if not foreign(target):
        return target
    here = tvm.target.Target("llvm")
    return here if is_cpu(target) else target.with_host(here)


def _platform(name: str) -> tuple[str, list[str]]:
    name = name.replace("arm64", "aarch64").replace("amd64", "x86_64").replace("macos", "darwin")
    systems = [word for word in ("android", "linux", "darwin", "ios", "windows") if word in name]
    return name.partition("-")[0], systems


def _lacks(feature: str) -> bool:
    # LLVM also lists tuning hints, so only the extensions that kernels are built on are judged.
    flags = _processor_flags()
    judged = feature.startswith(("avx", "amx")) or feature in ("fma", "f16c", "sve", "sve2", "sme")
    return judged and bool(flags) and feature.replace("-", "") not in flags


@functools.cache
def _processor_flags() -> frozenset[str]:
    try:
        return frozenset(Path("/proc/cpuinfo").read_text().replace("_", "").split())
    except OSError:
        return frozenset()
