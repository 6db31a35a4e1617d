"""The state of a running PrimFunc. The other files of this folder act on it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.implied_barriers import SHARED_SCOPES
from goldtest.semantics.interpreter.execution import Execution, TermCondition
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Poisoned, Value
from goldtest.semantics.interpreter.tir.facts import Facts, KernelFacts, Name
from goldtest.semantics.interpreter.tir.lanes import (
    Lane,
    Mask,
    Moment,
    at,
    both,
    first_lane,
    lane_number,
    negate,
)
from goldtest.semantics.interpreter.tir.ordering import Ordering
from goldtest.semantics.interpreter.tir.races import AccessLog
from goldtest.semantics.interpreter.tir.views import Pointer, View
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.gpu import CLUSTER_THREADS
from goldtest.semantics.model.types import BOOL
from goldtest.semantics.outcome import (
    BULK_FACTOR,
    CheckKind,
    Faulted,
    InputDependence,
    Site,
    Stop,
    unsupported,
)

# Evaluating a node takes about as long as this many more lanes would.
NODE_COST = 300
MOST_LANES = 1 << 16

Handler: TypeAlias = Callable[["Machine", Any], Value]
"""Evaluates or executes one class of node."""


@dataclass
class Frame:
    """One call of a function. `inputs` has the scalar parameters of the entry function."""

    function: tir.PrimFunc
    facts: Facts
    axes: int
    variables: dict[Name, Value] = field(default_factory=dict)
    inputs: frozenset[tir.Var] = frozenset()
    launch: Mapping[str, int] = field(default_factory=dict)
    returned: Value = None
    reads_input: dict[tir.Expr, bool] = field(default_factory=dict)

    def dependence(self, *exprs: tir.Expr, valid: range | None = None) -> InputDependence | None:
        """The inputs whose data flows into the expressions. None if there are none."""
        found: set[str] = set()
        for name in self.facts.flowing_into(*exprs):
            if name in self.inputs:
                found.add(name.name)
            if isinstance(view := self.variables.get(name), View):
                found |= view.data.memory.inputs
        return InputDependence(tuple(sorted(found)), valid) if found else None


@dataclass
class KernelState:
    """The blocks and threads of a launch. All threads of a block lie along the loop axis `axis`.

    `indices` and `extents` are by thread name. `open` has the thread loops that have been entered.
    `between_barriers` logs what threads did since the last barrier, and `between_block_barriers`
    since the last that was not a warp's. While `narrowed`, the axis has only some of the threads.
    `unsynced` says, by scope and volatility, why some shared memory has no implied barriers.
    `shared` has the first allocation of each shared buffer, and `addressed` those whose addresses
    were taken as numbers.
    """

    facts: KernelFacts
    axis: int
    threads: Array
    warp_size: int
    indices: dict[str, Value]
    extents: dict[str, int]
    unsynced: Mapping[tuple[str, bool], str]
    open: tuple[tir.For, ...] = ()
    watched: bool = False
    narrowed: bool = False
    finished: Mask = False
    shared: dict[tir.Buffer, Memory] = field(default_factory=dict)
    addressed: list[Pointer] = field(default_factory=list)
    between_barriers: AccessLog = field(default_factory=AccessLog)
    between_block_barriers: AccessLog = field(default_factory=AccessLog)

    def implies_barriers(self, memory: Memory) -> bool:
        """Whether stores to `memory` have barriers around them that are not written."""
        if memory.scope in SHARED_SCOPES:
            return (memory.scope, memory.is_volatile) not in self.unsynced
        return memory.scope == "warp"

    @property
    def blocks_per_cluster(self) -> int:
        return math.prod(self.extents.get(name, 1) for name in CLUSTER_THREADS)

    @property
    def threads_per_matrix(self) -> int:
        """How many threads share a fragment. A schedule may leave the loop over them implicit."""
        return min(self.warp_size, self.extents.get("threadIdx.x", 1))


class Machine:
    """Runs statements for many iterations at once: see `lanes.py`.

    `mask` has the lanes that run. `guard` is what must hold of the inputs for them to run, where
    those are terms. `jumped` has the lanes that wait for the end of a loop or function. `logs` has
    one entry for each loop that runs side by side, and `trials` counts those that are serial.
    Where there is an `ordering`, it finds the races between threads in place of the kernel's logs.
    """

    def __init__(self, execution: Execution, frame: Frame, handlers: Mapping[type, Handler]):
        self.execution = execution
        self.arithmetic = execution.arithmetic
        self.symbolic = execution.symbolic
        self.frame = frame
        self.statement: int | None = None
        self.loops: tuple[tuple[str, Value], ...] = ()
        self.shape: tuple[int, ...] = (1,)
        self.lanes = 1
        self.mask: Mask = True
        self.guard: Value = True
        self.jumped: dict[str, Mask] = {}
        self.logs: list[AccessLog] = []
        self.trials = 0
        self.racing = 0
        self.in_order: set[tir.For] = set()
        self.not_folded: set[tir.For] = set()
        self.kernel: KernelState | None = None
        self.ordering: Ordering | None = None
        self.virtual_threads: dict[str, Value] = {}
        self.reduce_scope: tir.ReduceScope | None = None
        self.fragment_shapes: dict[tir.Buffer, tuple[int, int]] = {}
        self.calls = 0
        self.time = 0
        self.nodes = 0
        # The larger budget of a run in bulk is for large arrays, and not for more steps.
        self.node_cost = NODE_COST * (BULK_FACTOR if execution.settings.in_bulk else 1)
        self._handlers = handlers

    def evaluate(self, expr: tir.Expr) -> Value:
        self.nodes += 1
        return self._handlers[type(expr)](self, expr)

    def execute(self, stmt: tir.Stmt) -> None:
        self.statement = stmt.number
        self._handlers[type(stmt)](self, stmt)
        self.execution.spend((self.nodes + 1) * self.node_cost + self.nodes * self.lanes)
        self.nodes = 0

    @property
    def axes(self) -> int:
        """The number of loops that run side by side."""
        return len(self.shape) - 1

    def now(self) -> Moment:
        return Moment(self.frame.function.name, self.statement, self.loops)

    def restore(self, mask: Mask) -> None:
        """Lets the lanes of `mask` run again, but for those that have jumped."""
        for waiting in self.jumped.values():
            mask = both(mask, negate(waiting))
        self.mask = mask

    def defined(self, expr: tir.Expr, use: str) -> Value:
        """The value of `expr`. Poison is a fault, and `use` says what it reached."""
        if self.ordering is not None and self.ordering.transfer is not None:
            # An asynchronous copy has its indices and conditions before it starts.
            with self.ordering.at_once():
                return self.defined(expr, use)
        value = self.evaluate(expr)
        if type(value) is Poisoned:
            codes = value.codes
            self.check(codes != 0, lambda lane: self._used(at(codes, lane), use, expr))
            value = value.value
        if self.symbolic and self.arithmetic.is_symbolic(value):
            self.require(self.arithmetic.is_defined(value))
        return value

    def integer(self, expr: tir.Expr, use: str) -> Value:
        """As `defined`, for a value that cannot be a term."""
        value = self.defined(expr, use)
        if self.symbolic and self.arithmetic.is_symbolic(value):
            raise unsupported(f"{use} that depends on the data")
        if isinstance(value, np.ndarray) and value.dtype != np.int64:
            return value.astype(np.int64)
        return value

    def check(
        self, bad: Mask, describe: Callable[[Lane], Faulted], check: CheckKind | None = None
    ) -> None:
        """Ends the run if a running lane is `bad`. Where that depends on terms, it is recorded."""
        if self.symbolic and (self.guard is not True or self.arithmetic.is_symbolic(bad)):
            self.require(self.arithmetic.call("not", BOOL, [bad]), check)
            return
        bad = both(self.mask, bad)
        if bad is not False:
            raise Stop(replace(describe(first_lane(bad)), check=check))

    def require(self, condition: Value, check: CheckKind | None = None) -> None:
        """Records a condition on terms that has to hold in the running lanes."""
        runs = self.arithmetic.binary("and", BOOL, self.mask, self.guard)
        holds = self.arithmetic.select(runs, condition, True, BOOL)
        self.execution.conditions.append(TermCondition(holds, check))

    def poison(self, bad: Mask, describe: Callable[[Lane], Faulted], flag: int = 0) -> Value:
        """New codes for the running lanes that are `bad`. None if there are none."""
        running = both(self.mask, bad)
        if running is False:
            return None
        shape = np.broadcast_shapes(np.shape(bad), np.shape(self.mask))
        count = int(np.prod(shape))
        start = self.execution.origins.add(count, lambda rank: describe(lane_number(rank, shape)))
        return ((np.arange(count).reshape(shape) + (start | flag)) * running)[()]

    def record_branch(self, condition: tir.Expr, value: Value) -> None:
        # The checks of arguments in a packed function are not the user's branches.
        if not self.symbolic and self.frame.function.convention != "packed":
            was_true = both(self.mask, value) is not False
            was_false = both(self.mask, negate(value)) is not False
            site = Site(self.frame.function.name, self.statement)
            frame = self.frame
            if condition not in frame.reads_input:
                frame.reads_input[condition] = frame.dependence(condition) is not None
            text, reads_input = frame.facts.text(condition), frame.reads_input[condition]
            self.execution.branch(site, text, was_true, was_false, reads_input)

    def _used(self, code: int, use: str, expr: tir.Expr) -> Faulted:
        stop = self.execution.origins.fault(code, f"{use}, {walk.show(expr)}")
        if not isinstance(stop.outcome, Faulted):
            raise stop
        return stop.outcome
