"""What GPU kernels do besides loads and stores, whichever way a TVM spells it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import VOID, ValueType

WARP = 32
WARPGROUP = 128
#: The threads whose indices are those of a block within its cluster.
CLUSTER_THREADS = ("clusterCtaIdx.x", "clusterCtaIdx.y", "clusterCtaIdx.z")
#: The queue of `cp.async`, which is the first of a software pipeline, and that of bulk copies.
COPY_QUEUE = "0"
BULK_QUEUE = "bulk"


@dataclass(frozen=True, eq=False, slots=True)
class Asynchronous(tir.Stmt):
    """Starts the loads and stores of `body`. They end at some time before a thread learns of it.

    It learns of it by a wait on `queue` after a commit, or else by a wait on the mbarrier at
    `barrier`, which counts the bytes that are stored.
    """

    body: tir.Stmt
    queue: str = ""
    barrier: tir.Expr | None = None


class GpuOp(Enum):
    """The names of intrinsics, each with its operands. An address may be a pointer or a number."""

    LOAD = "gpu.load"  # address, space
    STORE = "gpu.store"  # address, space, value
    ATOMIC = "gpu.atomic"  # op, address, value; for "cas", the expected value comes before it
    ADDRESS = "gpu.address"  # pointer to shared memory; gives a number
    IN_BLOCK = "gpu.in_block"  # address, rank; gives the same place in that block of the cluster

    THREAD_INDEX = "gpu.thread_index"  # the name of a thread
    THREAD_COUNT = "gpu.thread_count"  # the name of a thread
    THREAD_RANK = "gpu.thread_rank"
    ELECT = "gpu.elect"
    WARP_REDUCE = "gpu.warp_reduce"  # value, op, width
    BLOCK_REDUCE = "gpu.block_reduce"  # value, op, warps, scratch
    MMA = "gpu.mma"  # a thread's elements of A, B and C; gives those of D
    LOAD_MATRICES = "gpu.load_matrices"  # address of a row, transposed
    STORE_MATRICES = "gpu.store_matrices"  # address of a row, transposed, value

    FENCE = "gpu.fence"
    PROXY_FENCE = "gpu.proxy_fence"
    SYNC_GROUP = "gpu.sync_group"  # threads in a group
    BARRIER_ARRIVE = "gpu.barrier_arrive"  # number, threads or 0 for all
    BARRIER_SYNC = "gpu.barrier_sync"  # number, threads or 0 for all
    CLUSTER_ARRIVE = "gpu.cluster_arrive"
    CLUSTER_WAIT = "gpu.cluster_wait"
    MBARRIER_INIT = "gpu.mbarrier_init"  # address, count
    MBARRIER_EXPECT = "gpu.mbarrier_expect"  # address, bytes
    MBARRIER_ARRIVE = "gpu.mbarrier_arrive"  # address, count
    MBARRIER_WAIT = "gpu.mbarrier_wait"  # address, parity

    COMMIT = "gpu.commit"  # queue
    WAIT = "gpu.wait"  # queue, groups that may stay in flight, whether only loads are waited for
    COPY = "gpu.copy"  # target, source, bytes, bytes that are read and not 0
    TENSOR_MAP = "gpu.tensor_map"  # the arguments of cuTensorMapEncodeTiled
    TENSOR_LOAD = "gpu.tensor_load"  # shared address, map, coordinates
    TENSOR_GATHER = "gpu.tensor_gather"  # shared address, map, column, rows
    TENSOR_STORE = "gpu.tensor_store"  # shared address, map, coordinates

    def __call__(self, *args: tir.Expr, result: ValueType = VOID) -> tir.Intrinsic:
        return tir.Intrinsic(result, self.value, args)


def _names(*ops: GpuOp) -> frozenset[str]:
    return frozenset(op.value for op in ops)


#: A thread may have to stand still at these while others go on.
BLOCKING = _names(GpuOp.BARRIER_SYNC, GpuOp.CLUSTER_WAIT, GpuOp.MBARRIER_WAIT)
#: These order accesses in ways that a barrier of the whole block does not describe.
ORDERING = BLOCKING | _names(
    *(GpuOp.SYNC_GROUP, GpuOp.BARRIER_ARRIVE, GpuOp.CLUSTER_ARRIVE, GpuOp.STORE_MATRICES),
    *(GpuOp.MBARRIER_INIT, GpuOp.MBARRIER_EXPECT, GpuOp.MBARRIER_ARRIVE),
    *(GpuOp.COMMIT, GpuOp.WAIT, GpuOp.PROXY_FENCE),
)
#: These may add many values.
SUMS = _names(GpuOp.ATOMIC, GpuOp.WARP_REDUCE, GpuOp.BLOCK_REDUCE, GpuOp.MMA)
#: The order in which these run matters, beyond what they load and store.
IN_ORDER = ORDERING | _names(GpuOp.ATOMIC, GpuOp.BLOCK_REDUCE, GpuOp.TENSOR_MAP, GpuOp.MMA)
