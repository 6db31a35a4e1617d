"""PTX as TVM 0.26 spells it: modifiers follow the operands, and registers go by their addresses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest.semantics.model import gpu, tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.types import BOOL, ValueType, value_type
from goldtest.tvmapi.hosts.apache.gpu import builtins, emitter
from goldtest.tvmapi.hosts.apache.gpu.builtins import StatementSpelling, ValueSpelling, plain
from goldtest.tvmapi.hosts.apache.gpu.emitter import Emitter, constant, literal

_WORD = value_type("uint32")
_ARITHMETIC = {"add": 2, "sub": 2, "mul": 2, "fma": 3}


def _vector(vec: tir.Expr, name: tir.Expr) -> ValueType:
    return emitter.vector_type(emitter.ptx_type(literal(name)), int(str(literal(vec))[1:] or 1))


def _loaded(
    call: tir.Intrinsic, emit: Emitter | None = None
) -> tuple[Sequence[tir.Expr], tir.Expr]:
    """The destinations of a load, and its value."""
    vec, name, _, count = call.args[-7:-3]
    address, space = call.args[int(literal(count))], "global"
    if call.name == "ptx.ld":
        space = str(literal(call.args[-9]))
    kind = _vector(vec, name) if emit is None else emit.as_moved(_vector(vec, name))
    return call.args[: int(literal(count))], emitter.load(address, kind, space)


def _load_value(call: tir.Intrinsic) -> tir.Expr:
    destinations, value = _loaded(call)
    if destinations:
        return call
    return (emitter.bits_as if value.type.bits == call.type.bits else tir.cast)(value, call.type)


def _store(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    address, *values = call.args[:-10]
    _, _, space, _, vec, name, *_, is_pointer = call.args[-10:]
    kind = _vector(vec, name)
    if literal(is_pointer):
        return emit.store(address, emitter.load(values[0], emit.as_moved(kind)), literal(space))
    value = emitter.joined([tir.cast(each, kind.scalar) for each in values])
    return emit.store(address, value, literal(space))


def _pair_value(call: tir.Intrinsic) -> tir.Expr:
    op = call.name.removeprefix("ptx.").partition("_")[0]
    mode, flushes, has_destination, _ = map(literal, call.args[-4:])
    value = emitter.rounded(op, mode, flushes, call.args[-4 - _ARITHMETIC[op] : -4])
    if has_destination:
        return GpuOp.STORE(call.args[0], emitter.text(""), value)
    return emitter.bits_as(value, call.type)


def _scalar_arithmetic(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    op = call.name.removeprefix("ptx.").partition("_")[0]
    mode, flushes, saturates = map(literal, call.args[-3:])
    if saturates:
        raise NotImplementedError(f"{op}.sat")
    return emit.store(call.args[0], emitter.rounded(op, mode, flushes, call.args[1:-3]))


def _atomic(call: tir.Intrinsic) -> tir.Expr:
    address, value, _, order, _, _, op, name, _ = call.args
    if literal(order) not in ("", "relaxed"):
        raise NotImplementedError(f"an atomic operation with the order .{literal(order)}")
    return emitter.atomic(literal(op), address, tir.cast(value, emitter.ptx_type(literal(name))))


def _mma(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    shape, *layouts = map(literal, call.args[:3])
    kinds = [value_type(str(literal(arg))) for arg in call.args[3:7]]
    *counts, has_no_c = (int(literal(arg)) for arg in call.args[7:12])
    rest, groups = call.args[12:], []
    for count in [*counts[:3], 0 if has_no_c else counts[3]]:
        groups.append(rest[:count])
        rest = rest[count:]
    if layouts != ["row", "col"] or list(map(literal, rest)) != [0]:
        raise NotImplementedError("an mma that saturates, or is not row by column")
    a, b, c = (
        [emitter.load(pointer, emitter.vector_type(kind, 32 // kind.bits)) for pointer in group]
        for group, kind in zip(groups[1:], kinds[1:], strict=True)
    )
    zeros = [tir.Const(_WORD, 0)] * counts[0]
    return emit.assign_through(groups[0], emitter.mma(shape, kinds, a, b, c or zeros))


def _load_matrices(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    is_transposed, _, name, address, *registers = call.args
    if str(literal(name)).lstrip(".") != "b16":
        raise NotImplementedError(f"ldmatrix of {literal(name)}")
    value = emitter.load_matrices(address, literal(is_transposed), len(registers))
    return emit.assign_through(registers, value)


def _store_matrices(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    is_transposed, _, name, shape, _, address, *registers = call.args
    if (str(literal(name)).lstrip("."), literal(shape)) != ("b16", "m8n8"):
        raise NotImplementedError(f"stmatrix.{literal(shape)} of {literal(name)}")
    values = [emitter.load(pointer, value_type("uint16x2")) for pointer in registers]
    return emit.store_matrices(address, literal(is_transposed), values)


def _arrive(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    """The last modifiers say which of a count, a remote block and a predicate are given."""
    expects = call.name.endswith("expect_tx")
    order, _, _, *flags = map(literal, call.args[-5 if expects else -6 :])
    if order == "relaxed":
        raise NotImplementedError("a relaxed arrival at an mbarrier")
    operands = iter(call.args)
    barrier = next(operands)
    amount, rank, condition = (next(operands) if has else None for has in [1, *flags][-3:])
    barrier = barrier if rank is None else emitter.in_block(barrier, rank)
    count, size = (constant(1), amount) if expects else (amount or constant(1), None)
    return emit.when(condition, emit.arrive(barrier, count, size))


def _copy_async(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    if len(call.args) != 8:
        raise NotImplementedError("cp_async with offsets")
    target, source, size, _, _, _, condition, fill = call.args
    if isinstance(condition, tir.Const) and condition.value == -1:
        return emit.copy_async(target, source, size)
    if literal(fill) != "zero":
        return emit.when(condition, emit.copy_async(target, source, size))
    read = tir.Select(size.type, tir.cast(condition, BOOL), size, constant(0), lazy=False)
    return emit.copy_async(target, source, size, read)


def _tensor_load(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    _, target, barrier, tensor, *rest = call.args
    blocks = None
    if call.name.endswith("cluster"):
        mask, is_multicast = rest.pop(0), literal(rest.pop(5))
        blocks = mask if is_multicast else None
    group, _, _, mode, _, *coordinates = rest
    ops = {"tile": GpuOp.TENSOR_LOAD, "tile_gather4": GpuOp.TENSOR_GATHER}
    if literal(group) == 2 or literal(mode) not in ops:
        raise NotImplementedError(f"TMA with cta_group={literal(group)} in mode {literal(mode)}")
    return emit.counted(barrier, blocks, ops[str(literal(mode))], target, tensor, *coordinates)


def _bulk_copy(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    target, source, size, *rest = call.args
    operands = GpuOp.COPY, target, source, size, size
    if len(rest) == 1:
        return emit.counted(rest[0], None, *operands)
    has_option = literal(rest[-1])
    if call.name.endswith("g2s_cluster"):
        return emit.counted(rest[0], rest[1] if has_option else None, *operands)
    if has_option:
        raise NotImplementedError("a bulk copy that leaves out some bytes")
    if call.name.endswith("g2s_cta"):
        return emit.counted(rest[2], None, *operands)
    return emit.queued(gpu.BULK_QUEUE, *operands)


def _cluster_arrive(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    if literal(call.args[0]) == "relaxed":
        raise NotImplementedError("a relaxed arrival at the barrier of a cluster")
    return emit.do(GpuOp.CLUSTER_ARRIVE)


VALUES: dict[str, ValueSpelling] = {
    "ptx.ld": _load_value,
    "ptx.ld_global_nc": _load_value,
    **{f"ptx.{op}_f32x2": _pair_value for op in _ARITHMETIC},
    "ptx.reduce3_max_f32": lambda call: emitter.extreme("max", call.args),
    "ptx.reduce3_min_f32": lambda call: emitter.extreme("min", call.args),
    "ptx.cp_async_raw": lambda call: replace(call, name="s_tir.cp_async_raw"),
    "ptx.atom_scalar": _atomic,
    "ptx.elect_sync": builtins.renamed(GpuOp.ELECT),
    "ptx.fetch_register": lambda call: builtins.special_register(literal(call.args[1]), call.type),
    "ptx.mapa": lambda call: tir.cast(emitter.in_block(*call.args[:2]), call.type),
}
STATEMENTS: dict[str, StatementSpelling] = {
    "ptx.ld": lambda emit, call: emit.assign_through(*_loaded(call, emit)),
    "ptx.ld_global_nc": lambda emit, call: emit.assign_through(*_loaded(call, emit)),
    "ptx.st": _store,
    **{f"ptx.{op}_f32": _scalar_arithmetic for op in _ARITHMETIC},
    "ptx.red_scalar": lambda emit, call: emit.discard(_atomic(call)),
    "ptx.mma": _mma,
    "ptx.ldmatrix": _load_matrices,
    "ptx.stmatrix": _store_matrices,
    "ptx.setmaxnreg": lambda emit, call: emit.sequence(),
    "ptx.prefetch_tensormap": lambda emit, call: emit.sequence(),
    "ptx.fence": lambda emit, call: emit.do(GpuOp.FENCE),
    "ptx.fence_mbarrier_init": lambda emit, call: emit.sequence(),
    "ptx.fence_proxy_async": lambda emit, call: emit.proxy_fence(literal(call.args[0])),
    "ptx.bar_arrive": plain(GpuOp.BARRIER_ARRIVE),
    "ptx.bar_sync": plain(GpuOp.BARRIER_SYNC),
    "ptx.barrier_sync": plain(GpuOp.BARRIER_SYNC),
    "ptx.barrier_cluster_arrive": _cluster_arrive,
    "ptx.barrier_cluster_wait": lambda emit, call: emit.do(GpuOp.CLUSTER_WAIT),
    "ptx.mbarrier_init": plain(GpuOp.MBARRIER_INIT),
    "ptx.mbarrier_arrive": _arrive,
    "ptx.mbarrier_arrive_expect_tx": _arrive,
    "ptx.mbarrier_try_wait": plain(GpuOp.MBARRIER_WAIT),
    "ptx.mbarrier_try_wait_acquire_cluster": plain(GpuOp.MBARRIER_WAIT),
    "ptx.cp_async": _copy_async,
    "ptx.cp_async_commit_group": lambda emit, call: emit.commit(gpu.COPY_QUEUE),
    "ptx.cp_async_wait_group": lambda emit, call: emit.wait(gpu.COPY_QUEUE, call.args[0]),
    "ptx.cp_async_bulk_commit_group": lambda emit, call: emit.commit(gpu.BULK_QUEUE),
    "ptx.cp_async_bulk_wait_group": lambda emit, call: emit.wait(
        gpu.BULK_QUEUE, call.args[0], literal(call.args[1])
    ),
    **{
        f"ptx.cp_async_bulk_{route}": _bulk_copy
        for route in ("g2s_cta", "g2s_cluster", "s2g", "s2s_cluster", "shared_to_cluster")
    },
    "ptx.cp_async_bulk_tensor_g2s_cta": _tensor_load,
    "ptx.cp_async_bulk_tensor_g2s_cluster": _tensor_load,
    "ptx.cp_async_bulk_tensor_shared_to_global": lambda emit, call: emit.queued(
        gpu.BULK_QUEUE, GpuOp.TENSOR_STORE, *call.args[1:3], *call.args[5:]
    ),
}
