"""Converts TIR's statements and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import COPY_QUEUE, Asynchronous, GpuOp
from goldtest.semantics.model.types import HANDLE, VOID
from goldtest.tvmapi import types
from goldtest.tvmapi.host import host_nodes
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import global_symbol
from goldtest.tvmapi.ir.to_model import attributes
from goldtest.tvmapi.ir.to_model.expressions import ZERO, ExpressionConverter, as_condition, type_of

# By the numbers of TVM's ForKind. Unrolling changes no meaning.
_LOOP_KINDS: tuple[tir.LoopKind, ...] = ("serial", "parallel", "vectorized", "serial", "thread")
_CONVENTIONS: tuple[Literal["plain", "packed", "kernel"], ...] = ("plain", "packed", "kernel")
_JUMPS: dict[str, Literal["break", "continue", "return", "thread_return"]] = {
    "break_loop": "break",
    "continue_loop": "continue",
    "thread_return": "thread_return",
}
_REDUCE_AXIS = 2
_DMA = ("dma_copy", "dma_start_group", "dma_end_group", "dma_wait")


class FunctionConverter:
    """Converts one PrimFunc. `statements` lists TVM's nodes by the numbers that they were given."""

    def __init__(self, expressions: ExpressionConverter | None = None) -> None:
        self.statements: list[types.Stmt] = []
        self._exprs = expressions or ExpressionConverter()
        self._device_type = 1
        self._hand_threaded = False
        self._queue = COPY_QUEUE
        self._open_groups: set[str] = set()
        self._methods: dict[str, Callable[[int, types.Stmt], tir.Stmt]] = {
            "SeqStmt": lambda n, node: self._sequence(n, list(node.seq)),
            "Evaluate": self._evaluate,
            "Bind": self._bind,
            "BufferStore": self._store,
            "AllocBuffer": self._allocate,
            "DeclBuffer": self._declare,
            "AssertStmt": self._assert,
            "IfThenElse": self._if,
            "For": self._for,
            "While": self._while,
            "Break": lambda n, node: tir.Jump(n, "break"),
            "Continue": lambda n, node: tir.Jump(n, "continue"),
            "Return": lambda n, node: tir.Jump(n, "return", self._exprs.optional(node.value)),
            "AttrStmt": self._attribute,
            "SBlockRealize": self._block,
        }

    def expression(self, node: types.Expr) -> tir.Expr:
        """The model of an expression that stands in no function."""
        return self._exprs.convert(node)

    def function(self, name: str, function: types.PrimFunc) -> tir.PrimFunc:
        attrs = function.attrs or {}
        params = tuple(self._exprs.variable(param) for param in host_nodes().parameters(function))
        body = self._convert(function.body)
        target = attrs.get("target")
        # A target that does not state the size of its warps has the attribute at 1.
        warp_size = 1 if target is None else int(target.attrs.get("thread_warp_size", 1))
        return tir.PrimFunc(
            name,
            global_symbol(function),
            params,
            type_of(function.ret_type),
            body,
            convention=_CONVENTIONS[int(attrs.get("calling_conv", 0))],
            warp_size=warp_size if warp_size > 1 else 32,
            launch=tuple(map(str, attrs.get("tirx.kernel_launch_params", ()))),
            device_type=self._device_type,
            target="" if target is None else str(target.kind.name),
            hand_threaded=self._hand_threaded,
        )

    def _convert(self, node: types.Stmt) -> tir.Stmt:
        number = len(self.statements)
        self.statements.append(node)
        kind = nodes.kind(node)
        if kind not in self._methods:
            return tir.Evaluate(number, tir.Unknown(VOID, kind))
        try:
            return self._methods[kind](number, node)
        except NotImplementedError as error:
            return tir.Evaluate(number, tir.Unknown(VOID, str(error)))

    def _refuse_unknown(self, keys: Iterable[object], what: str) -> None:
        attributes.refuse_unknown(keys, what)

    def _optional(self, node: types.Stmt | None) -> tir.Stmt | None:
        return None if node is None else self._convert(node)

    def _sequence(self, number: int, items: list[types.Stmt]) -> tir.Stmt:
        return tir.Seq(number, tuple([self._convert(item) for item in items]))

    def _evaluate(self, number: int, node: types.Stmt) -> tir.Stmt:
        return self._evaluated(number, self._exprs.convert(node.value))

    def _evaluated(self, number: int, value: tir.Expr) -> tir.Stmt:
        """The model of an expression that stands alone."""
        match value:
            case tir.Intrinsic(name=name) if name in _JUMPS:
                return tir.Jump(number, _JUMPS[name])
            case tir.Intrinsic(name="masked_store", args=(tir.Buffer() as buffer, stored, *rest)):
                return tir.Store(number, buffer, tuple(rest[:-1]), stored, rest[-1])
            case tir.Intrinsic(name="s_tir.cp_async_raw"):
                return Asynchronous(number, tir.Evaluate(number, value), self._queue)
            case tir.Intrinsic(name=name, args=(tir.Const(value=queue), *_)) if name in _DMA:
                return self._dma(number, value, str(queue))
        return tir.Evaluate(number, value)

    def _dma(self, number: int, call: tir.Intrinsic, queue: str) -> tir.Stmt:
        """A DMA copy is committed at the end of its group, or else at once."""
        commit = tir.Evaluate(number, GpuOp.COMMIT(tir.Text(HANDLE, queue)))
        if call.name == "dma_wait":
            return tir.Evaluate(number, GpuOp.WAIT(tir.Text(HANDLE, queue), call.args[1], ZERO))
        if call.name == "dma_copy":
            copy = Asynchronous(number, tir.Evaluate(number, call), queue)
            return copy if queue in self._open_groups else tir.Seq(number, (copy, commit))
        if call.name == "dma_start_group":
            self._open_groups.add(queue)
            return tir.Seq(number, ())
        self._open_groups.discard(queue)
        return commit

    def _bind(self, number: int, node: types.Stmt) -> tir.Stmt:
        return tir.Bind(number, self._exprs.var(node.var), self._exprs.convert(node.value))

    def _store(self, number: int, node: types.Stmt) -> tir.Stmt:
        buffer, indices = (
            self._exprs.buffer(nodes.field(node, "buffer")),
            self._exprs.convert_all(node.indices),
        )
        predicate = self._exprs.optional(getattr(node, "predicate", None))
        return tir.Store(number, buffer, indices, self._exprs.convert(node.value), predicate)

    def _allocate(self, number: int, node: types.Stmt) -> tir.Stmt:
        keys = set(map(str, node.annotations))
        # Lowering gives every allocation this key, with an empty list for no fixed address.
        if not node.annotations.get("buffer_allocated_addr"):
            keys.discard("buffer_allocated_addr")
        self._refuse_unknown(sorted(keys), "annotation")
        return tir.Allocate(number, self._exprs.buffer(node.buffer), "tirx.volatile" in keys)

    def _declare(self, number: int, node: types.Stmt) -> tir.Stmt:
        buffer, data = self._exprs.buffer(node.buffer), self._exprs.optional(node.data)
        if data is None or data is buffer:
            return tir.Seq(number, ())
        return tir.Declare(number, buffer, data)

    def _condition(self, node: types.Stmt) -> tir.Expr:
        return as_condition(self._exprs.convert(node.condition))

    def _assert(self, number: int, node: types.Stmt) -> tir.Stmt:
        message = "".join([str(part.value) for part in node.message_parts])
        return tir.Assert(number, self._condition(node), message)

    def _if(self, number: int, node: types.Stmt) -> tir.Stmt:
        condition, then = self._condition(node), self._convert(node.then_case)
        return tir.IfElse(number, condition, then, self._optional(node.else_case))

    def _for(self, number: int, node: types.Stmt) -> tir.Stmt:
        if attributes.SKIPPED in node.annotations:
            return tir.Seq(number, ())
        self._refuse_unknown(node.annotations, "annotation")
        kind = _LOOP_KINDS[int(node.kind)]
        thread = str(node.thread_binding.thread_tag) if kind == "thread" else ""
        start, extent = self._exprs.convert(node.min), self._exprs.convert(node.extent)
        var, step = self._exprs.var(node.loop_var), self._exprs.optional(node.step)
        return tir.For(number, var, start, extent, step, kind, thread, self._convert(node.body))

    def _while(self, number: int, node: types.Stmt) -> tir.Stmt:
        return tir.While(number, self._condition(node), self._convert(node.body))

    def _attribute(self, number: int, node: types.Stmt) -> tir.Stmt:
        key = str(node.attr_key)
        if key in ("thread_extent", "virtual_thread"):
            var, thread = self._exprs.var(node.node.var), str(node.node.thread_tag)
            if key == "virtual_thread" and not thread.startswith("vthread"):
                thread = "vthread"
            extent, body = self._exprs.convert(node.value), self._convert(node.body)
            return tir.For(number, var, ZERO, extent, None, "launch", thread, body)
        if key == "reduce_scope":
            combiner = node.node
            return tir.ReduceScope(
                number,
                tuple(map(self._exprs.var, combiner.lhs)),
                tuple(map(self._exprs.var, combiner.rhs)),
                self._exprs.convert_all(combiner.result),
                self._exprs.convert_all(combiner.identity_element),
                self._convert(node.body),
            )
        if key in ("async_scope", "async_commit_queue_scope", "async_wait_queue_scope"):
            return self._stage_of_pipeline(number, key, node)
        if key == attributes.SKIPPED:
            return tir.Seq(number, ())
        self._refuse_unknown([key], "attribute")
        if key == "hand_threaded":
            self._hand_threaded = True
        if key == "device_type" and nodes.kind(node.value) == "IntImm":
            self._device_type = int(node.value.value)
        return self._convert(node.body)

    def _stage_of_pipeline(self, number: int, key: str, node: types.Stmt) -> tir.Stmt:
        """A scope that starts asynchronous work, commits that at its end, or first waits for it."""
        if key == "async_scope":
            return Asynchronous(number, self._convert(node.body), self._queue)
        queue, inner = tir.Text(HANDLE, str(int(node.value))), node.body
        if key == "async_commit_queue_scope":
            outer = self._queue, self._open_groups
            self._queue, self._open_groups = queue.value, {*self._open_groups, queue.value}
            body = self._convert(inner)
            self._queue, self._open_groups = outer
            commit = tir.Evaluate(number, GpuOp.COMMIT(queue))
            return body if queue.value in self._open_groups else tir.Seq(number, (body, commit))
        if getattr(inner, "attr_key", "") != "async_wait_inflight_count":
            raise NotImplementedError("a wait that does not say how many groups stay in flight")
        wait = GpuOp.WAIT(queue, self._exprs.convert(inner.value), ZERO)
        return tir.Seq(number, (tir.Evaluate(number, wait), self._convert(inner.body)))

    def _block(self, number: int, node: types.Stmt) -> tir.Stmt:
        block = node.block
        pragmas = [key for key in map(str, block.annotations) if key.startswith("pragma_")]
        if attributes.SKIPPED in pragmas:
            return tir.Seq(number, ())
        attributes.refuse_unknown(pragmas, "annotation")
        axes = tuple(map(self._axis, block.iter_vars, node.iter_values))
        predicate = self._exprs.optional(node.predicate)
        if isinstance(predicate, tir.Const) and predicate.value:
            predicate = None
        return tir.SBlock(
            number,
            str(block.name_hint),
            axes,
            predicate,
            tuple(map(self._exprs.buffer, block.alloc_buffers)),
            tuple(map(self._match, block.match_buffers)),
            self._optional(block.init),
            self._convert(block.body),
        )

    def _axis(self, axis: types.Node, value: types.Expr) -> tir.BlockAxis:
        domain = axis.dom
        return tir.BlockAxis(
            self._exprs.var(axis.var),
            self._exprs.convert(value),
            self._exprs.convert(domain.min),
            self._exprs.convert(domain.extent),
            int(axis.iter_type) == _REDUCE_AXIS,
        )

    def _match(self, match: types.Node) -> tir.MatchBuffer:
        region = match.source
        source = region.source if nodes.kind(region) == "TensorRegion" else region.buffer
        return tir.MatchBuffer(
            self._exprs.buffer(match.buffer),
            self._exprs.buffer(source),
            self._exprs.convert_all(axis.min for axis in region.region),
            self._exprs.convert_all(axis.extent for axis in region.region),
        )
