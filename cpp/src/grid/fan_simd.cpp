#include "core/lanes_simd.hpp"
#include "grid/fan.hpp"

namespace usbone::detail {
namespace {

constexpr int kStretch = 128;  // Samples of a row.

/// The pixel before each position, which is never the last unless that is the only one.
USBONE_INLINE Ints before(Floats position, int size) {
  return min(truncate(position), max(size - 2, 0) - Ints{});
}

/// Interpolates within pairs of neighbours that lie end to end.
USBONE_INLINE Floats between(const float* pairs, Floats share) {
  const Floats first = every_other<0>(load(pairs), load(pairs + kLanes));
  return first + share * (every_other<1>(load(pairs), load(pairs + kLanes)) - first);
}

}  // namespace

// Copying pairs of neighbours one by one is several times as fast as four gathers.
template <Isa I>
void FanKernels<I>::sample(In upright, const Rays& rays, Out to, Rows rows) {
  const Floats last_row = splat(static_cast<float>(upright.rows - 1));
  const Floats last_column = splat(static_cast<float>(upright.columns - 1));
  const int stride = static_cast<int>(upright.stride);
  alignas(kVectorBytes) int corners[kStretch];
  alignas(kVectorBytes) float down[kStretch], across[kStretch];
  alignas(kVectorBytes) float upper[2 * kStretch], lower[2 * kStretch];
  for (int y = rows.begin; y < rows.end; ++y) {
    const float radius = rays.first_radius + static_cast<float>(y) * rays.radius_step;
    for (int x = 0; x < to.columns; x += kStretch) {
      const int count = min(kStretch, round_up(to.columns - x, kLanes));
      for (int i = 0; i < count; i += kLanes) {
        const Floats row = folded(rays.apex.row + radius * load(rays.down + x + i), last_row);
        const Floats column =
            folded(rays.apex.column + radius * load(rays.across + x + i), last_column);
        const Ints top = before(row, upright.rows);
        const Ints left = before(column, upright.columns);
        store(corners + i, top * stride + left);
        store(down + i, row - to_floats(top));
        store(across + i, column - to_floats(left));
      }
#pragma GCC unroll 4
      for (int i = 0; i < count; ++i) {
        std::memcpy(upper + 2 * i, upright.data + corners[i], 2 * sizeof(float));
        std::memcpy(lower + 2 * i, upright.data + stride + corners[i], 2 * sizeof(float));
      }
      for (int i = 0; i < count; i += kLanes) {
        const Floats above = between(upper + 2 * i, load(across + i));
        const Floats below = between(lower + 2 * i, load(across + i));
        store(to[y] + x + i, above + load(down + i) * (below - above));
      }
    }
  }
}

template struct FanKernels<kIsa>;

}  // namespace usbone::detail
