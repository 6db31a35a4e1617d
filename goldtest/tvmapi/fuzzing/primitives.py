"""Draws schedule primitives as steps of RUN, each of which finds its own blocks and loops.

Left out is all that leaves correctness to the caller: the `unsafe_` primitives,
`disable_predication`, and annotations that state facts. gpu_schedules.py binds threads.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from random import Random

from goldtest.tvmapi.host import s_tir, tirx, tvm
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.types import Module, Node, Schedule

# 0.27 moved blocks to s_tir.
_PREFIX = "schedule(lambda sch: "
_CALLED = re.compile(r"\bsch\.(?!get|work_on|sample_|mod\b|show)(\w+)\(")
# These only rearrange loops, so what goes wrong after them is the fault of what follows.
PLAIN_PRIMITIVES = frozenset(
    {"split", "fuse", "reorder", "add_unit_loop", "unroll", "annotate", "bind"}
)


class _Picker:
    """Picks the operands of a primitive, around one block. Raises IndexError if there is none."""

    def __init__(self, schedule: Schedule, names: list[str], random: Random) -> None:
        self.random = random
        self._schedule = schedule
        self._names = names
        self._name = random.choice(names)
        self._handle = schedule.get_sblock(self._name)
        self._node = schedule.get(self._handle)
        self.block = f'"{self._name}"'
        self.loops = f"sch.get_loops({self.block})"

    @property
    def depth(self) -> int:
        return len(self._schedule.get_loops(self._handle))

    @property
    def axes(self) -> int:
        return len(self._node.iter_vars)

    def loop(self) -> str:
        return f"{self.loops}[{self.random.choice(range(self.depth))}]"

    def inner_loop(self) -> str:
        return f"{self.loops}[-1]"

    def loop_of(self, relation: str) -> str:
        """A loop around one of the block's "consumers" or "producers", or around any block."""
        related = getattr(self._schedule, f"get_{relation}")(self._handle)
        names = [str(self._schedule.get(block).name_hint) for block in related]
        name = self.random.choice(names if self.random.random() < 0.9 else self._names)
        depth = len(self._schedule.get_loops(self._schedule.get_sblock(name)))
        return f'sch.get_loops("{name}")[{self.random.choice(range(depth))}]'

    def consumer(self) -> str:
        block = self.random.choice(self._schedule.get_consumers(self._handle))
        return f'"{self._schedule.get(block).name_hint}"'

    def read(self) -> int:
        return self.random.choice(range(len(self._node.reads)))

    def rank_of_temporary(self) -> int:
        """The rank of the buffer that the block writes, unless callers can see its layout."""
        region = self._node.writes[0]
        buffer = _buffer_of(region)
        (function,) = self._schedule.mod.functions.values()
        parameters = [*function.params, *getattr(function, "buffer_map", {}).values()]
        if any(buffer.same_as(parameter) for parameter in parameters):
            raise IndexError("the buffer is a parameter")
        return len(region.region)

    def factor(self) -> int:
        return self.random.choice((1, 2, 2, 2, 3, 3, 4, 5))

    def scope(self) -> str:
        return self.random.choice(('"global"', '"local"'))

    def flag(self, name: str, usual: bool) -> str:
        return f", {name}={not usual}" if self.random.random() < 0.25 else ""

    def index_map(self, rank: int) -> str:
        """A one-to-one map of `rank` indices: they are permuted, and one may be split or moved."""
        names = [f"i{number}" for number in range(rank)]
        results = self.random.sample(names, rank)
        place = self.random.choice(range(rank))
        index, factor, roll = results[place], self.random.choice((2, 2, 3, 4)), self.random.random()
        if roll < 0.4:
            results[place] = f"{index} // {factor}"
            results.append(f"{index} % {factor}")
        elif roll < 0.5:
            results[place] = f"{index} + {factor}"
        return f"lambda {', '.join(names)}: [{', '.join(results)}]"


def _split(pick: _Picker) -> str:
    factors = [None, pick.factor()]
    if pick.random.random() < 0.15:
        factors.append(pick.factor())
    if pick.random.random() < 0.3:
        pick.random.shuffle(factors)
    return f"{pick.loop()}, {factors}{pick.flag('preserve_unit_iters', True)}"


def _fuse(pick: _Picker) -> str:
    first = pick.random.choice(range(pick.depth - 1))
    return f"*{pick.loops}[{first}:{first + 2}]{pick.flag('preserve_unit_iters', True)}"


def _reorder(pick: _Picker) -> str:
    outer = pick.random.choice(range(pick.depth - 1))
    inner = pick.random.choice(range(outer + 1, pick.depth))
    return f"{pick.loops}[{inner}], {pick.loops}[{outer}]"


def _moved(pick: _Picker, relation: str) -> str:
    return f"{pick.block}, {pick.loop_of(relation)}{pick.flag('preserve_unit_loops', False)}"


def _transform_layout(pick: _Picker) -> str:
    index_map = pick.index_map(pick.rank_of_temporary())
    padding = ", pad_value=0" if pick.random.random() < 0.4 else ""
    return f'{pick.block}, ("write", 0), {index_map}{padding}'


def _storage_align(pick: _Picker) -> str:
    axis = pick.random.choice(range(pick.rank_of_temporary() - 1))
    return f"{pick.block}, 0, {axis}, {pick.factor() + 1}, 1"


def _reindex(pick: _Picker) -> str:
    buffer = pick.random.choice(('("write", 0)', f'("read", {pick.read()})'))
    return f"{pick.block}, {buffer}"


def _reindex_cache(pick: _Picker, index: int) -> str:
    return f"{pick.block}, {index}, {pick.scope()}, {pick.index_map(pick.axes)}"


# Each primitive with its weight, and what writes its arguments.
_PRIMITIVES: dict[str, tuple[int, Callable[[_Picker], str]]] = {
    "split": (10, _split),
    "fuse": (6, _fuse),
    "reorder": (6, _reorder),
    "add_unit_loop": (1, lambda p: p.loop()),
    "merge": (3, lambda p: f"{p.loop()}, {p.loop_of('consumers')}"),
    "loop_partition": (1, lambda p: f"{p.loop()}, [{p.factor()}, None]"),
    "parallel": (3, lambda p: p.loop()),
    "vectorize": (3, lambda p: p.inner_loop()),
    "unroll": (1, lambda p: p.loop()),
    "annotate": (1, lambda p: f'{p.loop()}, "pragma_auto_unroll_max_step", 16'),
    "compute_at": (12, lambda p: _moved(p, "consumers")),
    "reverse_compute_at": (12, lambda p: _moved(p, "producers")),
    "compute_inline": (4, lambda p: p.block),
    "reverse_compute_inline": (5, lambda p: p.block),
    "fuse_reduction_epilogue": (2, lambda p: f"{p.block}, {p.consumer()}"),
    "cache_read": (3, lambda p: f"{p.block}, {p.read()}, {p.scope()}"),
    "cache_write": (3, lambda p: f"{p.block}, 0, {p.scope()}"),
    "cache_inplace": (1, lambda p: f"{p.block}, {p.read()}, {p.scope()}"),
    "cache_index": (1, lambda p: f'{p.block}, "global"'),
    "reindex": (1, _reindex),
    "reindex_cache_read": (1, lambda p: _reindex_cache(p, p.read())),
    "reindex_cache_write": (1, lambda p: _reindex_cache(p, 0)),
    "decompose_reduction": (5, lambda p: f"{p.block}, {p.loop()}"),
    "rfactor": (5, lambda p: f"{p.loop()}, {p.random.choice((0, -1))}"),
    "decompose_padding": (4, lambda p: f"{p.block}, {p.loop()}"),
    "pad_einsum": (2, lambda p: f"{p.block}, {[p.factor() for _ in range(p.axes)]}"),
    "blockize": (2, lambda p: p.loop() + p.flag("preserve_unit_iters", True)),
    "rolling_buffer": (3, lambda p: f"{p.block}, 0"),
    "storage_align": (1, _storage_align),
    "set_scope": (1, lambda p: f'{p.block}, 0, "local"'),
    "transform_layout": (3, _transform_layout),
    "transform_block_layout": (1, lambda p: f"{p.block}, {p.index_map(p.axes)}"),
    "reorder_block_iter_var": (1, lambda p: f"{p.block}, {p.random.sample(range(p.axes), p.axes)}"),
}
_NAMES = [name for name in _PRIMITIVES if s_tir and hasattr(s_tir.Schedule, name)]
_WEIGHTS = [_PRIMITIVES[name][0] for name in _NAMES]


class PrimitiveSource:
    """Draws primitives for a module of one PrimFunc."""

    def __init__(self, module: Module) -> None:
        self._module = module
        blocks = nodes.find(module["main"].body, _block_class())
        names = [str(block.name_hint) for block in blocks]
        self._names = [name for name in names if name != "root" and names.count(name) == 1]

    def draw(self, random: Random) -> str | None:
        """A step that TVM may well refuse; None if the module has no operands for the one drawn."""
        name = random.choices(_NAMES, _WEIGHTS)[0]
        try:
            arguments = _PRIMITIVES[name][1](_Picker(self._schedule, self._names, random))
        except (IndexError, s_tir.ScheduleError, tvm.error.InternalError):
            return None
        return step_of(f"{name}({arguments})")

    @cached_property
    def _schedule(self) -> Schedule:
        return _schedule_of(self._module)


@dataclass(frozen=True)
class PlainNest:
    """A block under a loop for each of its axes, the spatial first. `reads` names buffers."""

    block: str
    spatial: int
    reduced: int
    reads: tuple[str, ...]


def plain_nests(module: Module) -> list[PlainNest]:
    """The blocks of a module that `can_schedule`. Empty unless each is alone in plain loops."""
    schedule = _schedule_of(module)
    nests = []
    for handle in schedule.get_child_blocks(schedule.get_sblock("root")):
        block, loops = schedule.get(handle), schedule.get_loops(handle)
        kinds = "".join("S?R"[min(int(axis.iter_type), 2)] for axis in block.iter_vars)
        if len(loops) != len(kinds) or not re.fullmatch("S+R*", kinds):
            return []
        if len(nodes.find(schedule.get(loops[0]), _block_class())) > 1:
            return []
        reads = tuple(nodes.name(_buffer_of(region)) for region in block.reads)
        nests.append(PlainNest(str(block.name_hint), kinds.count("S"), kinds.count("R"), reads))
    return nests


def step_of(call: str) -> str:
    """The step that calls a method of a schedule."""
    return f"{_PREFIX}sch.{call})"


def _buffer_of(region: Node) -> Node:
    buffer = getattr(region, "buffer", None)
    return region.source if buffer is None else buffer


def _schedule_of(module: Module) -> Schedule:
    """A schedule as users make it, without the checks of `debug_mask`, and quick to refuse."""
    return s_tir.Schedule(module, error_render_level="none")


def can_schedule(module: Module) -> bool:
    """Whether the module is one PrimFunc `main` of blocks that TVM accepts for a schedule."""
    if (
        not s_tir
        or modules.function_names(module) != ["main"]
        or not modules.is_prim_func(module["main"])
    ):
        return False
    body = module["main"].body
    return nodes.kind(body) == "SBlockRealize" and len(nodes.find(body, _block_class())) > 1


def is_primitive(step: str) -> bool:
    """Whether a step is a schedule of the form that `PrimitiveSource` draws."""
    return step.startswith(_PREFIX)


def apply_primitive(step: str, module: Module) -> Module:
    """Runs a step for which `is_primitive` holds. Raises what TVM raises."""
    schedule = _schedule_of(module)
    eval(step.removeprefix("schedule"), {})(schedule)
    return schedule.mod


def primitives_in(code: str) -> list[str]:
    """The names of the primitives that Python code calls on a schedule named `sch`."""
    return _CALLED.findall(code)


def _block_class() -> type:
    found: type = getattr(s_tir, "SBlock", None) or tirx.SBlock
    return found
