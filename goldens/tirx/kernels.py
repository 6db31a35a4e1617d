# Each dispatch of a tile primitive computes what the primitive means, with no race.
#
# RUN: tirx.BindTarget(CUDA) | tirx.LowerTIRx
# EXEC: interp
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import ComposeLayout, R, S, TileLayout, laneid

CUDA = Target({"kind": "cuda", "arch": "sm_100a"})

# CASE: swizzled_transpose
# REF: B=A.T
SWIZZLED = ComposeLayout(2, 2, 2, TileLayout(S[(16, 16)]))

@T.prim_func
def before(A: T.Buffer((16, 16), "float32"), B: T.Buffer((16, 16), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([64])
    Staged = T.alloc_shared((16, 16), "float32", layout=SWIZZLED)
    Tx.cta.copy(Staged[:, :], A[:, :])
    T.cuda.cta_sync()
    for i in range(4):
        B[t // 4, t % 4 * 4 + i] = Staged[t % 4 * 4 + i, t // 4]

# CASE: elementwise_in_shared_memory
# PARAM: op in ["add", "mul", "maximum"]
@T.prim_func
def before(A: T.Buffer((8, 16), "float32"), B: T.Buffer((8, 16), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([32])
    Left = T.alloc_shared((8, 16), "float32")
    Right = T.alloc_shared((8, 16), "float32")
    Tx.cta.copy(Left[:, :], A[:, :])
    Tx.cta.copy(Right[:, :], B[:, :])
    T.cuda.cta_sync()
    getattr(Tx.cta, op)(Left[1:5, 2:9], Left[1:5, 2:9], Right[3:7, 0:7])
    Tx.cta.copy(B[:, :], Left[:, :])

# CASE: packed_fma
# CHECK: f32x2
# REF: B=A * A + B
@T.prim_func
def before(A: T.Buffer((32, 4), "float32"), B: T.Buffer((32, 4), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([32])
    X = T.alloc_local((4,), "float32")
    Y = T.alloc_local((4,), "float32")
    Tx.copy(X[:], A[t, :])
    Tx.copy(Y[:], B[t, :])
    Tx.fma(Y[:], X[:], X[:], Y[:])
    Tx.copy(B[t, :], Y[:])

# CASE: rows_in_shared_memory
# PARAM: op in ["sum", "max"]
# XFAIL: tvm>=0.27, reason="the dispatch uses threadIdx.x where the parser takes it for undefined", \
#        match="undefined variable tid_in_scope"
# REF: B=getattr(np, op)(A, axis=1)
@T.prim_func
def before(A: T.Buffer((4, 24), "float32"), B: T.Buffer((4,), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    t = T.thread_id([64])
    Rows = T.alloc_shared((4, 24), "float32")
    Folded = T.alloc_shared((4,), "float32")
    Tx.cta.copy(Rows[:, :], A[:, :])
    T.cuda.cta_sync()
    getattr(Tx.cta, op)(Folded[:], Rows[:, :])
    if t < 4:
        B[t] = Folded[t]

# CASE: sum_across_a_warp
# REF: B=A - A.sum()
@T.prim_func
def before(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32")):
    T.device_entry()
    block = T.cta_id([1])
    warp = T.warp_id([1])
    lane = T.lane_id([32])
    Own = T.alloc_local((1,), "float32")
    Total = T.alloc_local((1,), "float32")
    Own[0] = A[lane]
    Spread = Own.view(32, layout=TileLayout(S[32 : 1 @ laneid]))
    Everywhere = Total.view(1, layout=TileLayout(S[1:1] + R[32 : 1 @ laneid]))
    Tx.warp.sum(Everywhere[:], Spread[:])
    B[lane] = Own[0] - Total[0]

# CASE: product_on_tensor_cores
# CHECK: ldmatrix
# CHECK: m16n8k8
# REF: C=A.astype("float32") @ B.astype("float32")
ROWS = TileLayout(S[(2, 8, 4, 2) : (2, 4 @ laneid, 1 @ laneid, 1)])
COLUMNS = TileLayout(S[(4, 2, 8) : (1 @ laneid, 1, 4 @ laneid)])

@T.prim_func
def before(
    A: T.Buffer((16, 8), "float16"), B: T.Buffer((8, 8), "float16"), C: T.Buffer((16, 8), "float32")
):
    T.device_entry()
    block = T.cta_id([1])
    warp = T.warp_id([1])
    lane = T.lane_id([32])
    Staged = T.alloc_shared((16, 8), "float16")
    X = T.alloc_local((16, 8), "float16", layout=ROWS)
    Y = T.alloc_local((8, 8), "float16", layout=COLUMNS)
    Z = T.alloc_local((16, 8), "float32", layout=ROWS)
    Tx.warp.copy(Staged[:, :], A[:, :])
    T.cuda.warp_sync()
    Tx.warp.copy(X[:, :], Staged[:, :])
    Tx.warp.copy(Y[:, :], B[:, :])
    Tx.warp.gemm(Z[:, :], X[:, :], Y[:, :], Z[:, :])
    Tx.warp.copy(C[:, :], Z[:, :])
