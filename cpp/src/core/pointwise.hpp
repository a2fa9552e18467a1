#pragma once
#include "core/isa.hpp"
#include "core/plane.hpp"

namespace usbone::detail {

/// Pixel-by-pixel steps that several stages share.
template <Isa>
struct PointwiseKernels {
  /// Copies a caller's image into a plane. Returns whether all values lie in [low, high].
  static bool import(In from, Out plane, Rows rows, float low, float high);
  /// `to = min(from * factor, ceiling)`. Neither needs to be a plane, and they may be the same.
  static void scale(In from, Out to, Rows rows, float factor, float ceiling);
  /// The largest value in a plane's rows.
  static float peak(In plane, Rows rows);
};

}  // namespace usbone::detail
