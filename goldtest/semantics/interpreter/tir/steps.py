"""Flattens the statements around the waits of a kernel into a list of steps."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field

from goldtest.semantics.interpreter.tir.facts import is_thread_loop
from goldtest.semantics.model import gpu, tir, walk
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.tiles import WHOLE_BLOCK, TileStmt
from goldtest.semantics.model.types import BOOL, INT32
from goldtest.semantics.outcome import unsupported

_ZERO = tir.Const(INT32, 0)
_FALSE = tir.Const(BOOL, 0)
_OF_WARPS = (
    "tvm_warp_shuffle",
    *(GpuOp.WARP_REDUCE.value, GpuOp.MMA.value, GpuOp.ELECT.value),
    *(GpuOp.LOAD_MATRICES.value, GpuOp.STORE_MATRICES.value),
)
_OF_BLOCKS = ("tvm_storage_sync", "tvm_thread_allreduce", GpuOp.BLOCK_REDUCE.value)


@dataclass
class KernelStep:
    """Runs `stmt`, or else goes to the step `target` where `condition` is false.

    `loops` are around it, and `jumps` says where their `break` and `continue` lead. A name that it
    binds is used by the steps in `scope`. Runs of `group` threads should do it together.
    """

    stmt: tir.Stmt
    loops: tuple[tir.For, ...]
    jumps: dict[str, int]
    group: int
    condition: tir.Expr | None = None
    target: int = 0
    scope: range = field(default=range(0))


@functools.lru_cache(maxsize=16)
def steps_of(kernel: tir.For) -> list[KernelStep]:
    flattener = _Flattener()
    flattener.add(kernel)
    return flattener.steps


def _calls(*statements: tir.Stmt) -> list[tir.Intrinsic]:
    exprs = walk.subexpressions(*(e for stmt in statements for e in walk.own_expressions(stmt)))
    return [expr for expr in exprs if isinstance(expr, tir.Intrinsic)]


def _group(statements: list[tir.Stmt]) -> int:
    """The largest group of threads that does something in the statements together."""
    sizes = {stmt.group for stmt in statements if isinstance(stmt, TileStmt)}
    for call in _calls(*statements):
        if call.name.startswith(_OF_WARPS):
            sizes.add(gpu.WARP)
        elif call.name in _OF_BLOCKS:
            sizes.add(WHOLE_BLOCK)
        elif call.name == GpuOp.SYNC_GROUP.value and isinstance(call.args[0], tir.Const):
            sizes.add(int(call.args[0].value))
    return WHOLE_BLOCK if WHOLE_BLOCK in sizes else max(sizes, default=1)


class _Flattener:
    def __init__(self) -> None:
        self.steps: list[KernelStep] = []
        self._loops: tuple[tir.For, ...] = ()
        self._jumps: dict[str, int] = {}

    def add(self, stmt: tir.Stmt) -> None:
        names = {call.name for call in _calls(*walk.statements(stmt))}
        if names.isdisjoint({*gpu.BLOCKING, "tvm_storage_sync"}):
            self._run(stmt)
            return
        match stmt:
            case tir.Seq():
                self._sequence(stmt)
            case tir.IfElse():
                self._branch(stmt)
            case tir.While():
                self._repeat(stmt, stmt.condition, stmt.body, None)
            case tir.For() if is_thread_loop(stmt):
                self._thread_loop(stmt)
            case tir.For(kind="serial"):
                self._serial_loop(stmt)
            case tir.Evaluate(value=tir.Intrinsic(name="tvm_storage_sync", args=(scope, *_))) if (
                isinstance(scope, tir.Text) and scope.value.startswith("shared")
            ):
                self._run(tir.Evaluate(stmt.number, GpuOp.BARRIER_SYNC(_ZERO, _ZERO)))
            case _ if isinstance(stmt, tir.Evaluate) or names.isdisjoint(gpu.BLOCKING):
                self._run(stmt)
            case _:
                raise unsupported("a wait in a block, or in a loop that is not serial")

    def _run(self, stmt: tir.Stmt) -> KernelStep:
        self.steps.append(
            KernelStep(stmt, self._loops, self._jumps, _group(list(walk.statements(stmt))))
        )
        return self.steps[-1]

    def _unless(self, stmt: tir.Stmt, condition: tir.Expr) -> KernelStep:
        group = _group([tir.Evaluate(0, condition)])
        self.steps.append(KernelStep(stmt, self._loops, self._jumps, group, condition))
        return self.steps[-1]

    def _always(self, stmt: tir.Stmt) -> KernelStep:
        return self._unless(tir.Seq(stmt.number, ()), _FALSE)

    def _sequence(self, sequence: tir.Seq) -> None:
        definitions = []
        for stmt in sequence.body:
            self.add(stmt)
            if isinstance(stmt, tir.Bind | tir.Declare):
                definitions.append((self.steps[-1], len(self.steps)))
        for step, start in definitions:
            step.scope = range(start, len(self.steps))

    def _branch(self, branch: tir.IfElse) -> None:
        skip = self._unless(branch, branch.condition)
        self.add(branch.then)
        if branch.otherwise is not None:
            test, skip = skip, self._always(branch)
            test.target = len(self.steps)
            self.add(branch.otherwise)
        skip.target = len(self.steps)

    def _thread_loop(self, loop: tir.For) -> None:
        kind = loop.var.type
        index = GpuOp.THREAD_INDEX(tir.Text(kind, loop.thread), result=kind)
        skip = self._unless(loop, tir.Binary(BOOL, "lt", index, loop.extent))
        self._run(tir.Bind(loop.number, loop.var, tir.Binary(kind, "add", loop.start, index)))
        outer, self._loops = self._loops, (*self._loops, loop)
        self.add(loop.body)
        self._loops, skip.target = outer, len(self.steps)

    def _serial_loop(self, loop: tir.For) -> None:
        kind, var, first = loop.var.type, loop.var, len(self.steps)
        end = tir.Var(kind, f"the end of {var.name}")
        advanced = tir.Binary(kind, "add", var, loop.step or tir.Const(kind, 1))
        self._run(tir.Bind(loop.number, end, tir.Binary(kind, "add", loop.start, loop.extent)))
        self._run(tir.Bind(loop.number, var, loop.start))
        outer, self._loops = self._loops, (*self._loops, loop)
        advance = tir.Bind(loop.number, var, advanced)
        self._repeat(loop, tir.Binary(BOOL, "lt", var, end), loop.body, advance)
        self._loops = outer
        for step in (self.steps[first], self.steps[first + 1], self.steps[-2]):
            step.scope = range(first + 1, len(self.steps))

    def _repeat(
        self, loop: tir.Stmt, condition: tir.Expr, body: tir.Stmt, advance: tir.Stmt | None
    ) -> None:
        first = len(self.steps)
        test = self._unless(loop, condition)
        outer, self._jumps = self._jumps, {}
        self.add(body)
        self._jumps["continue"] = len(self.steps)
        if advance is not None:
            self._run(advance)
        self._always(loop).target = first
        test.target = self._jumps["break"] = len(self.steps)
        self._jumps = outer
