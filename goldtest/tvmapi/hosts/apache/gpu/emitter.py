"""Builds the model of GPU instructions, from operands that no longer show how TVM spells them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from goldtest.semantics.model import gpu, tir
from goldtest.semantics.model.gpu import Asynchronous, GpuOp
from goldtest.semantics.model.tiles import WHOLE_BLOCK
from goldtest.semantics.model.types import (
    BOOL,
    FLOAT32,
    HANDLE,
    INT32,
    VOID,
    ValueType,
    value_type,
)

_UINT32 = value_type("uint32")
_PAIR = value_type("float32x2")
_LARGEST_CLUSTER = 16
_PTX_KINDS = {"b": "uint", "u": "uint", "s": "int", "f": "float", "bf": "bfloat"}
_ATOMICS = {op: op for op in ("add", "min", "max", "exch", "cas")}
_ATOMICS |= {op: f"bitwise_{op}" for op in ("and", "or", "xor")}
_MMA_INPUTS = {"float16": 16, "bfloat16": 16, "int8": 32, "uint8": 32}


def text(value: str) -> tir.Expr:
    return tir.Text(HANDLE, value)


def constant(value: int) -> tir.Expr:
    return tir.Const(INT32, value)


def literal(expr: tir.Expr) -> str | int | float:
    """The value of a modifier."""
    if not isinstance(expr, tir.Const | tir.Text):
        raise NotImplementedError("an instruction whose modifier is computed")
    return expr.value


def binary(op: str, a: tir.Expr, b: tir.Expr) -> tir.Expr:
    return tir.Binary(a.type, op, a, b)


def bits_as(value: tir.Expr, kind: ValueType) -> tir.Expr:
    return value if value.type is kind else tir.Intrinsic(kind, "reinterpret", (value,))


def vector_type(kind: ValueType, lanes: int) -> ValueType:
    return kind if lanes == 1 else value_type(f"{kind.name}x{lanes}")


def joined(parts: Sequence[tir.Expr], kind: ValueType | None = None) -> tir.Expr:
    """One vector of all `parts`. With `kind`, of their bits as elements of that type."""
    if kind is not None:
        lanes = [part.type.bits * part.type.lanes // kind.bits for part in parts]
        parts = [_in_parts(p, vector_type(kind, n)) for p, n in zip(parts, lanes, strict=True)]
    count = sum(part.type.lanes for part in parts)
    whole = vector_type(parts[0].type.scalar, count)
    return parts[0] if len(parts) == 1 else tir.Shuffle(whole, tuple(parts), tuple(range(count)))


def _in_parts(value: tir.Expr, kind: ValueType) -> tir.Expr:
    """As `bits_as`, but an undefined part of a register leaves its other parts defined."""
    if isinstance(value, tir.Load) and kind.bits < min(value.type.bits, 32):
        return load(_address_of(value), kind)
    return bits_as(value, kind)


def _address_of(register: tir.Load) -> tir.Expr:
    return tir.Intrinsic(HANDLE, "address_of", (register,))


def split(vector: tir.Expr, count: int) -> list[tir.Expr]:
    """The vector in `count` equal parts."""
    lanes = vector.type.lanes // count
    kind = vector_type(vector.type.scalar, lanes)
    ranges = [range(part * lanes, (part + 1) * lanes) for part in range(count)]
    return [vector] if count == 1 else [tir.Shuffle(kind, (vector,), tuple(r)) for r in ranges]


def ptx_type(name: object) -> ValueType:
    """The type that PTX calls `f16` or `b32`."""
    letters = str(name).rstrip("0123456789")
    kind = value_type(_PTX_KINDS.get(letters, "?") + str(name).removeprefix(letters))
    if kind.dtype is None:
        raise NotImplementedError(f"an instruction on the type .{name}")
    return kind


def load(address: tir.Expr, kind: ValueType, space: object = "") -> tir.Expr:
    return GpuOp.LOAD(address, text(str(space).partition(":")[0]), result=kind)


def in_block(address: tir.Expr, rank: tir.Expr) -> tir.Expr:
    return GpuOp.IN_BLOCK(address, rank, result=_UINT32)


def atomic(op: object, address: tir.Expr, *values: tir.Expr) -> tir.Expr:
    if op not in _ATOMICS:
        raise NotImplementedError(f"the atomic operation {op}")
    return GpuOp.ATOMIC(text(_ATOMICS[str(op)]), address, *values, result=values[0].type)


def unused(value: tir.Expr) -> tir.Expr:
    """Tells an atomic operation that nothing uses its result."""
    if isinstance(value, tir.Intrinsic) and value.name == GpuOp.ATOMIC.value:
        return GpuOp.ATOMIC(*value.args)
    return value


def rounded(op: str, mode: object, flushes: object, operands: Sequence[tir.Expr]) -> tir.Expr:
    """Arithmetic on float32, or on pairs of them in 64 bits."""
    kind = FLOAT32 if operands[0].type.bits == 32 else _PAIR
    name = f"{op}.{mode or 'rn'}{'.ftz' if flushes else ''}"
    return tir.Intrinsic(kind, name, tuple(bits_as(each, kind) for each in operands))


def extreme(op: str, operands: Sequence[tir.Expr]) -> tir.Expr:
    """PTX's `max` or `min` of floats, which passes over a NaN."""
    result = operands[0]
    for operand in operands[1:]:
        is_nan = tir.Intrinsic(BOOL, "isnan", (operand,))
        result = tir.Select(result.type, is_nan, result, binary(op, result, operand), lazy=False)
    return result


def mma(shape: object, kinds: Sequence[ValueType], *operands: Sequence[tir.Expr]) -> tir.Expr:
    """D of an mma, from the registers of A, B and C. `kinds` has the types of D, A, B and C."""
    depth = _MMA_INPUTS.get(kinds[1].name, 0)
    if shape not in (f"m16n8k{depth}", f"m16n8k{depth // 2}") or kinds[0] is not kinds[3]:
        raise NotImplementedError(f"mma.{shape} on {kinds[1]} into {kinds[0]}")
    vectors = [joined(parts, kind) for parts, kind in zip(operands, kinds[1:], strict=True)]
    return GpuOp.MMA(*vectors, result=vectors[2].type)


def load_matrices(address: tir.Expr, is_transposed: object, count: int) -> tir.Expr:
    kind = value_type(f"uint16x{2 * count}")
    return GpuOp.LOAD_MATRICES(address, constant(bool(is_transposed)), result=kind)


class Emitter:
    """Makes the statements of one instruction, which all have its `number`.

    `grain` is the number of bits in the narrowest elements that it may move.
    """

    def __init__(self, number: int, grain: int = 32) -> None:
        self.number = number
        self._grain = grain

    def as_moved(self, kind: ValueType) -> ValueType:
        """The type in which to move words, so that each element in them stays defined or not."""
        if kind.kind != "uint" or self._grain >= min(kind.bits, 32):
            return kind
        return value_type(f"uint{self._grain}x{kind.bits * kind.lanes // self._grain}")

    def sequence(self, *statements: tir.Stmt) -> tir.Stmt:
        return statements[0] if len(statements) == 1 else tir.Seq(self.number, statements)

    def do(self, op: GpuOp, *args: tir.Expr) -> tir.Stmt:
        return tir.Evaluate(self.number, op(*args))

    def discard(self, value: tir.Expr) -> tir.Stmt:
        return tir.Evaluate(self.number, unused(value))

    def proxy_fence(self, space: object) -> tir.Stmt:
        """Only a fence that covers shared memory is followed."""
        return self.sequence() if space == "global" else self.do(GpuOp.PROXY_FENCE)

    def when(self, condition: tir.Expr | None, stmt: tir.Stmt) -> tir.Stmt:
        if condition is None:
            return stmt
        return tir.IfElse(self.number, tir.cast(condition, BOOL), stmt, None)

    def store(self, address: tir.Expr, value: tir.Expr, space: object = "") -> tir.Stmt:
        return self.do(GpuOp.STORE, address, text(str(space).partition(":")[0]), value)

    def assign(self, registers: Sequence[tir.Expr], value: tir.Expr) -> tir.Stmt:
        """Gives each register, which is an element of a buffer, its part of the bits of `value`."""

        def store(register: tir.Expr, part: tir.Expr) -> tir.Stmt:
            if not isinstance(register, tir.Load):
                raise NotImplementedError("an instruction whose result is no element of a buffer")
            is_wider = register.type.bits > part.type.bits * part.type.lanes
            if not is_wider and part.type.bits < min(register.type.bits, 32):
                return self.store(_address_of(register), part)
            part = (tir.cast if is_wider and part.type.is_integer else bits_as)(part, register.type)
            return tir.Store(self.number, register.buffer, register.indices, part)

        return self._scatter(registers, value, store)

    def assign_through(self, pointers: Sequence[tir.Expr], value: tir.Expr) -> tir.Stmt:
        """The same for registers that are given by their addresses."""
        return self._scatter(pointers, value, self.store)

    def _scatter(
        self,
        targets: Sequence[tir.Expr],
        value: tir.Expr,
        store: Callable[[tir.Expr, tir.Expr], tir.Stmt],
    ) -> tir.Stmt:
        if len(targets) == 1:
            return store(targets[0], value)
        result = tir.Var(value.type, "the result of an instruction")
        stores = map(store, targets, split(result, len(targets)))
        return self.sequence(tir.Bind(self.number, result, value), *stores)

    def store_matrices(
        self, address: tir.Expr, is_transposed: object, registers: Sequence[tir.Expr]
    ) -> tir.Stmt:
        value = joined(registers, value_type("uint16"))
        return self.do(GpuOp.STORE_MATRICES, address, constant(bool(is_transposed)), value)

    def group_barrier(self, size: int) -> tir.Stmt:
        if size == WHOLE_BLOCK:
            barrier = tir.Intrinsic(VOID, "tvm_storage_sync", (text("shared"),))
            return tir.Evaluate(self.number, barrier)
        return self.sequence() if size == 1 else self.do(GpuOp.SYNC_GROUP, constant(size))

    def arrive(self, barrier: tir.Expr, count: tir.Expr, size: tir.Expr | None = None) -> tir.Stmt:
        """Arrives at an mbarrier, after telling it to expect `size` bytes."""
        expect = [] if size is None else [self.do(GpuOp.MBARRIER_EXPECT, barrier, size)]
        return self.sequence(*expect, self.do(GpuOp.MBARRIER_ARRIVE, barrier, count))

    def commit(self, queue: str) -> tir.Stmt:
        return self.do(GpuOp.COMMIT, text(queue))

    def wait(self, queue: str, pending: tir.Expr, only_loads: object = False) -> tir.Stmt:
        return self.do(GpuOp.WAIT, text(queue), pending, constant(bool(only_loads)))

    def queued(self, queue: str, op: GpuOp, *args: tir.Expr) -> tir.Stmt:
        return Asynchronous(self.number, self.do(op, *args), queue)

    def copy_async(
        self, target: tir.Expr, source: tir.Expr, size: tir.Expr, read: tir.Expr | None = None
    ) -> tir.Stmt:
        """A `cp.async`, which fills with zeros beyond the bytes that are `read`."""
        return self.queued(gpu.COPY_QUEUE, GpuOp.COPY, target, source, size, read or size)

    def counted(
        self,
        barrier: tir.Expr,
        blocks: tir.Expr | None,
        op: GpuOp,
        target: tir.Expr,
        *args: tir.Expr,
    ) -> tir.Stmt:
        """A copy that an mbarrier counts. It goes to each block that has a bit in `blocks`."""
        if blocks is None:
            return Asynchronous(self.number, self.do(op, target, *args), barrier=barrier)
        rank = tir.Var(INT32, "block")
        copy = self.counted(in_block(barrier, rank), None, op, in_block(target, rank), *args)
        bit = binary(
            "bitwise_and", binary("shift_right", tir.cast(blocks, INT32), rank), constant(1)
        )
        count = constant(_LARGEST_CLUSTER)
        body = self.when(bit, copy)
        return tir.For(self.number, rank, constant(0), count, None, "serial", "", body)
