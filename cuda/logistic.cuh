#pragma once
// The logistic cascade.
#include "memory.cuh"

namespace usbone::detail::device {

/// The logistic cascade, in three launches. Regions of the LoG are a union-find forest over the
/// pixels, in which parents have smaller indices and all strong regions share the root kStrongRoot.
struct Cascade {
  static constexpr int kThreads = kBlockThreads;
  enum Stage { kLabel, kJoin, kScore };
  static constexpr int kStrongRoot = -1;
  static constexpr int kBelow = -2;
  int stage;
  Image<> features;
  Image<int> parents;
  Image<> scores;
  float low, high;
  float weights[6];
  float bias;

  static USBONE_DEVICE int root(int* parent, int pixel) {
    while (pixel != kStrongRoot) {
      const int up = fresh(parent + pixel);
      if (up == pixel) break;
      if (up != kStrongRoot) atomic_min(parent + pixel, fresh(parent + up));
      pixel = up;
    }
    return pixel;
  }

  static USBONE_DEVICE void join(int* parent, int a, int b) {
    while ((a = root(parent, a)) != (b = root(parent, b))) {
      // If another thread got there first, what it linked to must be joined as well.
      const int lower = min(a, b);
      a = atomic_min(parent + max(a, b), lower);
      b = lower;
    }
  }

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> log = frame(features, kLogPeak);
    const View<int> tree = frame(parents);
    for_pixels(log.rows, log.columns, [&](int y, int x) {
      const int pixel = y * parents.stride + x;
      const bool above = log[y][x] > low;
      if (stage == kLabel) {
        tree[y][x] = !above ? kBelow : log[y][x] > high ? kStrongRoot : pixel;
      } else if (stage == kJoin) {
        for (int before = 0; above && before < 4; ++before) {
          const int row = y - 1 + before / 3;
          const int column = x - 1 + before % 3;
          if (row < 0 || column < 0 || column >= log.columns || !(log[row][column] > low)) continue;
          join(tree.data, pixel, row * parents.stride + column);
        }
      } else {
        float logit = bias;
        USBONE_UNROLL
        for (int i = 0; i < 6; ++i)
          logit += weights[i] * log[y][x + (i - kLogPeak) * features.pitch];
        frame(scores)[y][x] = above && root(tree.data, pixel) == kStrongRoot ? sigmoid(logit) : 0;
      }
    });
  }
};

}  // namespace usbone::detail::device
