#include "core/simd.hpp"
#include "grid/fan.hpp"

namespace usbone::detail {

template <Isa I>
void FanKernels<I>::sample(In upright, const Rays& rays, Out to, Rows rows) {
  const Floats last_row = splat(static_cast<float>(upright.rows - 1));
  const Floats last_column = splat(static_cast<float>(upright.columns - 1));
  const int stride = static_cast<int>(upright.stride);
  for (int y = rows.begin; y < rows.end; ++y) {
    const float radius = rays.first_radius + static_cast<float>(y) * rays.radius_step;
    for (int x = 0; x < to.columns; x += kLanes) {
      const Floats row = folded(rays.apex.row + radius * load(rays.down + x), last_row);
      const Floats column = folded(rays.apex.column + radius * load(rays.across + x), last_column);
      const Ints top = truncate(row);
      const Ints left = truncate(column);
      const Ints right = min(left + 1, truncate(last_column));
      const auto line = [&](Ints at) {
        const Floats first = gather(upright.data, at * stride + left);
        return first +
               (column - to_floats(left)) * (gather(upright.data, at * stride + right) - first);
      };
      const Floats upper = line(top);
      store(to[y] + x,
            upper + (row - to_floats(top)) * (line(min(top + 1, truncate(last_row))) - upper));
    }
  }
}

template struct FanKernels<kIsa>;

}  // namespace usbone::detail
