#include "core/pointwise.hpp"
#include "core/simd.hpp"

namespace usbone::detail {

template <Isa I>
bool PointwiseKernels<I>::import(In from, Out plane, Rows rows, float low, float high) {
  Ints outside{};
  const auto copy = [&](float* to, Floats value) {
    outside |= clamp(value, splat(low), splat(high)) != value;
    store(to, value);
  };
  for (int y = rows.begin; y < rows.end; ++y) {
    int x = 0;
    for (; x + kLanes <= from.columns; x += kLanes) copy(plane[y] + x, load(from[y] + x));
    if (x < from.columns) copy(plane[y] + x, load_partial(from[y] + x, from.columns - x));
  }
  return min_lane(to_floats(outside)) == 0;
}

template <Isa I>
void PointwiseKernels<I>::scale(In from, Out to, Rows rows, float factor, float ceiling) {
  for (int y = rows.begin; y < rows.end; ++y) {
    int x = 0;
    for (; x + kLanes <= from.columns; x += kLanes) {
      store(to[y] + x, min(load(from[y] + x) * factor, splat(ceiling)));
    }
    for (; x < from.columns; ++x) to[y][x] = min(from[y][x] * factor, ceiling);
  }
}

template <Isa I>
float PointwiseKernels<I>::peak(In plane, Rows rows) {
  Floats peak = splat(-kInfinity);
  for (int x = 0; x < plane.columns; x += kLanes) {
    Floats column = splat(-kInfinity);
    for (int y = rows.begin; y < rows.end; ++y) column = max(column, load(plane[y] + x));
    peak = max(peak, first_lanes(column, plane.columns - x, -kInfinity));
  }
  return max_lane(peak);
}

template struct PointwiseKernels<kIsa>;

}  // namespace usbone::detail
