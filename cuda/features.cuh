#pragma once
// Filters, weighted distances and the six features.
#include "memory.cuh"
#include "portable/features.hpp"

namespace usbone::detail::device {

struct Weights1D {
  Constant<float> centre;
  int radius = 0;
};

struct Weights2D {
  Weights1D down;
  Weights1D across;
};

/// One or two separable filters. A block makes one row, which it holds in its shared memory
/// between the two directions.
struct Filter {
  static constexpr int kThreads = kBlockThreads;
  enum Mode { kBlur, kAddBlur, kSum, kGabor };
  Image<> from;
  Image<> to;
  int mode = kBlur;
  Weights2D first;
  Weights2D second = {};
  float weight = 0;     ///< For kAddBlur.
  float threshold = 0;  ///< For kGabor.
  int peak = kNoPeak;

  template <class Emit>
  static USBONE_DEVICE void filter_row(Frame frame, View<float> in, Weights2D filter, Emit emit) {
    float* line = block_memory();
    const auto along = [&](Weights1D weights, int at, int size, auto value) {
      const float* centre = frame(weights.centre);
      const int radius = weights.radius;
      float sum = 0;
      if (at >= radius && at + radius < size) {
        for (int k = -radius; k <= radius; ++k) sum += centre[k] * value(at + k);
      } else {
        for (int k = -radius; k <= radius; ++k) sum += centre[k] * value(mirror(at + k, size));
      }
      return sum;
    };
    block_for(in.columns, [&](int x) {
      line[x] = along(filter.down, place().block, in.rows, [&](int y) { return in[y][x]; });
    });
    sync_block();
    block_for(in.columns, [&](int x) {
      emit(x, along(filter.across, x, in.columns, [&](int column) { return line[column]; }));
    });
    sync_block();
  }

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(from);
    if (place().block >= in.rows) return;
    float* out = frame(to)[place().block];
    filter_row(frame, in, first, [&](int x, float value) {
      out[x] = mode == kAddBlur ? out[x] + weight * value : value;
    });
    if (mode >= kSum) {
      const auto keep = [&](float response) { return response > threshold ? response : 0; };
      filter_row(frame, in, second, [&](int x, float value) {
        out[x] = mode == kSum ? out[x] + value : keep(out[x] + value) + keep(out[x] - value);
      });
    }
    float high = 0;
    block_for(in.columns, [&](int x) { high = max(high, out[x]); });
    frame.raise_peak(peak, high);
  }
};

/// The sum of all that lies `offset` or more rows below each pixel. A thread makes a column.
struct Shadow {
  static constexpr int kThreads = 64;
  Image<> from;
  Image<> to;
  int offset;
  int peak;

  USBONE_DEVICE void run(Frame frame) const {
    constexpr int kAhead = 16;  // Rows fetched together, to wait for memory only once.
    const View<float> in = frame(from);
    const View<float> out = frame(to);
    float high = 0;
    for_items(in.columns, [&](int x) {
      float sum = 0;
      for (int bottom = in.rows - 1; bottom >= 0; bottom -= kAhead) {
        float values[kAhead];
        USBONE_UNROLL
        for (int i = 0; i < kAhead; ++i) {
          values[i] = bottom >= i && bottom - i + offset < in.rows ? in[bottom - i + offset][x] : 0;
        }
        USBONE_UNROLL
        for (int i = 0; i < kAhead; ++i) {
          sum += values[i];
          if (bottom >= i) out[bottom - i][x] = sum;
          high = max(high, sum);
        }
      }
    });
    frame.raise_peak(peak, high);
  }
};

/// Images and their transposes, so that sweeps in all four directions read along memory.
/// Layer 0 holds the weights, and each further one a distance.
struct TransposedImages {
  Image<> upright;
  Image<> turned;  ///< Its extent is that of `upright`.

  [[nodiscard]] USBONE_DEVICE View<float> side(Frame frame, int layer, bool turn) const {
    const View<float> view = frame(turn ? turned : upright, layer);
    return turn ? View<float>{view.data, view.columns, view.rows, view.stride} : view;
  }

  USBONE_DEVICE void set(Frame frame, int layer, int y, int x, float value) const {
    frame(upright, layer)[y][x] = value;
    frame(turned, layer)[x][y] = value;
  }
};

USBONE_DEVICE float log_peak(Frame frame) {
  return ridge_peak(frame.peak(kLogPeak), frame.peak(kIntensityPeak));
}

/// Starts the distances from the left border, the right border and the centre column.
struct RidgeWeights {
  static constexpr int kThreads = kBlockThreads;
  Image<> log;
  TransposedImages images;
  float floor;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(log);
    const float scale = reciprocal(log_peak(frame));
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      images.set(frame, 0, y, x, 1 / (max(in[y][x] * scale, 0.0F) + floor));
      images.set(frame, 1, y, x, x == 0 ? 0 : infinity());
      images.set(frame, 2, y, x, x == in.columns - 1 ? 0 : infinity());
      images.set(frame, 3, y, x, x == in.columns / 2 ? 0 : infinity());
    });
  }
};

/// Starts one distance from the caller's weights and seeds. A weight that is negative or NaN,
/// on which sweeps might never end, is a wall.
struct CallerWeights {
  static constexpr int kThreads = kBlockThreads;
  TransposedImages images;

  USBONE_DEVICE void run(Frame frame) const {
    const Array weights = frame.header().call.inputs[0];
    const Array seeds = frame.header().call.inputs[1];
    for_pixels(frame.state().rows, frame.state().columns, [&](int y, int x) {
      const float weight = frame.read(weights, y, x, 0);
      images.set(frame, 0, y, x, weight >= 0 ? fabsf(weight) : infinity());
      images.set(frame, 1, y, x, frame.read(seeds, y, x, 0) != 0 ? 0 : infinity());
    });
  }
};

/// Exact weighted distances, one for each layer, by a block that sweeps until nothing changes.
///
/// Each warp sweeps strips in one of the four directions, handing values between lanes, and lowers
/// both orientations atomically. Whatever the order, only the costs of real paths are written and a
/// round without change proves them least, so the result does not depend on timing.
struct Distances {
  static constexpr int kThreads = 1024;
  static constexpr int kStrip = kWarp - 2;  // Strips overlap, so that every step lies within one.
  TransposedImages images;
  float half_row, half_column, half_diagonal;  ///< Of the steps' lengths.

  [[nodiscard]] USBONE_DEVICE bool sweep(Frame frame, bool turn, bool back, int strip) const {
    constexpr int kAhead = 8;
    const View<float> weight = images.side(frame, 0, turn);
    const View<float> distance = images.side(frame, 1 + place().layer, turn);
    const View<float> transposed = images.side(frame, 1 + place().layer, !turn);
    const float half_step = turn ? half_column : half_row;
    const int x = strip * kStrip + lane();
    const auto row = [&](int i) { return back ? weight.rows - 1 - i : i; };
    bool changed = false;
    float last = infinity();
    float last_weight = infinity();
    for (int first = 0; first < weight.rows; first += kAhead) {
      float old[kAhead];
      float own[kAhead];
      USBONE_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        const bool inside = x < weight.columns && first + i < weight.rows;
        old[i] = inside ? fresh(distance[row(first + i)] + x) : infinity();
        own[i] = inside ? weight[row(first + i)][x] : infinity();
      }
      USBONE_UNROLL
      for (int i = 0; i < kAhead; ++i) {
        // A lane at the strip's edge is its own neighbour, which offers nothing new.
        const float leaving = fmaf(half_diagonal, last_weight, last);
        const float left = shuffle(leaving, max(lane() - 1, 0));
        const float right = shuffle(leaving, min(lane() + 1, kWarp - 1));
        const float straight = fmaf(half_step, own[i], fmaf(half_step, last_weight, last));
        const float offer = min(straight, fmaf(half_diagonal, own[i], min(left, right)));
        if (offer < old[i]) {
          // Floats that are not negative compare as their bits do.
          atomic_min(reinterpret_cast<int*>(distance[row(first + i)] + x), bits(offer));
          atomic_min(reinterpret_cast<int*>(transposed[x] + row(first + i)), bits(offer));
          changed = true;
        }
        last = min(offer, old[i]);
        last_weight = own[i];
      }
    }
    return changed;
  }

  USBONE_DEVICE void run(Frame frame) const {
    const int down = 2 * divide_up(frame.state().columns, kStrip);
    const int across = 2 * divide_up(frame.state().rows, kStrip);
    bool changed = false;
    do {
      changed = false;
      for (int task = place().thread / kWarp; task < across + down; task += kThreads / kWarp) {
        const bool turn = task < across;
        changed |= sweep(frame, turn, task % 2 != 0, (turn ? task : task - across) / 2);
      }
    } while (sync_any(changed));
  }
};

/// Puts the two distance features among the others, with their peaks.
struct JoinDistances {
  static constexpr int kThreads = kBlockThreads;
  Image<> distances;
  Image<> features;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> left = frame(distances, 1);
    const View<float> right = frame(distances, 2);
    const View<float> centre = frame(distances, 3);
    const View<float> border = frame(features, kBorderPeak);
    const View<float> centrality = frame(features, kCentralityPeak);
    float peaks[2] = {};
    for_pixels(left.rows, left.columns, [&](int y, int x) {
      peaks[0] = max(peaks[0], border[y][x] = left[y][x] + right[y][x]);
      peaks[1] = max(peaks[1], centrality[y][x] = centre[y][x]);
    });
    frame.raise_peak(kBorderPeak, peaks[0]);
    frame.raise_peak(kCentralityPeak, peaks[1]);
  }
};

/// Divides each feature by its peak, in place, and makes the depth.
struct Normalise {
  static constexpr int kThreads = kBlockThreads;
  Image<> features;
  float row_depth;

  USBONE_DEVICE void run(Frame frame) const {
    const int feature = place().layer;
    const View<float> image = frame(features, feature);
    const float scale = reciprocal(feature == kLogPeak ? log_peak(frame) : frame.peak(feature));
    for_pixels(image.rows, image.columns, [&](int y, int x) {
      image[y][x] = feature == kDepthPeak ? static_cast<float>(y) * row_depth
                                          : min(image[y][x] * scale, 1.0F);
    });
  }
};

/// Empties the grid of a frame that is too even or too faint to show bone, which idles the rest.
struct Gate {
  static constexpr int kThreads = kWarp;
  float min_contrast = 0;
  float min_ridge = 0;
  float min_brightness = 0;

  USBONE_DEVICE void run(Frame frame) const {
    const float contrast = 1 - (255 - frame.peak(kDarkness)) / max(frame.peak(kBrightest), 1.0F);
    const bool shut = (min_contrast > 0 && contrast < min_contrast) ||
                      log_peak(frame) < min_ridge || frame.peak(kIntensityPeak) < min_brightness;
    if (shut && lane() == 0) frame.state().rows = frame.state().columns = 0;
  }
};

/// Copies an image. With a peak, it is divided by that or by `floor` if more, and capped at 1.
struct Scale {
  static constexpr int kThreads = kBlockThreads;
  Image<> from;
  Image<> to;
  int peak = kNoPeak;
  float floor = 0;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(from);
    const View<float> out = frame(to);
    const float factor = peak == kNoPeak ? 1 : reciprocal(max(frame.peak(peak), floor));
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      out[y][x] = peak == kNoPeak ? in[y][x] : min(in[y][x] * factor, 1.0F);
    });
  }
};

}  // namespace usbone::detail::device
