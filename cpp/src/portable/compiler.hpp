#pragma once
// The headers of this folder are compiled by the host's compiler, by nvcc and by NVRTC, which has
// no standard headers. These macros hide how the three differ.

#ifdef __CUDACC_RTC__
#define USBONE_SHARED __device__ __forceinline__
#elif defined(__CUDACC__)
#define USBONE_SHARED __host__ __device__ __forceinline__
#else
#define USBONE_SHARED inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define USBONE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define USBONE_UNROLL
#else
#define USBONE_UNROLL _Pragma("GCC unroll 32")
#endif
