"""Which barriers a kernel is taken to have, though they are not written.

TVM's build puts barriers around the uses of shared memory, in the pass ThreadSync. They are
implied only while that is still to come.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from goldtest.semantics.model import Module, tir, walk

#: The scopes for which a build runs ThreadSync, in its order.
SHARED_SCOPES = ("shared", "shared.dyn")


@dataclass(frozen=True)
class BarrierHistory:
    """What is known of a module's barriers from outside its text.

    `functions` placed their own in the input. ThreadSync has run for the scopes in `synced`.
    `never` says why the build that follows does not run ThreadSync, if it does not.
    """

    functions: frozenset[str] = frozenset()
    synced: frozenset[str] = frozenset()
    never: str = ""


def functions_with_own_barriers(module: Module) -> frozenset[str]:
    """The functions that have a barrier, or to which no build would add one."""
    return frozenset(
        name
        for name, function in module.functions.items()
        if isinstance(function, tir.PrimFunc)
        and (function.hand_threaded or _barrier_scopes(walk.statements(function.body)))
    )


def why_not_implied(
    function: tir.PrimFunc, kernel: tir.For, scope: str, is_volatile: bool, history: BarrierHistory
) -> str | None:
    """Why a kernel has no barriers but the written ones for some shared memory. None if it has."""
    if function.hand_threaded:
        return "no build adds any to a TIRx or hand-threaded kernel"
    if scope in history.synced:
        return "ThreadSync has run"
    if not function.gets_barriers:
        if function.name in history.functions:
            return "the input places its own"
        if _has_own_barriers(function, kernel, scope, is_volatile):
            return "the kernel has its own"
    if history.never:
        return history.never
    return "the kernel is split from its host" if function.convention == "kernel" else None


def implied_scopes(
    function: tir.PrimFunc, kernel: tir.For, history: BarrierHistory
) -> frozenset[str]:
    """The scopes in which all memory has implied barriers. That of a warp always has."""
    return frozenset({"warp"}) | {
        scope
        for scope in SHARED_SCOPES
        if why_not_implied(function, kernel, scope, True, history) is None
    }


def _has_own_barriers(
    function: tir.PrimFunc, kernel: tir.For, scope: str, is_volatile: bool
) -> bool:
    placed = _barrier_scopes(walk.statements(kernel))
    statements = list(walk.statements(function.body))
    allocations = [stmt for stmt in statements if isinstance(stmt, tir.Allocate)]
    # A lowered allreduce brings barriers just for its own buffers, which are volatile.
    if not placed or (not is_volatile and any(each.is_volatile for each in allocations)):
        return False
    # ThreadSync serves one scope at a time, and its barriers name that scope.
    return scope in placed or placed.isdisjoint(each.buffer.scope for each in allocations)


def _barrier_scopes(statements: Iterable[tir.Stmt]) -> set[str]:
    found = set()
    for stmt in statements:
        match stmt:
            case tir.Evaluate(
                value=tir.Intrinsic(name="tvm_storage_sync", args=(tir.Text(value=scope), *_))
            ) if scope in SHARED_SCOPES:
                found.add(scope)
    return found
