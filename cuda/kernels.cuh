#pragma once
// Every kernel. With USBONE_DEFINE_KERNELS, this is the whole source that nvcc or NVRTC compiles.
#include "call.cuh"
#include "features.cuh"
#include "field.cuh"
#include "forest.cuh"
#include "foroughi.cuh"
#include "grid.cuh"
#include "kernel_list.cuh"
#include "logistic.cuh"
#include "network.cuh"
#include "phase.cuh"
#include "trace.cuh"

#ifdef USBONE_DEFINE_KERNELS
#define USBONE_DEFINE_KERNEL(Name)                                                     \
  extern "C" __global__ void __launch_bounds__(usbone::detail::device::Name::kThreads) \
      usbone_##Name(const usbone::detail::device::Arena arena,                         \
                    const __grid_constant__ usbone::detail::device::Name kernel) {     \
    kernel.run(arena.frame());                                                         \
  }
USBONE_FOR_EACH_KERNEL(USBONE_DEFINE_KERNEL)
#endif
