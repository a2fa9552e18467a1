#include "core/maths_simd.hpp"
#include "methods/logistic/hysteresis.hpp"

namespace usbone::detail {

template <Isa I>
int LogisticKernels<I>::find_runs(const float* row, int columns, float low, float high, Run* runs) {
  int count = 0;
  bool open = false;
  for (int left = 0; left < columns; left += 64) {
    std::uint64_t weak = 0;
    std::uint64_t strong = 0;
    for (int x = 0; x < min(64, columns - left); x += kLanes) {
      const Floats value = first_lanes(load(row + left + x), columns - left - x, -kInfinity);
      weak |= std::uint64_t{less_bits(splat(low), value)} << x;
      strong |= std::uint64_t{less_bits(splat(high), value)} << x;
    }
    strong &= weak;
    for (std::uint64_t edges = weak ^ (weak << 1 | (open ? 1 : 0)); edges != 0;
         edges &= edges - 1) {
      const int x = __builtin_ctzll(edges);
      const std::uint64_t before = (std::uint64_t{1} << x) - 1;
      if (open) {
        runs[count - 1].end = static_cast<std::int16_t>(left + x);
        if ((strong & before) != 0) runs[count - 1].parent = kStrong;
        strong &= ~before;
      } else {
        runs[count++] = {static_cast<std::int16_t>(left + x), static_cast<std::int16_t>(columns),
                         0};
      }
      open = !open;
    }
    if (strong != 0) runs[count - 1].parent = kStrong;
  }
  return count;
}

template <Isa I>
void LogisticKernels<I>::score(const FeatureViews<const float>& planes, const float* weights,
                               float bias, int y, const Run* runs, int count, Out scores) {
  float* row = scores[y];
  for (int x = 0; x < scores.columns; x += kLanes) store(row + x, Floats{});
  for (const Run* run = runs; run != runs + count; ++run) {
    if (run->parent != kStrong) continue;
    for (int x = run->begin / kLanes * kLanes; x < run->end; x += kLanes) {
      Floats logit = splat(bias);
      for (int i = 0; i < kFeatureCount; ++i) logit += weights[i] * load(planes[i][y] + x);
      const Ints column = lane_index() + x;
      store(row + x,
            ((column >= run->begin) & (column < run->end)) ? sigmoid(logit) : load(row + x));
    }
  }
}

template struct LogisticKernels<kIsa>;

}  // namespace usbone::detail
