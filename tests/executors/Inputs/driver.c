// A stand-in for libcuda.so.1 and libcudart.so.13, under TVM's own CUDA runtime.
//
// Like the real ones, it refuses code for another architecture, is unusable in a child that was
// forked after its first use, and reports an illegal address late and for good. It cannot run
// machine code: a kernel named wild_* faults, and any other computes A[i] = 2 * A[i] + 1.
//
// DRIVER_SM is the device's architecture, or 0 for no device. DRIVER_LOG gets each loaded module.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_INITIALIZED = 3, NO_DEVICE = 100, NO_BINARY = 209, ILLEGAL_ADDRESS = 700 };

static pid_t owner;
static int sticky;

static int device_sm(void) { return atoi(getenv("DRIVER_SM")); }

int cudaGetDeviceCount(int* count) {
  if (!owner) owner = getpid();
  *count = owner == getpid() && device_sm();
  return owner != getpid() ? NOT_INITIALIZED : *count ? 0 : NO_DEVICE;
}

int cudaDeviceGetAttribute(int* value, int attribute, int device) {
  enum { WARP_SIZE = 10, MAJOR = 75, MINOR = 76 };
  *value = attribute == MAJOR ? device_sm() / 10 : attribute == MINOR ? device_sm() % 10 : 1024;
  if (attribute == WARP_SIZE) *value = 32;
  return 0;
}

const char* cudaGetErrorString(int error) {
  if (error == NO_BINARY) return "CUDA_ERROR_NO_BINARY_FOR_GPU";
  return error == ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : "another error";
}
const char* cudaGetErrorName(int error) { return cudaGetErrorString(error); }
int cuGetErrorName(int error, const char** name) { return *name = cudaGetErrorString(error), 0; }
int cuGetErrorString(int error, const char** text) { return cuGetErrorName(error, text); }

int cuDeviceGetName(char* name, int size, int device) { return strcpy(name, "Stand-in GPU"), 0; }
int cudaGetDevice(int* device) { return *device = 0; }
int cudaSetDevice(int device) { return 0; }
int cudaGetLastError(void) { return sticky; }
int cudaPeekAtLastError(void) { return sticky; }
int cudaStreamSynchronize(void* stream) { return sticky; }
int cudaMemGetInfo(size_t* free, size_t* total) { return *free = *total = 1 << 30, sticky; }
int cudaMalloc(void** memory, size_t size) { return posix_memalign(memory, 256, size), sticky; }
int cudaFree(void* memory) { return free(memory), sticky; }
int cudaMemcpyAsync(void* to, void* from, size_t size, int kind, void* stream) {
  return memcpy(to, from, size), sticky;
}

int cuModuleLoadData(void** module, const char* image) {
  const uint32_t fatbin_magic = 0xBA55ED50;
  if (!memcmp(image, &fatbin_magic, 4)) image = memmem(image, 1024, "\177ELF", 4);
  int is_ptx = image[0] == '/';
  int sm = is_ptx ? atoi(strstr(image, ".target sm_") + 11) : (unsigned char)image[49];
  FILE* log = fopen(getenv("DRIVER_LOG"), "a");
  fprintf(log, "%s sm_%d\n", is_ptx ? "ptx" : "cubin", sm);
  fclose(log);
  *module = &owner;
  int fits = sm <= device_sm() && (is_ptx || sm / 10 == device_sm() / 10);
  return fits ? 0 : NO_BINARY;
}
int cuModuleUnload(void* module) { return 0; }
int cuModuleGetFunction(char** function, void* module, const char* name) {
  return *function = strdup(name), 0;
}

int cuLaunchKernelEx(const unsigned* sizes, const char* function, void** arguments, void* extra) {
  if (!strncmp(function, "wild_", 5)) {
    sticky = ILLEGAL_ADDRESS;
    return 0;
  }
  float* values = *(float**)arguments[0];
  for (unsigned i = 0; i < sizes[3]; ++i) values[i] = 2 * values[i] + 1;
  return sticky;
}
