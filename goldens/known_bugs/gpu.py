# Kernels for which TVM's GPU code computes the wrong numbers. Each case states the right ones.

# CASE: a_thread_loop_loses_its_bound
# Of two loops bound to one thread axis, the shorter must leave the other threads idle.
# XFAIL: *, reason="the default pipeline runs the shorter loop's body on every thread", \
#        match="'A' differs {{.*}} in 4 of 8 elements"
# EXEC: cuda(arch="sm_80"), metal
# INPUT: A=7 => A=[1, 1, 1, 1, 0, 0, 0, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for s in T.thread_binding(8, thread="threadIdx.x"):
            A[s] = 0
        for t in T.thread_binding(4, thread="threadIdx.x"):
            A[t] = 1

# CASE: metal_gathers_bytes_wrongly
# A vector of int8 that is loaded lane by lane must keep its lanes apart.
# XFAIL: target=metal, reason="the lanes are packed into an int, which Metal copies to every lane", \
#        match="'B' differs {{.*}} in 2 of 4 elements"
# EXEC: cuda(arch="sm_80"), metal
# INPUT: A=[1, 2, 3, 4] => B=[4, 3, 2, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int8"), B: T.Buffer((4,), "int8")):
    for t in T.thread_binding(2, thread="threadIdx.x"):
        for v in T.vectorized(2):
            B[t * 2 + v] = A[3 - (t * 2 + v)]

# CASE: allreduce_beyond_the_targets_threads
# Apple's GPUs run 1,024 threads a block, though the target says 256. The sum must be right, or refused.
# XFAIL: *, reason="64 partial sums are then shuffled within one SIMD-group", \
#        match="'B' differs {{.*}} in 1 of 1 elements"
# EXEC: metal
# INPUT: A=np.arange(1024) => B=[523776]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1024,), "float32"), B: T.Buffer((1,), "float32")):
    for k in T.thread_binding(1024, thread="threadIdx.x"):
        with T.sblock("sum"):
            vk = T.axis.reduce(1024, k)
            with T.init():
                B[0] = T.float32(0)
            B[0] = B[0] + A[vk]

# CASE: metal_calls_the_c_librarys_atan2
# Metal's function is atan2, for every type.
# XFAIL: target=metal, reason="the generic rule adds C's suffix for float", match="atan2f"
# EXEC: cuda(arch="sm_80"), metal
# REF: B=np.arctan2(A, 2)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for t in T.thread_binding(4, thread="threadIdx.x"):
        B[t] = T.atan2(A[t], T.float32(2))

# CASE: no_barrier_before_an_atomic
# The counter has to be cleared before any thread adds to it.
# XFAIL: *, reason="ThreadSync takes the address of an element for a load of it", match="{{race|'B' differs}}"
# EXEC: cuda(arch="sm_80")
# REF: B=64
@T.prim_func(s_tir=True)
def before(B: T.Buffer((64,), "int32")):
    for t in T.thread_binding(64, thread="threadIdx.x"):
        S = T.alloc_buffer((1,), "int32", scope="shared")
        if t == 63:
            S[0] = 0
        T.cuda.atomic_add(T.address_of(S[0]), 1)
        B[t] = S[0]

# CASE: cumsum_relies_on_lockstep
# This is the kernel for a cumsum of dynamic shape. The threads of a warp need not run in step.
# XFAIL: *, reason="in one statement, each thread loads an element that its neighbour stores", match="race"
# EXEC: cuda(arch="sm_80")
# INPUT: m=1, n=16
# REF: Out=np.cumsum(A, axis=1)
from tvm.relax.backend.gpu_generic import gpu_2d_continuous_cumsum

before = gpu_2d_continuous_cumsum(in_dtype="int32").with_attr("global_symbol", "main")

# CASE: predicated_load_pads_with_zero
# Where the predicate fails, the element is the other side of the condition.
# REQUIRES: tvm>=0.27
# XFAIL: *, reason="the instruction stores 0 where it loads nothing", \
#        match="s_tir.InjectPTXLDG32 is the first step"
# RUN: s_tir.InjectPTXLDG32
# EXEC: interp
# INPUT: A=5 => B=[5, 5, 1, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "float32"), B: T.Buffer((4,), "float32")):
    T.func_attr({"target": T.target({"kind": "cuda", "arch": "sm_80"})})
    t = T.launch_thread("threadIdx.x", 4)
    L = T.alloc_buffer((1,), "float32", scope="local")
    L[0] = T.if_then_else(t < 2, A[t], T.float32(1))
    B[t] = L[0]

# CASE: argmax_shuffles_its_index_on_metal
# Metal has no shuffle of 64-bit integers.
# XFAIL: target=metal, reason="the allreduce shuffles every value, and the index is an int64", \
#        match="Metal shuffles neither 64-bit integers nor bfloat"
# TARGET: metal
# RUN: relax.LegalizeOps | dl.ApplyDefaultSchedule(dl.gpu.GeneralReduction())
# EXEC: metal
# REF: np.argmax(x, axis=1)
@R.function
def before(x: R.Tensor((2, 256), "float32")):
    return R.argmax(x, axis=1)
