"""The calls that TVM 0.26 and 0.27 spell alike, by their names without `tirx.`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from goldtest.semantics.model import gpu, tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.tiles import WHOLE_BLOCK
from goldtest.semantics.model.types import FLOAT32, HANDLE, ValueType, value_type
from goldtest.tvmapi.hosts.apache.gpu import emitter, scope_ids
from goldtest.tvmapi.hosts.apache.gpu.emitter import Emitter, bits_as, constant, literal

ValueSpelling = Callable[[tir.Intrinsic], tir.Expr]
StatementSpelling = Callable[[Emitter, tir.Intrinsic], tir.Stmt]

_PAIR = value_type("float32x2")
# The helpers that dispatches bring along are known by their source, without its spaces.
_POINTER_OFFSET = (
    "template<typenameT>__forceinline____device__T*tvm_builtin_pointer_offset"
    "(T*ptr,intoffset){returnptr+offset;}"
)
_CAST_OF_PAIR = re.compile(
    r"__forceinline____device__void\w+\(void\*dst,void\*src\)"
    r"\{\(\((\w+)\*\)dst\)\[0\]=(\w+)\(\(\((\w+)\*\)src\)\[0\]\);\}"
)
_CASTS_OF_PAIRS = {
    ("half2", "__float22half2_rn", "float2"): ("float16x2", "float32x2"),
    ("float2", "__half22float2", "half2"): ("float32x2", "float16x2"),
    ("nv_bfloat162", "__float22bfloat162_rn", "float2"): ("bfloat16x2", "float32x2"),
    ("float2", "__bfloat1622float2", "nv_bfloat162"): ("float32x2", "bfloat16x2"),
}


def renamed(op: GpuOp) -> ValueSpelling:
    return lambda call: op(*call.args, result=call.type)


def _helper(call: tir.Intrinsic) -> tir.Expr:
    """A call of a function that is given as CUDA source."""
    name, *args, source = call.args
    code = "".join(str(literal(source)).split())
    if code == _POINTER_OFFSET and (element := _pointee(args[0])):
        return tir.Intrinsic(HANDLE, "tvm_access_ptr", (tir.Const(element, 0), *args))
    if (found := _CAST_OF_PAIR.fullmatch(code)) and found.groups() in _CASTS_OF_PAIRS:
        target, origin = map(value_type, _CASTS_OF_PAIRS[found[1], found[2], found[3]])
        value = tir.Cast(target, emitter.load(args[1], origin))
        return GpuOp.STORE(args[0], emitter.text(""), value)
    raise NotImplementedError(f"the function {literal(name)}, which is CUDA source")


def _pointee(pointer: tir.Expr) -> ValueType | None:
    match pointer:
        case tir.Intrinsic(name="address_of" | "tvm_access_ptr", args=(element, *_)):
            return element.type
        case tir.Buffer():
            return pointer.type
    return None


def _address_of(call: tir.Intrinsic) -> tir.Expr:
    """A tensor map is known by its handle."""
    (operand,) = call.args
    return operand if isinstance(operand, tir.Var) and call.type.is_integer else call


def _packed_call(call: tir.Intrinsic) -> tir.Expr:
    match call.args:
        case tir.Text(value="runtime.cuTensorMapEncodeTiled"), *args:
            return GpuOp.TENSOR_MAP(*args, result=call.type)
    return call


def special_register(name: object, kind: ValueType) -> tir.Expr:
    if name not in scope_ids.REGISTERS:
        raise NotImplementedError(f"the special register {name}")
    return tir.cast(scope_ids.index_in(*scope_ids.REGISTERS[str(name)]), kind)


def _shuffle(name: str) -> ValueSpelling:
    return lambda call: replace(call, name=name, args=(*call.args, constant(gpu.WARP)))


def _half_of_pair(index: int) -> ValueSpelling:
    return lambda call: emitter.split(bits_as(call.args[0], _PAIR), 2)[index]


def _on_pairs(op: str) -> ValueSpelling:
    return lambda call: bits_as(emitter.rounded(op, "rn", False, call.args), call.type)


def _load_cached(call: tir.Intrinsic) -> tir.Expr:
    return emitter.load(call.args[0], call.type, "global") if len(call.args) == 2 else call


VALUES: dict[str, ValueSpelling] = {
    "address_of": _address_of,
    "tvm_call_packed": _packed_call,
    "cuda.func_call": _helper,
    "cuda.thread_rank": renamed(GpuOp.THREAD_RANK),
    "cuda.elect_sync": renamed(GpuOp.ELECT),
    "cuda.mov_sreg": lambda call: special_register(literal(call.args[-1]), call.type),
    "cuda.warp_reduce": renamed(GpuOp.WARP_REDUCE),
    "cuda.cta_reduce": renamed(GpuOp.BLOCK_REDUCE),
    "cuda.cvta_generic_to_shared": renamed(GpuOp.ADDRESS),
    "cuda.atomic_add": lambda call: emitter.atomic("add", *call.args),
    "cuda.atomic_cas": lambda call: emitter.atomic("cas", *call.args),
    "cuda.ldg": _load_cached,
    "cuda.__activemask": lambda call: replace(call, name="tvm_warp_activemask"),
    **{
        f"cuda.__shfl{way}_sync": _shuffle(f"tvm_warp_shuffle{way}")
        for way in ("", "_up", "_down", "_xor")
    },
    "cuda.make_float2": lambda call: bits_as(emitter.joined(call.args), call.type),
    "cuda.float2_x": _half_of_pair(0),
    "cuda.float2_y": _half_of_pair(1),
    "cuda.fadd2_rn": _on_pairs("add"),
    "cuda.fmul2_rn": _on_pairs("mul"),
    "cuda.float_as_uint": lambda call: bits_as(call.args[0], call.type),
    "cuda.uint_as_float": lambda call: bits_as(call.args[0], call.type),
    "cuda.half2float": lambda call: tir.cast(call.args[0], FLOAT32),
    "cuda.bfloat162float": lambda call: tir.cast(call.args[0], FLOAT32),
}


def plain(op: GpuOp) -> StatementSpelling:
    return lambda emit, call: emit.do(op, *call.args)


STATEMENTS: dict[str, StatementSpelling] = {
    "cuda.cta_sync": lambda emit, call: emit.group_barrier(WHOLE_BLOCK),
    "cuda.warp_sync": lambda emit, call: emit.group_barrier(gpu.WARP),
    "cuda.warpgroup_sync": lambda emit, call: emit.do(
        GpuOp.BARRIER_SYNC, call.args[0], constant(gpu.WARPGROUP)
    ),
    "cuda.cluster_sync": lambda emit, call: emit.sequence(
        emit.do(GpuOp.CLUSTER_ARRIVE), emit.do(GpuOp.CLUSTER_WAIT)
    ),
    "cuda.thread_fence": plain(GpuOp.FENCE),
    "cuda.mbarrier_wait": plain(GpuOp.MBARRIER_WAIT),
    "cuda.mbarrier_wait_acquire_cluster": plain(GpuOp.MBARRIER_WAIT),
    "cuda.nano_sleep": lambda emit, call: emit.sequence(),
}
