# TIRx kernels, which name their threads by scope and work on whole tiles.
#
# TARGET: cuda(arch="sm_80")
from tvm.script.tirx import tile as Tx

CUDA = Target({"kind": "cuda", "arch": "sm_80"})

@T.prim_func
def before(A: T.Buffer((32, 4), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    thread = T.thread_id([32])
    Row = T.alloc_buffer((4,), "float32", scope="local")
    Tx.copy(Row[0:4], A[thread, 0:4])
    A[thread, 0] = Row[1] + Row[3]

# CASE: tile_copy_is_dispatched
# The scopes become launches, and the copy of a tile becomes one vector load.
# RUN: tirx.BindTarget(CUDA) | tirx.TilePrimitiveDispatch
# FILECHECK: implicit_not=["Tx.", "T.thread_id", "T.cta_id"]
# CHECK: T.launch_thread("blockIdx.x", 1)
# CHECK: T.launch_thread("threadIdx.x", 32)
# CHECK: T.ptx.ld({{.*}}"v4"

# CASE: layouts_are_applied
# After the whole lowering, the matrix is indexed by a flat offset.
# RUN: tirx.BindTarget(CUDA) | tirx.LowerTIRx
# CHECK: A{{(_[0-9]+)?}}[threadIdx_x * 4] = Row[1] + Row[3]

# CASE: column_major_layout
# A buffer's layout decides its offsets: here a row is a stride of 1, and a column of 3.
# RUN: tirx.BindTarget(CUDA) | tirx.LowerTIRxCleanup
@T.prim_func
def before(A: T.Buffer((3, 5), "int32", layout=T.TileLayout(T.S[(3, 5):(1, 3)]))):
    for i, j in T.grid(3, 5):
        A[i, j] = 0

# EXPECT:
@T.prim_func
def expected(A: T.Buffer((3, 5), "int32", layout=None)):
    T.func_attr({"target": T.target({"arch": "sm_80", "keys": ["cuda", "gpu"], "kind": "cuda", "max_num_threads": 1024, "tag": "", "thread_warp_size": 32})})
    A_1 = A.view(15)
    for i, j in T.grid(3, 5):
        A_1[j * 3 + i] = 0
