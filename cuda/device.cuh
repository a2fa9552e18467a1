#pragma once
// All that kernels need of the device. Under nvcc and NVRTC these are CUDA's own. For a plain
// compiler they are only declared: the planner never calls them, and the tests' CPU twin
// (tests/twin) defines them on fibres.
#include "portable/maths.hpp"

#ifdef __CUDACC__
#define USBONE_DEVICE __device__ __forceinline__
#define USBONE_BLOCK_LOCAL __shared__
#else
#include <bit>
#include <cmath>
#define USBONE_DEVICE inline
#define USBONE_BLOCK_LOCAL static
#endif

namespace usbone::detail::device {

using Offset = long long;
inline constexpr int kWarp = 32;

/// Where a thread is. A launch has blocks along x, layers along y, and a batch's frames along z.
struct Place {
  int thread;
  int threads;
  int block;
  int blocks;
  int layer;
  int frame;
};

#ifdef __CUDACC__
USBONE_DEVICE Place place() {
  return {static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x),
          static_cast<int>(blockIdx.x),  static_cast<int>(gridDim.x),
          static_cast<int>(blockIdx.y),  static_cast<int>(blockIdx.z)};
}
USBONE_DEVICE void sync_block() { __syncthreads(); }
/// A barrier that also says whether `value` was true in any thread of the block.
USBONE_DEVICE bool sync_any(bool value) { return __syncthreads_or(value) != 0; }
/// The `value` of another lane. The whole warp must call it.
USBONE_DEVICE int shuffle(int value, int lane) { return __shfl_sync(0xFFFFFFFFU, value, lane); }
USBONE_DEVICE int atomic_min(int* at, int value) { return atomicMin(at, value); }
USBONE_DEVICE int atomic_max(int* at, int value) { return atomicMax(at, value); }
USBONE_DEVICE int atomic_add(int* at, int value) { return atomicAdd(at, value); }
USBONE_DEVICE int bits(float value) { return __float_as_int(value); }
USBONE_DEVICE float from_bits(int value) { return __int_as_float(value); }
/// The launch's dynamic shared memory.
USBONE_DEVICE float* block_memory() {
  extern __shared__ __align__(16) float usbone_block_memory[];
  return usbone_block_memory;
}
/// Adds the product of two 8x16 matrices, of unsigned and of signed bytes, on the tensor cores.
/// Lane i holds word i % 4 of row i / 4 of each, and gets in `sums` the products of row i / 4 of
/// `a` with rows 2 * (i % 4) and 2 * (i % 4) + 1 of `b`.
USBONE_DEVICE void tensor_multiply(int (&sums)[2], int a, int b) {
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+r"(sums[0]), "+r"(sums[1])
               : "r"(a), "r"(b));
}
#else
Place place();
void sync_block();
bool sync_any(bool value);
int shuffle(int value, int lane);
int atomic_min(int* at, int value);
int atomic_max(int* at, int value);
int atomic_add(int* at, int value);
inline int bits(float value) { return std::bit_cast<int>(value); }
inline float from_bits(int value) { return std::bit_cast<float>(value); }
float* block_memory();
void tensor_multiply(int (&sums)[2], int a, int b);
#endif

USBONE_DEVICE float infinity() { return from_bits(0x7F800000); }
USBONE_DEVICE int lane() { return place().thread % kWarp; }
USBONE_DEVICE float shuffle(float value, int from) { return from_bits(shuffle(bits(value), from)); }
USBONE_DEVICE float sigmoid(float value) { return 1 / (1 + expf(-clamp(value, -80.0F, 80.0F))); }
USBONE_DEVICE float magnitude(float a, float b) { return sqrtf(a * a + b * b); }

/// Reads what another thread may have changed since the last barrier.
template <class T>
USBONE_DEVICE T fresh(const T* at) {
  return *static_cast<const volatile T*>(at);
}

/// An int that compares as the float does, for atomics.
USBONE_DEVICE int ordered(float value) { return bits(value) ^ (bits(value) >> 31 & 0x7FFFFFFF); }
USBONE_DEVICE float from_ordered(int value) {
  return from_bits(value ^ (value >> 31 & 0x7FFFFFFF));
}

/// Combines a value over the warp, and gives each lane the result.
template <class T, class Combine>
USBONE_DEVICE T across_warp(T value, Combine combine) {
  USBONE_UNROLL
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = combine(value, shuffle(value, lane() ^ distance));
  }
  return value;
}

/// Raises `*peak` to the largest `value` of the warp, all of which must call it.
USBONE_DEVICE void raise(int* peak, float value) {
  const int highest = across_warp(ordered(value), [](int a, int b) { return max(a, b); });
  if (lane() == 0) atomic_max(peak, highest);
}

/// The sum of the four products of unsigned bytes in `a` and signed bytes in `b`.
USBONE_DEVICE int byte_products(int a, int b) {
  int sum = 0;
  USBONE_UNROLL
  for (int shift = 0; shift < 32; shift += 8) {
    sum += (a >> shift & 255) * (((b >> shift & 255) ^ 128) - 128);
  }
  return sum;
}

}  // namespace usbone::detail::device
