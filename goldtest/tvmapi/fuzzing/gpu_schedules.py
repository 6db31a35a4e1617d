"""Draws schedules for a GPU, as steps of RUN: TVM's own rules, or primitives that bind threads."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from goldtest.tvmapi.fuzzing import primitives
from goldtest.tvmapi.types import Module

_DLIGHT_RULES = ("Matmul", "GEMV", "Reduction", "GeneralReduction", "Transpose", "Fallback")
_THREADS = (2, 3, 4, 4, 8, 32, 48)


def automatic(random: Random) -> str:
    """A step that schedules any kernel for the current target."""
    if random.random() < 0.2:
        return "s_tir.DefaultGPUSchedule"
    rules = _DLIGHT_RULES[random.randrange(len(_DLIGHT_RULES)) :]
    return f"dl.ApplyDefaultSchedule({', '.join(f'dl.gpu.{rule}()' for rule in rules)})"


def by_hand(module: Module, random: Random) -> Iterator[str]:
    """Primitives that make a kernel of each block. There are none unless each has its own loops."""
    for nest in primitives.plain_nests(module):
        for call in _calls_for(nest, random):
            yield primitives.step_of(call)


def _calls_for(nest: primitives.PlainNest, random: Random) -> Iterator[str]:
    block = f'"{nest.block}"'
    loops = f"sch.get_loops({block})"
    if nest.spatial > 1:
        yield f"fuse(*{loops}[:{nest.spatial}])"
    if nest.reduced > 1:
        yield f"fuse(*{loops}[1:])"
    reduces_across_threads = nest.reduced and random.random() < 0.5
    axes: dict[str, int | None] = {"blockIdx.x": None}
    if random.random() < 0.2:
        axes["vthread.x"] = 2
    if not reduces_across_threads:
        axes["threadIdx.x"] = random.choice(_THREADS)
    elif random.random() < 0.6:
        axes["threadIdx.y"] = random.choice((2, 3, 4))
    vector = [random.choice((2, 4))] if not nest.reduced and random.random() < 0.3 else []
    if len(axes) > 1 or vector:
        yield f"split({loops}[0], {[*axes.values(), *vector]})"
    for position, axis in enumerate(axes):
        yield f'bind({loops}[{position}], "{axis}")'
    if reduces_across_threads:
        axes["threadIdx.x"] = random.choice(_THREADS)
        yield f"split({loops}[-1], [None, {axes['threadIdx.x']}])"
        yield f'bind({loops}[-1], "threadIdx.x")'
        return
    innermost = f"{loops}[{len(axes) - 1}]"
    if nest.reads and random.random() < 0.5:
        read = random.randrange(len(nest.reads))
        cache = f'sch.cache_read({block}, {read}, "shared")'
        place = f"{loops}[-1]" if nest.reduced and random.random() < 0.5 else innermost
        yield f"compute_at({cache}, {place}, preserve_unit_loops=True)"
        if random.random() < 0.7:
            copy = f'sch.get_loops("{nest.reads[read]}_shared")[-1]'
            yield f'bind(sch.split({copy}, [None, {axes["threadIdx.x"]}])[1], "threadIdx.x")'
    if random.random() < 0.3:
        yield f'reverse_compute_at(sch.cache_write({block}, 0, "local"), {innermost})'
    if vector:
        yield f"vectorize({loops}[-1])"
    elif nest.reduced and random.random() < 0.3:
        yield f"decompose_reduction({block}, {loops}[-1])"
