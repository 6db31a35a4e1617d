// What NVIDIA's compiler gives every kernel. The types come from NVIDIA's own headers.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <cstdint>
#include <type_traits>

#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>
#include <vector_functions.h>

#include "../goldtest_runtime.h"
#include "arithmetic.h"
#include "cooperation.h"
#include "mma.h"
#include "ptx.h"

#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)

#define threadIdx (goldtest::position.thread_index)
#define blockIdx (goldtest::position.block_index)
#define blockDim (goldtest::position.block_size)
#define gridDim (goldtest::position.grid_size)
constexpr int warpSize = goldtest::kWarpSize;

#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __maxnreg__
#define __maxnreg__(...)
#undef __noinline__
#define __noinline__

// Each declaration is rewritten. One that was missed must not become a variable of the thread.
#undef __shared__
#define __shared__ this_form_of_shared_declaration

#define __trap() goldtest::fail(__LINE__, "the kernel trapped")
#undef assert
#define assert(condition) \
  ((condition) ? (void)0 : goldtest::fail(__LINE__, "device-side assert triggered: " #condition))

template <class T>
T __ldg(const T* address) {
  return *address;
}
