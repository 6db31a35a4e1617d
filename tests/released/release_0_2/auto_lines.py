# RUN: tirx.RemoveNoOp

# CASE: cuda_source
# EMIT: cuda(arch="sm_80"), prefix=CUDA, auto=True
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "float32")):
    for t in T.thread_binding(16, thread="threadIdx.x"):
        for v in T.vectorized(4):
            A[t * 4 + v] = A[t * 4 + v] + T.float32(1)

# CUDA-LABEL: extern "C" __global__ void __launch_bounds__(16) main_kernel(float* __restrict__ A_ptr) {
# CUDA-NEXT:    int [[V1:cse_v[0-9]+]] = (((int)threadIdx.x) * 4);
# CUDA-NEXT:    float4 [[V2:__[0-9]+]];
# CUDA-NEXT:      float4 v_ = *(float4*)(A_ptr + (((int)threadIdx.x) * 4));
# CUDA-NEXT:      float4 [[V3:v__[0-9]+]] = make_float4(0x1p+0f/*1.000000e+00*/, 0x1p+0f/*1.000000e+00*/, 0x1p+0f/*1.000000e+00*/, 0x1p+0f/*1.000000e+00*/);
# CUDA-NEXT:      [[V2]].x = (v_.x+[[V3]].x);
# CUDA-NEXT:      [[V2]].y = (v_.y+[[V3]].y);
# CUDA-NEXT:      [[V2]].z = (v_.z+[[V3]].z);
# CUDA-NEXT:      [[V2]].w = (v_.w+[[V3]].w);
# CUDA-NEXT:    *(float4*)(A_ptr + (((int)threadIdx.x) * 4)) = [[V2]];
# CUDA-NEXT:  }
