#pragma once
// Every kernel. With USBONE_DEFINE_KERNELS, this is the whole source that nvcc or NVRTC compiles.
#include "classifiers.cuh"
#include "features.cuh"
#include "geometry.cuh"
#include "network.cuh"
#include "phase.cuh"
#include "trace.cuh"

// clang-format off
#define USBONE_FOR_EACH_KERNEL(X)                                                             \
  X(Begin) X(Import) X(Extremes) X(Grey) X(EchoArea) X(ToGrid) X(Resample)                    \
  X(AlongRays) X(FanToFrame)                                                                  \
  X(Filter) X(Shadow) X(RidgeWeights) X(CallerWeights) X(Distances) X(JoinDistances)          \
  X(Normalise) X(Scale)                                                                       \
  X(Gate) X(Channels) X(Vote) X(Count) X(Cascade) X(Reflection) X(ShadowedReflection)         \
  X(Transform) X(PhaseTensor) X(PhaseProduct) X(SymmetrySums) X(Median) X(Symmetry)           \
  X(NetworkInput) X(Resize) X(Convolve) X(NetworkOutput)                                      \
  X(Trace) X(RunCentres) X(Refine)
// clang-format on

namespace usbone::detail::device {

/// The first argument of every kernel.
struct Arena {
  char* start;
  Offset first_frame;
  Offset frame_bytes;

  [[nodiscard]] USBONE_DEVICE Frame frame() const {
    return {start, start + first_frame + place().frame * frame_bytes};
  }
};

}  // namespace usbone::detail::device

#ifdef USBONE_DEFINE_KERNELS
#define USBONE_DEFINE_KERNEL(Name)                                                     \
  extern "C" __global__ void __launch_bounds__(usbone::detail::device::Name::kThreads) \
      usbone_##Name(const usbone::detail::device::Arena arena,                         \
                    const __grid_constant__ usbone::detail::device::Name kernel) {     \
    kernel.run(arena.frame());                                                         \
  }
USBONE_FOR_EACH_KERNEL(USBONE_DEFINE_KERNEL)
#endif
