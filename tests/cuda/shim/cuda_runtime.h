// A stand-in for the CUDA runtime that executes kernels on one CPU thread. For tests only.
//
//   CUDA_SHIM_REVERSE=1      runs blocks and threads from last to first, so that races show
//   CUDA_SHIM_NO_DEVICE=1    reports that there is no device
//   CUDA_SHIM_PROCESSORS=N   the number of multiprocessors that it reports (default 8)
//   CUDA_SHIM_MEMORY=BYTES   allocations beyond this total fail
#pragma once

#define _GLIBCXX_BITS_SPECFUN_H  // CUDA lacks these, and they are most of the time to read <cmath>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
constexpr int warpSize = 32;

enum cudaError_t { cudaSuccess = 0, cudaErrorMemoryAllocation = 2, cudaErrorNoDevice = 100 };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount = 16 };
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
using cudaEvent_t = double *;
using cudaStream_t = struct CUstream_st *;

struct cudaDeviceProp {
  char name[256];
  int multiProcessorCount;
};

struct cudaFuncAttributes {
  int maxThreadsPerBlock;
};

extern "C" {
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaMalloc(void **pointer, size_t bytes);
cudaError_t cudaFree(void *pointer);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemset(void *to, int value, size_t bytes);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaGetLastError();
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
}

template <class T> cudaError_t cudaMalloc(T **pointer, size_t bytes) {
  return cudaMalloc((void **)pointer, bytes);
}

template <class T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, T *kernel) {
  return cudaFuncGetAttributes(attributes, (const void *)kernel);
}

#include "textures.h"

namespace shim {

enum class Wait { none, block, warp, index, down, up, butterfly };

void run_grid(const char *name, dim3 grid, dim3 block, void (*thread)(void *), void *closure);
void wait_for_block(int line);
unsigned long long wait_for_warp(Wait kind, unsigned mask, unsigned long long value, int operand,
                                 int width);
// Fills a __shared__ variable with garbage when a block first comes to its declaration.
void claim_shared(const volatile void *variable, size_t bytes, unsigned long long &last_block);

// `kernel<<<grid, block>>>(arguments)` is `launcher(name, call, grid, block)(arguments)`.
template <class Call> auto launcher(const char *name, Call call, dim3 grid, dim3 block) {
  return [=](auto... arguments) {
    auto thread = [&] { call(arguments...); };
    run_grid(name, grid, block, [](void *closure) { (*(decltype(thread) *)closure)(); }, &thread);
  };
}

template <class T> T shuffle(Wait kind, unsigned mask, T value, int operand, int width) {
  unsigned long long bits = 0;
  static_assert(sizeof value == 4 || sizeof value == 8, "CUDA shuffles 4 or 8 bytes");
  memcpy(&bits, &value, sizeof value);
  bits = wait_for_warp(kind, mask, bits, operand, width);
  memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace shim

inline void __syncthreads(int line = __builtin_LINE()) { shim::wait_for_block(line); }
inline void __syncwarp(unsigned mask = ~0u) { shim::wait_for_warp(shim::Wait::warp, mask, 0, 0, 32); }
inline void __threadfence() {}

#define SHIM_SHUFFLE(name, kind)                                                   \
  template <class T> T name(unsigned mask, T value, int operand, int width = 32) { \
    return shim::shuffle(shim::Wait::kind, mask, value, operand, width);           \
  }
SHIM_SHUFFLE(__shfl_sync, index)
SHIM_SHUFFLE(__shfl_down_sync, down)
SHIM_SHUFFLE(__shfl_up_sync, up)
SHIM_SHUFFLE(__shfl_xor_sync, butterfly)

// A thread runs undisturbed until it waits, so plain operations are atomic.
#define SHIM_ATOMIC_ADD(T)             \
  inline T atomicAdd(T *at, T value) { \
    T old = *at;                       \
    *at = old + value;                 \
    return old;                        \
  }
SHIM_ATOMIC_ADD(int)
SHIM_ATOMIC_ADD(unsigned)
SHIM_ATOMIC_ADD(unsigned long long)
SHIM_ATOMIC_ADD(float)
SHIM_ATOMIC_ADD(double)

inline unsigned atomicInc(unsigned *at, unsigned most) {
  unsigned old = *at;
  *at = old >= most ? 0 : old + 1;
  return old;
}

#define SHIM_ATOMIC_CAS(T)                         \
  inline T atomicCAS(T *at, T expected, T value) { \
    T old = *at;                                   \
    if (old == expected) *at = value;              \
    return old;                                    \
  }
SHIM_ATOMIC_CAS(int)
SHIM_ATOMIC_CAS(unsigned)
SHIM_ATOMIC_CAS(unsigned long long)

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
