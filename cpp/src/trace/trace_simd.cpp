#include "core/simd.hpp"
#include "trace/trace.hpp"

namespace usbone::detail {
namespace {

/// Writes the cost of each pixel in a vector's width of columns from `left` to rows of `table`.
/// Returns lanes that are not zero if a probability is out of range.
Ints load_costs(In probability, int left, float pixel_cost, Out table) {
  Ints outside{};
  const int columns = probability.columns - left;
  for (int top = 0; top < probability.rows; top += kLanes) {
    Floats block[kLanes];
    const auto take = [&](int i, Floats value) {
      outside |= clamp(value, splat(0), splat(1)) != value;
      block[i] = pixel_cost - value;
    };
    if (columns >= kLanes && top + kLanes <= probability.rows) {
      USBONE_UNROLL
      for (int i = 0; i < kLanes; ++i) take(i, load(probability[top + i] + left));
    } else {
      for (int i = 0; i < kLanes; ++i) {
        block[i] = splat(kInfinity);
        if (top + i < probability.rows) take(i, load_partial(probability[top + i] + left, columns));
      }
    }
    transpose(block);
    USBONE_UNROLL
    for (int i = 0; i < kLanes; ++i) store(table[left + i] + top, block[i]);
  }
  return outside;
}

}  // namespace

template <Isa I>
bool TraceKernels<I>::accumulate(In probability, const TraceCosts& costs, const TraceTable& table) {
  const int height = round_up(probability.rows, kLanes);
  const int max_step = costs.max_step;
  Ints outside{};
  for (int x = 0; x < probability.columns; ++x) {
    if (x % kLanes == 0) outside |= load_costs(probability, x, costs.pixel, table.pixels);
    float* column = table.pixels[x];
    for (int y = 0; y < max_step; y += kLanes) {
      store(column - kLanes - y, splat(kInfinity));
      store(column + height + y, splat(kInfinity));
    }
    Floats cheapest = splat(kInfinity);
    if (x == 0) {
      table.no_bone[0] = 0;
      for (int y = 0; y < height; y += kLanes) cheapest = min(cheapest, load(column + y));
    } else {
      table.no_bone[x] = min(table.no_bone[x - 1], table.cheapest[x - 1] + costs.change);
      const Floats entering = splat(table.no_bone[x - 1] + costs.change);
      const float* previous = table.pixels[x - 1];
      for_vectors<8>(height, [&]<int N>(int y) {
        Floats best[N];
        USBONE_UNROLL
        for (int i = 0; i < N; ++i) best[i] = min(entering, load(previous + y + i * kLanes));
        for (int step = 1; step <= max_step; ++step) {
          USBONE_UNROLL
          for (int i = 0; i < N; ++i) {
            const float* level = previous + y + i * kLanes;
            best[i] = min(best[i], min(load(level - step), load(level + step)) + costs.steps[step]);
          }
        }
        USBONE_UNROLL
        for (int i = 0; i < N; ++i) {
          const Floats total = best[i] + load(column + y + i * kLanes);
          store(column + y + i * kLanes, total);
          cheapest = min(cheapest, total);
        }
      });
    }
    table.cheapest[x] = min_lane(cheapest);
  }
  return min_lane(to_floats(outside)) == 0;
}

template struct TraceKernels<kIsa>;

}  // namespace usbone::detail
