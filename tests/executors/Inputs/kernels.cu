// Kernels in the style of TVM's source. Each is given an array of 64 ints that count from 0.
#include <cuda_fp16.h>
#include <mma.h>

extern "C" __global__ void shuffle_down(int* A) {
  A[threadIdx.x] = __shfl_down_sync(0xffffffff, A[threadIdx.x], 3, 8);
}
extern "C" __global__ void shuffle_up(int* A) {
  A[threadIdx.x] = __shfl_up_sync(0xffffffff, A[threadIdx.x], 3, 8);
}
extern "C" __global__ void shuffle_xor(int* A) {
  A[threadIdx.x] = __shfl_xor_sync(0xffffffff, A[threadIdx.x], 5);
}
extern "C" __global__ void shuffle_index(int* A) {
  A[threadIdx.x] = __shfl_sync(0xffffffff, A[threadIdx.x], 18, 16);
}
extern "C" __global__ void two_masks(int* A) {
  if (threadIdx.x % 2) {
    A[threadIdx.x] = __shfl_sync(0xaaaaaaaa, A[threadIdx.x], 1);
  } else {
    A[threadIdx.x] = __shfl_sync(0x55555555, A[threadIdx.x], 2);
  }
}
extern "C" __global__ void active_in_a_loop(int* A) {
  int sum = 0;
  for (int i = 0; i < 2; ++i) {
    sum += __popc(__activemask());
    if (threadIdx.x % 32 < 5) {
      sum += __popc(__activemask());
    }
  }
  A[threadIdx.x] = sum;
}
extern "C" __global__ void votes(int* A) {
  int in_block = __syncthreads_count(threadIdx.x < 40);
  A[threadIdx.x] = in_block + __popc(__ballot_sync(0xffffffff, threadIdx.x < 40));
}
extern "C" __global__ void atomics(int* A) {
  atomicAdd(A, 2);
  atomicMax(A + 1, (int)threadIdx.x);
  atomicCAS(A + 2, 2, 99);
}
extern "C" __global__ void takes_a_ticket(int* A) {
  int ticket = atomicAdd(A, 1);
  if (ticket > 0) A[ticket] = threadIdx.x;
}
extern "C" __global__ void race_beside_an_atomic(int* A) {
  __shared__ alignas(64) int S[64];
  S[threadIdx.x] = threadIdx.x;
  if (threadIdx.x > 0) A[threadIdx.x] = S[threadIdx.x % 32 + 32];
  atomicAdd(A, 1);
}
extern "C" __global__ void in_lockstep(int* A) {
  __shared__ alignas(64) int S[64];
  ((volatile int*)S)[threadIdx.x] = A[threadIdx.x];
  A[threadIdx.x] = ((volatile int*)S)[threadIdx.x ^ 31];
}
extern "C" __global__ void scan_step(int* A) {
  if (threadIdx.x % 32) {
    A[threadIdx.x] = A[threadIdx.x] + A[threadIdx.x - 1];
  }
}
extern "C" __global__ void dynamic(int* A) {
  extern __shared__ __align__(64) unsigned char bytes[];
  ((int*)bytes)[threadIdx.x] = A[threadIdx.x];
  __syncthreads();
  A[threadIdx.x] = ((int*)bytes)[63 - threadIdx.x];
}
extern "C" __global__ void same_value(int* A) {
  __shared__ alignas(64) int S[1];
  S[0] = 7;
  A[threadIdx.x] = S[0];
}
extern "C" __global__ void halves(int* A) {
  A[threadIdx.x] = (int)(hsqrt((half)(A[threadIdx.x] * A[threadIdx.x])) + (half)2048.0f);
}
extern "C" __global__ void ptx_not_reached(int* A) {
  if (A[0] < 0) asm volatile("exit;");
}

extern "C" __global__ void past_global(int* A) {
  A[threadIdx.x + 1] = 0;
}
extern "C" __global__ void past_shared(int* A) {
  __shared__ alignas(64) int S[63];
  S[threadIdx.x] = 0;
}
extern "C" __global__ void past_dynamic(int* A) {
  extern __shared__ __align__(64) int D[];
  D[(int)threadIdx.x - 1] = 0;
}
extern "C" __global__ void past_local(int* A) {
  alignas(64) int L[2];
  L[A[2]] = 0;
}
extern "C" __global__ void lost_update(int* A) {
  if (threadIdx.x % 32 == 0) {
    A[0] = A[0] + 1;
  }
}
extern "C" __global__ void lockstep_across_warps(int* A) {
  __shared__ alignas(64) int S[64];
  ((volatile int*)S)[threadIdx.x] = A[threadIdx.x];
  A[threadIdx.x] = ((volatile int*)S)[threadIdx.x ^ 32];
}
extern "C" __global__ void two_barriers(int* A) {
  if (threadIdx.x < 32) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}
extern "C" __global__ void mask_never_met(int* A) {
  if (threadIdx.x < 16) __syncwarp();
  __syncthreads();
}
extern "C" __global__ void not_in_mask(int* A) {
  __syncwarp(1);
}
extern "C" __global__ void divides(int* A) {
  A[1] = A[1] / A[0];
}
extern "C" __global__ void far_away(int* A) {
  A[0] = A[100000000];
}
extern "C" __global__ void misaligned(int* A) {
  *(int4*)(A + 1) = make_int4(0, 0, 0, 0);
}
extern "C" __global__ void half_a_warp(int* A) {
  nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, int> C;
  if (threadIdx.x < 16) nvcuda::wmma::store_matrix_sync(A, C, 16, nvcuda::wmma::mem_row_major);
}
extern "C" __global__ void ptx(int* A) {
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(A[0]));
}

// Only the sanitizer sees these.
extern "C" __global__ void reads_past(int* A) {
  int unused = A[threadIdx.x + 1];
}
extern "C" __global__ void unseen_race(int* A) {
  __shared__ alignas(64) int S[64];
  S[threadIdx.x] = 1;
  int unused = S[63 - threadIdx.x];
}
