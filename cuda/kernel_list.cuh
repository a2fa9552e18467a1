#pragma once
// The name of every kernel. A launch knows its kernel by its place in this list.

// clang-format off
#define USBONE_FOR_EACH_KERNEL(X)                                                             \
  X(Begin) X(Import) X(Extremes) X(Grey) X(FindField) X(ToGrid) X(Resample)                   \
  X(AlongRays) X(FanToFrame)                                                                  \
  X(Filter) X(Shadow) X(RidgeWeights) X(CallerWeights) X(Distances) X(JoinDistances)          \
  X(Normalise) X(Scale)                                                                       \
  X(Gate) X(Channels) X(Vote) X(Count) X(Cascade) X(Reflection) X(ShadowedReflection)         \
  X(Transform) X(PhaseTensor) X(PhaseProduct) X(SymmetrySums) X(Median) X(Symmetry)           \
  X(NetworkInput) X(Resize) X(Convolve) X(NetworkOutput)                                      \
  X(Trace) X(RunCentres) X(Refine)
// clang-format on
