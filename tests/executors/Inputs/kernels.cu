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
  asm volatile("cp.async.wait_group 0;");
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

// Atomics and fences, in two blocks.
extern "C" __global__ void clears_beside_an_atomic(int* A) {
  __shared__ alignas(64) int S[1];
  if (threadIdx.x == 0) S[0] = 0;
  atomicAdd(S, 1);
}
extern "C" __global__ void reads_beside_an_atomic(int* A) {
  atomicAdd(A, 1);
  int unused = A[0];
}
extern "C" __global__ void fence_for_a_barrier(int* A) {
  __shared__ alignas(64) int S[64];
  S[threadIdx.x] = 1;
  __threadfence();
  int unused = S[63 - threadIdx.x];
}
#define LAST_BLOCK_ADDS(fence)                          \
  __shared__ alignas(64) int is_last[1];                \
  if (threadIdx.x == 1) A[1 + blockIdx.x] = 10;         \
  __syncthreads();                                      \
  if (threadIdx.x == 0) {                               \
    fence;                                              \
    is_last[0] = atomicAdd(A, 1) == 1;                  \
  }                                                     \
  __syncthreads();                                      \
  if (is_last[0] && threadIdx.x == 40) A[0] = A[1] + A[2];
extern "C" __global__ void last_block_adds(int* A) {
  LAST_BLOCK_ADDS(__threadfence())
}
extern "C" __global__ void flag_with_no_fence(int* A) {
  LAST_BLOCK_ADDS(0)
}
extern "C" __global__ void fence_of_the_block_alone(int* A) {
  LAST_BLOCK_ADDS(__threadfence_block())
}
extern "C" __global__ void fence_before_the_barrier(int* A) {
  __shared__ alignas(64) int is_last[1];
  if (threadIdx.x == 1) A[1 + blockIdx.x] = 10;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last[0] = atomicAdd(A, 1) == 1;
  __syncthreads();
  if (is_last[0] && threadIdx.x == 40) A[0] = A[1] + A[2];
}
extern "C" __global__ void clears_after_its_flag(int* A) {
  if (threadIdx.x) return;
  __threadfence();
  atomicAdd(A, 1);
  if (blockIdx.x == 0) A[1] = 0;
  else atomicAdd(A + 1, 7);
}
extern "C" __global__ void volatile_flag(int* A) {
  __shared__ alignas(64) int S[1];
  __shared__ alignas(64) int F[1];
  if (threadIdx.x == 0) F[0] = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    S[0] = 10;
    __threadfence_block();
    ((volatile int*)F)[0] = 1;
  } else if (threadIdx.x == 32) {
    while (((volatile int*)F)[0] == 0) {
    }
    A[1 + blockIdx.x] = S[0];
  }
}

extern "C" __global__ void returns_early(int* A) {
  if (threadIdx.x >= 40) {
    return;
  }
  A[threadIdx.x] = __syncthreads_count(1);
}
extern "C" __global__ void fast_power(int* A) {
  A[threadIdx.x] = isnan(powf((int)threadIdx.x - 2.0f, 2.0f));
}

// Inline PTX.
extern "C" __global__ void ptx_through_shared(int* A) {
  __shared__ alignas(64) int S[128];
  unsigned start = __cvta_generic_to_shared(S);
  asm volatile("st.shared.v2.u32 [%0], {%1, %2};" :: "r"(start + threadIdx.x * 8), "r"(-1), "r"(threadIdx.x));
  asm volatile("bar.sync 1, 64;");
  asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, 60;\n"
               "@!p ld.shared.s8 %0, [%1]; @p ld.shared.u32 %0, [%1+4]; }"
               : "=r"(A[threadIdx.x]) : "r"(start + (63 - threadIdx.x) * 8), "r"(threadIdx.x));
}
extern "C" __global__ void ptx_rounds(int* A) {
  float down, up;
  asm("add.rz.f32 %0, %1, 0f3FC00000;" : "=f"(down) : "f"(8388608.0f + threadIdx.x));
  asm("fma.rp.f32 %0, %1, 0f3F800000, 0f3E800000;" : "=f"(up) : "f"(8388608.0f));
  A[threadIdx.x] = int(down - 8388608) + 100 * int(up - 8388608);
}
extern "C" __global__ void ptx_packs(int* A) {
  unsigned short low, high;
  asm("{ .reg .b32 p; cvt.rn.f16x2.f32 p, %2, 0f40400000; mul.f16x2 p, p, p; mov.b32 {%0, %1}, p; }"
      : "=h"(low), "=h"(high) : "f"(float(threadIdx.x % 8)));
  A[threadIdx.x] = int(__ushort_as_half(low)) + 100 * int(__ushort_as_half(high));
}
extern "C" __global__ void ptx_shuffles(int* A) {
  asm("shfl.sync.down.b32 %0, %0, 3, 0x181f, -1;" : "+r"(A[threadIdx.x]));
}
extern "C" __global__ void ptx_product(int* A) {
  __shared__ alignas(64) half S[192];
  unsigned a[2], b;
  float d[4] = {1, 2, 3, 4};
  for (int i = threadIdx.x; i < 24 * 8; i += 64) S[i] = i % 13;
  __syncthreads();
  unsigned row = __cvta_generic_to_shared(S + threadIdx.x % 16 * 8);
  asm("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a[0]), "=r"(a[1]) : "r"(row));
  asm("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1+256];" : "=r"(b) : "r"(row));
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(b));
  A[threadIdx.x] = d[threadIdx.x / 32 * 3];
}
extern "C" __global__ void ptx_loses_updates(int* A) {
  int sum;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(sum) : "l"(A));
  asm volatile("st.global.u32 [%0], %1;" :: "l"(A), "r"(sum + 1));
}
extern "C" __global__ void each_warp_has_its_own_barrier(int* A) {
  __shared__ alignas(64) int S[64];
  asm volatile("st.u32 [%0], 1;" :: "l"(S + threadIdx.x));
  asm volatile("bar.sync %0, 32;" :: "r"(1 + threadIdx.x / 32));
  int unused = S[63 - threadIdx.x];
}
extern "C" __global__ void ptx_misaligned(int* A) {
  asm volatile("st.global.v2.u32 [%0+4], {1, 2};" :: "l"(A));
}
extern "C" __global__ void named_barrier_never_met(int* A) {
  asm volatile("bar.sync 1, 128;");
}
