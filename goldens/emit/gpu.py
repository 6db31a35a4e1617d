# One kernel in each GPU language. Generating it needs no device.

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 32), "float32"), B: T.Buffer((4, 32), "float32")):
    for b in T.thread_binding(4, "blockIdx.x"):
        for t in T.thread_binding(32, "threadIdx.x"):
            with T.sblock("mirror"):
                Row = T.sblock_alloc_buffer((32,), "float32", scope="shared")
                Row[t] = A[b, t]
                B[b, t] = T.exp(Row[31 - t])

# CASE: cuda
# The block size is a launch bound, and a barrier separates the write from the read.
# EMIT: cuda(arch="sm_80"), form=source, prefix=CUDA
# CUDA: __global__ void __launch_bounds__(32) main_kernel(
# CUDA: __shared__ {{.*}}float Row{{.*}}[32];
# CUDA: __syncthreads();
# CUDA-NEXT: expf(Row

# CASE: ptx
# The barrier survives NVIDIA's compiler.
# EMIT: cuda(arch="sm_80"), form=ptx, prefix=PTX
# PTX: st.shared
# PTX: {{bar(rier)?}}.sync
# PTX: ld.shared

# CASE: opencl
# Shared memory is local memory.
# EMIT: opencl, prefix=OCL
# OCL: __local float Row{{.*}}[32];
# OCL: barrier(CLK_LOCAL_MEM_FENCE);

# CASE: metal
# Shared memory is threadgroup memory.
# EMIT: metal, prefix=METAL
# METAL: threadgroup float Row{{.*}}[32];
# METAL: threadgroup_barrier(mem_flags::mem_threadgroup);

# CASE: webgpu
# The block size is the workgroup size.
# EMIT: webgpu, prefix=WGSL
# WGSL: var<workgroup> Row
# WGSL: @workgroup_size(32, 1, 1)
# WGSL: workgroupBarrier();

# CASE: cuda_vector_load
# Four lanes are moved as one float4.
# EMIT: cuda(arch="sm_80"), prefix=CUDA
# CUDA: *(float4*)(B{{.*}} = *(float4*)(A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((128,), "float32"), B: T.Buffer((128,), "float32")):
    for t in T.thread_binding(32, "threadIdx.x"):
        for v in T.vectorized(4):
            B[t * 4 + v] = A[t * 4 + v]

# CASE: webgpu_has_no_float64
# The build fails, and does not narrow the type in silence.
# EXEC: webgpu
# RAISES-BUILD: CodeGenWebGPU: only support f16 or f32
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float64")):
    for t in T.thread_binding(4, "threadIdx.x"):
        A[t] = A[t] + A[t]
