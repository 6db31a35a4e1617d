"""Converts the tile primitives of TIRx, each by what its documentation says that it computes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest.semantics.model import gpu, tir
from goldtest.semantics.model.gpu import Asynchronous
from goldtest.semantics.model.tiles import (
    WHOLE_BLOCK,
    TileMap,
    TileMatmul,
    TileReduce,
    TileRegion,
)
from goldtest.semantics.model.types import BOOL, FLOAT32, HANDLE, INT32, ValueType
from goldtest.tvmapi import types
from goldtest.tvmapi.hosts.apache.gpu.emitter import (
    Emitter,
    binary,
    constant,
    in_block,
    rounded,
)
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model.expressions import ExpressionConverter

_GROUPS = {"thread": 1, "warp": gpu.WARP, "warpgroup": gpu.WARPGROUP, "cta": WHOLE_BLOCK}
_BINARY = {"add": "add", "sub": "sub", "mul": "mul", "fdiv": "div"}
_BINARY |= {"maximum": "max", "minimum": "min"}
_FOLDS = {"sum": "add", "max": "max", "min": "min"}
_FUNCTIONS = ("sqrt", "exp", "exp2", "log2")
# These choose among instructions that compute the same.
_HINTS = frozenset(
    {"dispatch", "vec_len", "cache", "cache_hint", "l1_evict", "l2_evict", "prefetch_size"}
    | {"prefetch_tensormap", "tensormap_l2_promotion", "l2_promotion", "mbarrier_addr", "direct"}
)


def convert(exprs: ExpressionConverter, number: int, node: types.Stmt) -> tir.Stmt:
    """Raises NotImplementedError for a primitive, a scope or an option that has no model."""
    name = str(node.op.name).rpartition(".")[2]
    if name not in _PRIMITIVES or node.scope.name not in _GROUPS:
        tensor_cores = ", which is for tcgen05" if name == "gemm_async" else ""
        raise NotImplementedError(f"the tile primitive {node.scope.name}.{name}{tensor_cores}")
    call = _Primitive(exprs, number, name, node)
    converted = _PRIMITIVES[name](call)
    for key in call.options.keys() - _HINTS:
        raise NotImplementedError(f"the option {key} of the tile primitive {name}")
    return converted


class _Primitive:
    """One call. An option is taken out of `options` when it has been given its meaning."""

    def __init__(self, exprs: ExpressionConverter, number: int, name: str, node: types.Stmt):
        self._exprs, self._emit, self._number, self._name = exprs, Emitter(number), number, name
        self._group = _GROUPS[node.scope.name]
        self._args = list(node.args)
        self._target = self._region(self._args[0])
        self._kind = self._target.buffer.type
        self._sources: list[TileRegion] = []
        self._elements: list[tir.Var] = []
        self.options = {str(key): value for key, value in node.config.items() if value is not None}

    def _region(self, node: types.Node) -> TileRegion:
        source = node.source if nodes.kind(node) == "TensorRegion" else node.buffer
        starts = self._exprs.convert_all(axis.min for axis in node.region)
        extents = self._exprs.convert_all(axis.extent for axis in node.region)
        return TileRegion(self._exprs.buffer(source), starts, extents)

    def _scalar(self, value: types.Node, kind: ValueType) -> tir.Expr:
        if isinstance(value, int | float):
            return tir.Const(kind, value)
        return tir.cast(self._exprs.convert(value), kind)

    def _operands(self, *positions: int, kind: ValueType | None = None) -> list[tir.Expr]:
        """The elements of the arguments, in the widest type of the tiles unless `kind` is given."""
        args = [self._args[position] for position in positions]
        tiles = {
            index: self._region(arg)
            for index, arg in enumerate(args)
            if nodes.kind(arg) in ("TensorRegion", "BufferRegion")
        }
        kinds = [self._kind, *(tile.buffer.type for tile in tiles.values())]
        kind = kind or max(kinds, key=lambda each: (each.kind == "float", each.bits))
        return [
            tir.cast(self._element(tiles[index]), kind)
            if index in tiles
            else self._scalar(arg, kind)
            for index, arg in enumerate(args)
        ]

    def _element(self, tile: TileRegion) -> tir.Var:
        self._sources.append(tile)
        self._elements.append(tir.Var(tile.buffer.type, tile.buffer.name))
        return self._elements[-1]

    def _map(self, value: tir.Expr) -> TileMap:
        operands = self._target, tuple(self._sources), tuple(self._elements)
        return TileMap(self._number, self._group, *operands, tir.cast(value, self._kind))

    def _synchronised(self, stmt: tir.Stmt) -> tir.Stmt:
        """A primitive that computes in shared memory ends with a barrier of its threads."""
        if self._group == 1 or not self._target.buffer.scope.startswith("shared"):
            return stmt
        return self._emit.sequence(stmt, self._emit.group_barrier(self._group))

    def _rounded(self, op: str, operands: list[tir.Expr], usual: tir.Expr) -> tir.Stmt:
        mode = str(self.options.pop("rounding_mode", "rn"))
        if mode == "rn":
            return self._synchronised(self._map(usual))
        if usual.type is not FLOAT32 or op not in ("add", "sub", "mul", "fma"):
            raise NotImplementedError(f"{self._name} on {usual.type} with the rounding {mode}")
        return self._synchronised(self._map(rounded(op, mode, False, operands)))

    def copy(self) -> TileMap:
        return self._map(*self._operands(1, kind=self._kind))

    def permute_layout(self) -> tir.Stmt:
        return self._emit.sequence(self.copy(), self._emit.group_barrier(self._group))

    def convert(self) -> tir.Stmt:
        return self._synchronised(self.copy())

    def zero(self) -> tir.Stmt:
        return self._synchronised(self._map(tir.Const(self._kind, 0)))

    def arithmetic(self) -> tir.Stmt:
        operands, op = self._operands(1, 2), _BINARY[self._name]
        return self._rounded(op, operands, binary(op, *operands))

    def fma(self) -> tir.Stmt:
        x, scale, bias = self._operands(1, 2, 3)
        return self._rounded("fma", [x, scale, bias], binary("add", binary("mul", x, scale), bias))

    def function(self) -> tir.Stmt:
        """A function of `x * scale + bias`, where the last two may be left out."""
        steps = [(op, at) for op, at in (("mul", 3), ("add", 2)) if self._args[at] is not None]
        x, *others = self._operands(1, *(at for _, at in steps))
        for (op, _), other in zip(steps, others, strict=True):
            x = binary(op, x, other)
        return self._synchronised(self._map(tir.Intrinsic(x.type, self._name, (x,))))

    def reciprocal(self) -> tir.Stmt:
        (x,) = self._operands(1)
        return self._synchronised(self._map(binary("div", tir.Const(x.type, 1), x)))

    def silu(self) -> tir.Stmt:
        (x,) = self._operands(1)
        exponential = tir.Intrinsic(x.type, "exp", (binary("sub", tir.Const(x.type, 0), x),))
        value = binary("div", x, binary("add", tir.Const(x.type, 1), exponential))
        return self._synchronised(self._map(value))

    def reduce(self) -> tir.Stmt:
        sources = (self._region(self._args[1]),)
        axes, accumulates = tuple(map(int, self._args[2])), bool(self._args[3])
        across_threads = bool(self.options.pop("thread_reduce", False))
        fields = _FOLDS[self._name], axes, accumulates, across_threads
        reduction = TileReduce(self._number, self._group, self._target, sources, *fields)
        return self._synchronised(reduction)

    def gemm(self) -> tir.Stmt:
        factors = [self._scalar(arg, FLOAT32) for arg in self._args[6:8]]
        values = [factor.value for factor in factors if isinstance(factor, tir.Const)]
        if len(values) != 2:
            raise NotImplementedError("a gemm whose alpha or beta is computed")
        sources = tuple(map(self._region, self._args[1 : 4 if values[1] else 3]))
        transposes = bool(self._args[4]), bool(self._args[5])
        operands = self._target, sources, transposes
        return TileMatmul(self._number, self._group, *operands, values[0], values[1])

    def copy_async(self) -> tir.Stmt:
        copy = self.copy()
        route = [tile.buffer.scope.partition(".")[0] for tile in (*copy.sources, copy.target)]
        if "tmem" in route:
            raise NotImplementedError("a copy to or from tensor memory")
        if self._kind.bits < 8 and ("mbar" in self.options or route == ["shared", "global"]):
            raise NotImplementedError(f"a bulk copy of {self._kind}, which TMA pads")
        if "mbar" in self.options:
            return self._bulk_load(copy, self._exprs.convert(self.options.pop("mbar")))
        if route == ["shared", "global"]:
            return Asynchronous(self._number, replace(copy, clips=True), gpu.BULK_QUEUE)
        if route != ["global", "shared"]:
            raise NotImplementedError(f"copy_async from {route[0]} to {route[-1]} memory")
        body: tir.Stmt = copy
        if "predicate" in self.options and self._group == 1:
            condition = self._scalar(self.options.pop("predicate"), BOOL)
            zeros = replace(copy, sources=(), elements=(), value=tir.Const(self._kind, 0))
            fills = self.options.pop("fill_mode", "") == "zero"
            body = tir.IfElse(self._number, condition, copy, zeros if fills else None)
        return Asynchronous(self._number, body, gpu.COPY_QUEUE)

    def _bulk_load(self, copy: TileMap, barrier: tir.Expr) -> tir.Stmt:
        """A copy that an mbarrier counts. One from global memory gives 0 beyond the tensor."""
        for key, usual in (("cta_group", 1), ("oob", "zero")):
            if key in self.options and self.options[key] == usual:
                del self.options[key]
        (source,) = copy.sources
        body = self._from(replace(copy, clips=source.buffer.scope == "global"), source)
        for condition, other in reversed(self.options.pop("src_selector", ())):
            chosen = replace(source, buffer=self._exprs.buffer(other))
            selected = self._from(replace(copy, clips=True), chosen)
            body = tir.IfElse(self._number, self._scalar(condition, BOOL), selected, body)
        self.options.pop("gather4", None)
        if "remote_cta_id" not in self.options:
            return Asynchronous(self._number, body, barrier=barrier)
        rank = self._scalar(self.options.pop("remote_cta_id"), INT32)
        remote = replace(copy.target.buffer)
        data = tir.Intrinsic(HANDLE, "reinterpret", (in_block(copy.target.buffer, rank),))
        body = replace(copy, target=replace(copy.target, buffer=remote))
        transfer = Asynchronous(self._number, body, barrier=in_block(barrier, rank))
        return self._emit.sequence(tir.Declare(self._number, remote, data), transfer)

    def _from(self, copy: TileMap, source: TileRegion) -> tir.Stmt:
        """The copy from a source, or from each of the rows of it that are gathered."""
        if "gather4" not in self.options:
            return replace(copy, sources=(source,))
        copies, target = [], copy.target
        for index, row in enumerate(self.options["gather4"]):
            start = binary("add", target.starts[0], constant(index))
            line = TileRegion(
                target.buffer, (start, *target.starts[1:]), (constant(1), *target.extents[1:])
            )
            gathered = replace(source, starts=(self._scalar(row, INT32), *source.starts[1:]))
            copies.append(replace(copy, target=line, sources=(gathered,)))
        return self._emit.sequence(*copies)


_PRIMITIVES: dict[str, Callable[[_Primitive], tir.Stmt]] = {
    "copy": _Primitive.copy,
    "copy_async": _Primitive.copy_async,
    "permute_layout": _Primitive.permute_layout,
    **dict.fromkeys(("cast", "fill", "memset"), _Primitive.convert),
    "zero": _Primitive.zero,
    **dict.fromkeys(_BINARY, _Primitive.arithmetic),
    "fma": _Primitive.fma,
    **dict.fromkeys(_FUNCTIONS, _Primitive.function),
    "reciprocal": _Primitive.reciprocal,
    "silu": _Primitive.silu,
    **dict.fromkeys(_FOLDS, _Primitive.reduce),
    "gemm": _Primitive.gemm,
}
