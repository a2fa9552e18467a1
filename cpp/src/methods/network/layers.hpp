#pragma once
#include "core/isa.hpp"
#include "core/plane.hpp"
#include "methods/network/level.hpp"

namespace usbone::detail {

/// Each needs a scratch of four padded rows of the grid.
template <Isa>
struct LayerKernels {
  /// Packs `image * gain`, which lies in [0, 1], or with `root` its square root, into channels.
  static void input(In image, float gain, bool root, int block, bool quantised, const Level& level,
                    PlaneList to, Rows rows, float* scratch);
  static void pool(const Level& large, PlaneList from, const Level& small, PlaneList to,
                   bool quantised, Rows rows, float* scratch);
  static void upsample(const Level& small, PlaneList from, const Level& large, PlaneList to,
                       Rows rows, float* scratch);
  /// Unpacks channels into pixels [begin, end) of row `y`, through the sigmoid. It keeps the
  /// others.
  static void output(const Level& level, PlaneList from, int block, Out probability, int y,
                     int begin, int end);
};

}  // namespace usbone::detail
