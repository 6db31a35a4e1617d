"""Gives the modules that lie between the passes of a pipeline or a build."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import tvm_ffi

from goldtest.tvmapi.host import host, relax, tvm
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.passes import catalog, context
from goldtest.tvmapi.passes.meaning import THREAD_SYNC
from goldtest.tvmapi.types import Module, Node


@contextmanager
def recording(
    settings: context.Settings, required: tuple[str, ...] = ()
) -> Iterator[list[tuple[str, Module]]]:
    """Enters a PassContext that lists each pass that changes its module, with what it made.

    A pass that only runs other passes is left out. So are the instruments of `settings`.
    ThreadSync is always listed, since it can be wrong by changing nothing.
    """
    made: list[tuple[str, Module]] = []
    fingerprints: list[int] = []

    class Recorder:
        def run_before_pass(self, mod: Module, info: Node) -> None:
            fingerprints.append(modules.fingerprint(mod))

        def run_after_pass(self, mod: Module, info: Node) -> None:
            after = modules.fingerprint(mod)
            is_listed = bool(made) and modules.fingerprint(made[-1][1]) == after
            if (after != fingerprints.pop() and not is_listed) or info.name == THREAD_SYNC:
                made.append((str(info.name), mod.clone()))

    recorder = host.pass_instrument(Recorder)()
    with context.pass_context(replace(settings, instruments=[recorder]), required):
        yield made


def overlaid(whole: Module, part: Module) -> Module:
    """`whole` with the functions of `part`, as a build lowers kernels apart from callers."""
    merged = whole.clone()
    present = modules.function_names(whole)
    for variable, function in part.functions_items():
        name = str(variable.name_hint)
        merged[whole.get_global_var(name) if name in present else variable] = function
    return merged


def thread_sync_changes(module: Module, scope: str) -> bool:
    """Whether TVM's ThreadSync would place a barrier for a scope."""
    try:
        with tvm.transform.PassContext():
            synced = catalog.catalog()[THREAD_SYNC](scope)(module.clone())
    except Exception:
        # Any error says that the pass cannot serve this module.
        return False
    return not tvm_ffi.structural_equal(module, synced, True)


def barrier_count(module: Module) -> int:
    """How many barriers are written in a module."""
    calls = nodes.find(list(module.functions.values()), host.classes["Call"])
    return sum(getattr(call.op, "name", "") == "tirx.tvm_storage_sync" for call in calls)


def with_mark(module: Module, mark: str) -> Module:
    """The module with an attribute on each function, such as GUARDED."""
    marked = module.clone()
    for variable, function in module.functions_items():
        marked[variable] = function.with_attr(mark, True)
    return marked


def legalized(module: Module, skipped: Sequence[str] = ()) -> Module:
    """The module after LegalizeOps; the module itself if it has no Relax, or if that fails."""
    if not modules.has_relax(module):
        return module
    try:
        return relax.transform.LegalizeOps(skip_ops=list(skipped))(module.clone())
    except Exception:
        return module
