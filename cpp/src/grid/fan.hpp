#pragma once
#include "core/isa.hpp"
#include "core/pool.hpp"
#include "portable/grid.hpp"

namespace usbone::detail {

/// A fan's rays, in the pixels of an upright image: sample (y, x) lies at
/// `apex + radius(y) * (down[x], across[x])`.
struct Rays {
  Position apex;
  const float* down;
  const float* across;
  float first_radius;
  float radius_step;
};

template <Isa>
struct FanKernels {
  /// Interpolates one plane along the rays into another.
  static void sample(In upright, const Rays& rays, Out to, Rows rows);
};

/// Takes a fan's area to its scanline grid.
class FanSampler {
 public:
  float* reserve(int columns) {
    return directions_.reserve(std::size_t{2} * round_up(columns, kTile));
  }
  /// `upright` is the field's area, resampled.
  void sample(const Field& field, In upright, Out grid, Pool& pool);

 private:
  Buffer<float> directions_;
};

/// Zeroes what lies on a fan's rays but outside its area.
void clear_outside(const Field& field, Out grid);

/// A probability on a fan's grid, as the pixels of its area.
void fan_to_frame(const Field& field, In probability, Out area);

}  // namespace usbone::detail
