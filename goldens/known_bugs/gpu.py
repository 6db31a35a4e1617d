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
