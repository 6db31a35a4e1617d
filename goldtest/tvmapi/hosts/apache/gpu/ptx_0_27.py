"""PTX as TVM 0.27 spells it: a table of TVM's names the operands and modifiers of each call."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence

from goldtest.semantics.model import gpu, tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.types import BOOL, HANDLE, INT32
from goldtest.tvmapi import types
from goldtest.tvmapi.hosts.apache.gpu import emitter
from goldtest.tvmapi.hosts.apache.gpu.builtins import StatementSpelling, ValueSpelling
from goldtest.tvmapi.hosts.apache.gpu.emitter import Emitter, constant, literal

# These modifiers change nothing that the model can tell, or only repeat the instruction's name.
_WITHOUT_MEANING = frozenset(
    {"cop", "nc", "l1ev", "l2ev", "cache", "prefetch", "scope", "sync", "aligned", "cta", "vec"}
    | {"api", "kind", "unit", "action", "dst", "src", "completion", "dim", "num", "expect_tx"}
    | {"multicast", "cluster", "warp", "proxy"}
)


class _Instruction:
    """A call, taken apart. A modifier is taken out of `modifiers` when it gets its meaning."""

    def __init__(self, call: tir.Intrinsic) -> None:
        table = importlib.import_module("tvm.backend.cuda.ptx.table")
        self.name = call.name.removeprefix("ptx.")
        entry = table.TABLE[self.name]
        first = len(call.args) - len(entry.slots) - 1
        *tokens, marker = map(literal, call.args[first:])
        modifiers = table.mods(entry, tokens)
        flags = str(marker).split(",")
        if any(flag.startswith("s") for flag in flags):
            raise NotImplementedError(f"{self.name} with a result that is dropped")
        layout = table.operand_layout(entry, modifiers)
        self._operands = {slot.name: call.args[at : at + count] for slot, at, count in layout}
        self.condition = call.args[first - 1] if "pred" in flags else None
        if "pred" in flags and "keep" not in flags and any(row[0].rw == "w" for row in layout):
            raise NotImplementedError(f"{self.name} with a predicate and no preserve_dst")
        self.modifiers: dict[str, str] = {key: token for key, token in modifiers.items() if token}

    def __getitem__(self, name: str) -> tir.Expr:
        return self._operands[name][0]

    def all(self, *names: str) -> list[tir.Expr]:
        """The operands of these names that it has."""
        return [operand for name in names for operand in self._operands.get(name, ())]

    def optional(self, name: str) -> tir.Expr | None:
        return next(iter(self.all(name)), None)

    def take(self, modifier: str, *allowed: str) -> str:
        """A modifier, or "". If some are `allowed`, any other is refused."""
        token = self.modifiers.pop(modifier, "")
        if allowed and token and token not in allowed:
            raise NotImplementedError(f"{self.name} with the modifier .{token}")
        return token


_Meaning = Callable[[Emitter, _Instruction], tir.Stmt]


def _load(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem", "weak")
    kind = emitter.vector_type(emitter.ptx_type(it.take("type")), len(it.all("d")))
    if it["d"].type.bits == kind.bits:
        kind = emit.as_moved(kind)
    return emit.assign(it.all("d"), emitter.load(it["addr"], kind, it.take("space")))


def _store(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem", "weak")
    kind = emitter.ptx_type(it.take("type"))
    values = [v if v.type.bits == kind.bits else tir.cast(v, kind) for v in it.all("value")]
    moved = emit.as_moved(values[0].type).scalar
    return emit.store(it["addr"], emitter.joined(values, moved), it.take("space"))


def _move(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("type")
    part = it["d" if "unpack" in it.name else "a"]
    return emit.assign(it.all("d"), emitter.joined(it.all("a"), part.type))


def _arithmetic(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("type", "f32", "f32x2")
    value = emitter.rounded(it.name, it.take("rnd"), it.take("ftz"), it.all("a", "b", "c"))
    return emit.assign(it.all("d"), value)


def _extreme(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("type", "f32", "f64")
    return emit.assign(it.all("d"), emitter.extreme(it.name[:3], it.all("a", "b", "c")))


def _atomic(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem", "relaxed")
    if not it.take("space").startswith("shared"):
        it.take("scope", "gpu", "sys")
    operand = emitter.bits_as(it["value"], emitter.ptx_type(it.take("type")))
    value = emitter.atomic(it.take("op"), it["addr"], operand)
    return emit.assign(it.all("d"), value) if it.name == "atom" else emit.discard(value)


def _mma(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("alayout", "row")
    it.take("blayout", "col")
    kinds = [emitter.ptx_type(it.take(f"{name}type")) for name in "dabc"]
    value = emitter.mma(it.take("shape"), kinds, it.all("a"), it.all("b"), it.all("c"))
    return emit.assign(it.all("d"), value)


def _matrices(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("shape", "m8n8")
    it.take("type", "b16")
    it.take("space")
    registers, is_transposed = it.all("r"), it.take("trans")
    if it.name == "stmatrix":
        return emit.store_matrices(it["p"], is_transposed, registers)
    return emit.assign(registers, emitter.load_matrices(it["p"], is_transposed, len(registers)))


def _map_address(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("space")
    it.take("type")
    return emit.assign(it.all("d"), emitter.in_block(it["a"], it["b"]))


def _barrier(emit: Emitter, it: _Instruction) -> tir.Stmt:
    op = GpuOp.BARRIER_ARRIVE if it.name.endswith("arrive") else GpuOp.BARRIER_SYNC
    return emit.do(op, it["a"], it.optional("b") or constant(0))


def _warp_barrier(emit: Emitter, it: _Instruction) -> tir.Stmt:
    if int(literal(it["membermask"])) % 2**32 != 2**32 - 1:
        raise NotImplementedError("bar.warp.sync for a part of a warp")
    return emit.group_barrier(gpu.WARP)


def _cluster_barrier(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem", "release", "acquire")
    return emit.do(GpuOp.CLUSTER_ARRIVE if it.name.endswith("arrive") else GpuOp.CLUSTER_WAIT)


def _mbarrier(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("space")
    it.take("type")
    if it.name == "mbarrier_init":
        return emit.do(GpuOp.MBARRIER_INIT, it["addr"], it["count"])
    if it.name == "mbarrier_expect_tx":
        it.take("sem")
        return emit.do(GpuOp.MBARRIER_EXPECT, it["addr"], it["tx_count"])
    it.take("sem", "release")
    return emit.arrive(it["addr"], it.optional("count") or constant(1), it.optional("tx_count"))


def _fence(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem")
    return emit.do(GpuOp.FENCE)


def _proxy_fence(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("proxykind", "async")
    return emit.proxy_fence(it.take("space"))


def _copy_async(emit: Emitter, it: _Instruction) -> tir.Stmt:
    size, read = it["cp_size"], it.optional("src_size")
    if skips := it.optional("ignore_src"):
        read = tir.Select(size.type, tir.cast(skips, BOOL), constant(0), size, lazy=False)
    return emit.copy_async(it["dst_mem"], it["src_mem"], size, read)


def _bulk_copy(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("sem", "weak")
    operands = GpuOp.COPY, it["dst_mem"], it["src_mem"], it["size"], it["size"]
    if barrier := it.optional("mbar"):
        return emit.counted(barrier, it.optional("cta_mask"), *operands)
    return emit.queued(gpu.BULK_QUEUE, *operands)


def _tensor_load(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("cta_group", "cta_group::1")
    gathers = it.take("load_mode", "tile", "tile::gather4") == "tile::gather4"
    op = GpuOp.TENSOR_GATHER if gathers else GpuOp.TENSOR_LOAD
    operands = it.all("dst_mem", "tmap", "coords")
    return emit.counted(it["mbar"], it.optional("cta_mask"), op, *operands)


def _tensor_store(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.take("load_mode", "tile")
    return emit.queued(gpu.BULK_QUEUE, GpuOp.TENSOR_STORE, *it.all("src_mem", "tmap", "coords"))


def _nothing(emit: Emitter, it: _Instruction) -> tir.Stmt:
    it.modifiers.clear()
    return emit.sequence()


def _rows(meaning: _Meaning, names: str) -> dict[str, _Meaning]:
    return dict.fromkeys(names.split(), meaning)


_MEANINGS: dict[str, _Meaning] = {
    **_rows(_load, "ld ld_vec ld_vec256"),
    **_rows(_store, "st st_vec st_vec256"),
    **_rows(_move, "mov_pack_b16x2 mov_pack_b16x4 mov_pack_b32x2"),
    **_rows(_move, "mov_unpack_b16x2 mov_unpack_b16x4 mov_unpack_b32x2"),
    **_rows(_arithmetic, "add sub mul fma"),
    **_rows(_extreme, "max min max3 min3"),
    **_rows(_atomic, "atom red"),
    **_rows(_mma, "mma mma_f16acc mma_int"),
    **_rows(_matrices, "ldmatrix stmatrix"),
    **_rows(_map_address, "mapa mapa_u32"),
    **_rows(_barrier, "bar_sync bar_sync_count bar_arrive"),
    **_rows(_barrier, "barrier_sync barrier_sync_count barrier_arrive"),
    "bar_warp_sync": _warp_barrier,
    **_rows(_cluster_barrier, "barrier_cluster_arrive barrier_cluster_wait"),
    **_rows(_mbarrier, "mbarrier_init mbarrier_expect_tx mbarrier_arrive"),
    **_rows(_mbarrier, "mbarrier_arrive_nocount mbarrier_arrive_expect_tx"),
    "fence": _fence,
    "fence_proxy": _proxy_fence,
    **_rows(_nothing, "fence_mbarrier_init prefetch setmaxnreg"),
    **_rows(_copy_async, "cp_async_ca cp_async_ca_src_size cp_async_ca_ignore_src"),
    **_rows(_copy_async, "cp_async_cg cp_async_cg_src_size cp_async_cg_ignore_src"),
    "cp_async_commit_group": lambda emit, it: emit.commit(gpu.COPY_QUEUE),
    "cp_async_wait_group": lambda emit, it: emit.wait(gpu.COPY_QUEUE, it["group"]),
    "cp_async_wait_all": lambda emit, it: emit.sequence(
        emit.commit(gpu.COPY_QUEUE), emit.wait(gpu.COPY_QUEUE, constant(0))
    ),
    **_rows(_bulk_copy, "cp_async_bulk_g2s_cta cp_async_bulk_g2s_cluster"),
    **_rows(_bulk_copy, "cp_async_bulk_s2c cp_async_bulk_s2g"),
    **_rows(_tensor_load, "cp_async_bulk_tensor_g2s_cta cp_async_bulk_tensor_g2s_cluster"),
    "cp_async_bulk_tensor_s2g": _tensor_store,
    "cp_async_bulk_commit_group": lambda emit, it: emit.commit(gpu.BULK_QUEUE),
    "cp_async_bulk_wait_group": lambda emit, it: emit.wait(
        gpu.BULK_QUEUE, it["group"], it.take("read")
    ),
}


def _statement(emit: Emitter, call: tir.Intrinsic) -> tir.Stmt:
    it = _Instruction(call)
    converted = _MEANINGS[it.name](emit, it)
    for key in it.modifiers.keys() - _WITHOUT_MEANING:
        raise NotImplementedError(f"{it.name} with the modifier .{it.modifiers[key]}")
    return emit.when(it.condition, converted)


def _address(call: tir.Intrinsic) -> tir.Expr:
    """An address and a number of bytes."""
    base, offset = call.args
    if base.type.is_integer:
        return emitter.binary("add", base, tir.cast(offset, base.type))
    return tir.Intrinsic(HANDLE, "handle_add_byte_offset", call.args)


def tensor_map(attrs: types.Node, args: Sequence[tir.Expr]) -> tir.Expr:
    """The encoding of a tensor map, whose constant fields are attributes of the call."""
    if attrs.force_cu_dtype != -1:
        raise NotImplementedError("a tensor map of tfloat32")
    kind, rank = emitter.text(str(attrs.descriptor_dtype)), constant(attrs.rank)
    modes = map(constant, (attrs.interleave, attrs.swizzle, attrs.l2_promotion, attrs.oob_fill))
    return GpuOp.TENSOR_MAP(args[0], kind, rank, *args[1:], *modes, result=INT32)


VALUES: dict[str, ValueSpelling] = {"ptx.addr": _address}
STATEMENTS: dict[str, StatementSpelling] = {f"ptx.{name}": _statement for name in _MEANINGS}
