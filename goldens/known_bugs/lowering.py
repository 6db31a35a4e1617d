# Passes, dlight's rules and builds that go wrong on branches, threads and buffers that are written in place.

# CASE: hoisting_loses_an_else
# XFAIL: *, reason="the hoisted condition also guards the other branch of the if around it", \
#        match="s_tir.HoistIfThenElse is the first step"
# RUN: s_tir.HoistIfThenElse
# EXEC: llvm
# INPUT: A=[0, 1], n=0 => A=[2, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), n: T.int32):
    for i in range(2):
        if A[i] != 0:
            if n > 0:
                A[i] = 3
        else:
            A[i] = 2

# CASE: reduction_across_threads_in_a_padded_loop
# The fourth row does not exist.
# XFAIL: *, reason="the block that stores the result loses the predicate", match="out of bounds"
# RUN: s_tir.LowerCrossThreadReduction
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 4), "int32"), B: T.Buffer((3,), "int32")):
    for i_0, i_1 in T.grid(2, 2):
        for k in T.thread_binding(4, thread="threadIdx.x"):
            with T.sblock("sum"):
                vi = T.axis.spatial(3, i_0 * 2 + i_1)
                vk = T.axis.reduce(4, k)
                T.where(i_0 * 2 + i_1 < 3)
                with T.init():
                    B[vi] = 0
                B[vi] = B[vi] + A[vi, vk]

# CASE: reduction_across_threads_in_a_virtual_thread
# Each virtual thread needs a result of its own.
# XFAIL: *, reason="the pass does not see that the allreduce writes its buffer", \
#        match="'B' differs {{.*}} in 1 of 2 elements"
# RUN: s_tir.InjectVirtualThread
# EXEC: interp
# INPUT: A=[1, 2, 3, 4] => B=[3, 7]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((2,), "int32")):
    i = T.int32()
    T.attr(T.iter_var(i, T.Range(0, 2), "ThreadIndex", "vthread.x"), "virtual_thread", 2)
    k = T.launch_thread("threadIdx.x", 2)
    total = T.alloc_buffer((1,), "int32", scope="local")
    with T.attr(T.comm_reducer(lambda x, y: x + y, [0]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(1), A[i * 2 + k], True, total[0], k)
    B[i] = total[0]

# CASE: reduction_across_threads_in_an_unrolled_loop
# XFAIL: *, reason="LowerThreadAllreduce takes each buffer to get one result", \
#        match="{{load_remap_|red_buf0}}"
# EXEC: cuda(arch="sm_80")
# REF: B=A.sum(1)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 4), "int32"), B: T.Buffer((2,), "int32")):
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for i in T.unroll(2):
            for k in T.thread_binding(4, thread="threadIdx.x"):
                with T.sblock("sum"):
                    vi, vk = T.axis.remap("SR", [i, k])
                    with T.init():
                        B[vi] = 0
                    B[vi] = B[vi] + A[vi, vk]

# CASE: reduction_across_threads_with_no_block
# Each thread needs a partial sum of its own.
# XFAIL: *, reason="its local buffer is allocated outside the kernel, and all threads get the same", \
#        match="{{data race|'B' differs}}"
# EXEC: metal
# INPUT: A=1 => B=[12]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((12,), "float32"), B: T.Buffer((1,), "float32")):
    for k in T.thread_binding(12, thread="threadIdx.x"):
        with T.sblock("sum"):
            vk = T.axis.reduce(12, k)
            with T.init():
                B[0] = T.float32(0)
            B[0] = B[0] + A[vk]

# CASE: quotient_of_a_quotient
# XFAIL: *, reason="the pass copies the bindings of the inner division", \
#        match="multiple definitions of variable rmod"
# RUN: tirx.BindTarget(Target("llvm")) | tirx.LowerIntrin
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), n: T.int32):
    A[0] = A[0] // n // 3

# CASE: sorting_moves_a_read_past_an_update
# XFAIL: *, reason="the pass takes a call in place for a pure one", \
#        match="relax.TopologicalSort{{.*}} is the first step"
# RUN: relax.TopologicalSort("breadth-first", "from-outputs")
# EXEC: llvm
@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def increment(A: T.Buffer((1,), "int32")):
        A[0] = A[0] + 1

    @R.function
    def main(x: R.Tensor((1,), "int32")):
        with R.dataflow():
            y = R.add(x, x)
            old = R.negative(y)
            new = R.call_tir_inplace(Before.increment, (y,), out_ty=R.Tensor((1,), "int32"), inplace_indices=[0])
            both = (old, new)
            R.output(both)
        return both

# CASE: kernels_in_place_share_a_parameter
# XFAIL: *, reason="both new kernels have one variable as a parameter", match="multiple definitions"
# RUN: relax.DataflowUseInplaceCalls
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((2,), "float32")):
    with R.dataflow():
        y = R.exp(x)
        doubled = R.add(y, y)
        z = R.add(doubled, x)
        R.output(z)
    return z

# CASE: dlight_inlines_into_a_sum_of_one_term
# XFAIL: *, reason="the sum loses its axis and keeps its init, and its consumer is then inlined into both", \
#        match="'C' differs {{.*}} in 2 of 2 elements"
# TARGET: cuda(arch="sm_80")
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Fallback())
# EXEC: interp
# INPUT: A=3 => C=[4, 4]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 1), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i, k in T.grid(2, 1):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi] + 1

# CASE: dlight_cannot_schedule_a_whole_mean
# XFAIL: *, reason="a primitive fails an internal check on the division, which has no loop", \
#        match="old_block_realize_"
# TARGET: cuda(arch="sm_80")
# RUN: relax.LegalizeOps | dl.ApplyDefaultSchedule(dl.gpu.Reduction())
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((2, 2), "float32")):
    return R.mean(x)

# CASE: partition_runs_past_the_loop
# XFAIL: *, reason="the part before n is not clamped to the loop's extent", match="'A' differs {{.*}} in 2 of 4 elements"
# CONFIG: s_tir.LoopPartition={"partition_const_loop": True}
# RUN: s_tir.LoopPartition
# EXEC: llvm
# INPUT: A=0, n=4 => A=[1, 1, 0, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), n: T.int32):
    for i in range(2):
        if not T.likely(n <= i):
            A[i] = 1

# CASE: split_beyond_the_end
# As in NumPy and in TVM's type inference, the parts past the end are empty.
# XFAIL: *, reason="the legalisation does not clamp the indices", match="negative"
# RUN: relax.LegalizeOps
# EXEC: interp
@R.function
def before(x: R.Tensor((1,), "float32")):
    return R.split(x, [1, 2])

# CASE: unsigned_difference_does_not_wrap
# It wraps on every other target, and here too where LLVM cannot see the 0.
# XFAIL: *, reason="the subtraction is marked nuw", match="'B' differs {{.*}} in 1 of 2 elements"
# EXEC: llvm
# INPUT: A=1 => B=[0, 2**32 - 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "uint32"), B: T.Buffer((2,), "uint32")):
    B[0] = T.uint32(0)
    B[1] = B[0] - A[0]
