#pragma once
// The structured forest, the logistic cascade and Foroughi's method.
#include "features.cuh"

namespace usbone::detail::device {

/// Empties the grid of a frame that is too even or too faint to show bone, which idles the rest.
struct Gate : Kernel<kWarp> {
  float min_contrast;
  float min_ridge;
  float min_brightness;

  USBONE_DEVICE void run(Frame frame) const {
    const float contrast = 1 - (255 - frame.peak(kDarkness)) / max(frame.peak(kBrightest), 1.0F);
    const bool shut = (min_contrast > 0 && contrast < min_contrast) ||
                      log_peak(frame) < min_ridge || frame.peak(kIntensityPeak) < min_brightness;
    if (shut && lane() == 0) frame.state().rows = frame.state().columns = 0;
  }
};

/// Smooths the shrunk features, lightly (layers 0-5) and heavily (6-11), into the padded
/// fixed-point channels that patches are read from. Layer 12 clears the votes.
struct Channels : Kernel<> {
  Image<> shrunk;
  Image<short> channels;
  Image<int> votes;
  Weights1D light;
  Weights1D heavy;
  float unit;

  USBONE_DEVICE void run(Frame frame) const {
    const int layer = place().layer;
    if (layer == 12) {
      const View<int> ballot = frame(votes);
      for_pixels(ballot.rows, ballot.columns, [&](int y, int x) { ballot[y][x] = 0; });
      return;
    }
    const View<float> in = frame(shrunk, layer % 6);
    const View<short> out = frame(channels, layer);
    const Weights1D weights = layer < 6 ? light : heavy;
    const float* centre = frame(weights.centre);
    for_pixels(in.rows > 0 ? in.rows + kPatch : 0, in.columns + kPatch, [&](int y, int x) {
      const int row = mirror(y - kPatch / 2, in.rows);
      const int column = mirror(x - kPatch / 2, in.columns);
      float sum = 0;
      for (int i = -weights.radius; i <= weights.radius; ++i) {
        const float* line = in[mirror(row + i, in.rows)];
        for (int k = -weights.radius; k <= weights.radius; ++k) {
          sum += centre[i] * centre[k] * line[mirror(column + k, in.columns)];
        }
      }
      out[y][x] = static_cast<short>(
          floorf(clamp<float>(sum * unit, -kFeatureLimit, kFeatureLimit) + 0.5F));
    });
  }
};

/// A thread takes one patch down one tree, its layer, and casts the leaf's votes.
struct Vote : Kernel<128> {
  Image<short> channels;
  Image<int> votes;
  Constant<FeatureOffsets> offsets;
  Constant<Split> splits;
  Constant<Branch> roots;
  Constant<unsigned> leaf_starts;
  Constant<unsigned char> leaf_pixels;

  USBONE_DEVICE void run(Frame frame) const {
    const View<short> patches = frame(channels);
    const View<int> ballot = frame(votes);
    for_pixels(patches.rows, patches.columns, [&](int y, int x) {
      const short* corner = patches[y] + x;
      Branch branch = frame(roots)[place().layer];
      while (branch > 0) {
        const Split split = frame(splits)[branch];
        const FeatureOffsets at = frame(offsets)[split.feature];
        branch = corner[at.plus] - corner[at.minus] < split.threshold ? split.left : split.right;
      }
      if (branch == 0) return;
      for (unsigned i = frame(leaf_starts)[~branch]; i < frame(leaf_starts)[~branch + 1]; ++i) {
        const int row = 2 * y - kPatch / 2 + frame(leaf_pixels)[i] / kPatch;
        const int column = 2 * x - kPatch / 2 + frame(leaf_pixels)[i] % kPatch;
        if (row >= 0 && row < ballot.rows && column >= 0 && column < ballot.columns) {
          atomic_add(ballot[row] + column, 1);
        }
      }
    });
  }
};

/// Each pixel's share of the votes that it could have got.
struct Count : Kernel<> {
  Image<int> votes;
  Image<> shares;
  float gain;

  USBONE_DEVICE void run(Frame frame) const {
    const View<int> in = frame(votes);
    const View<float> out = frame(shares);
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      out[y][x] = static_cast<float>(in[y][x]) * coverage_weight(x, in.columns / 2) *
                  (gain * coverage_weight(y, in.rows / 2));
    });
  }
};

/// The logistic cascade, in three launches. Regions of the LoG are a union-find forest over the
/// pixels, in which parents have smaller indices and all strong regions share the root kStrongRoot.
struct Cascade : Kernel<> {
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

/// Foroughi's reflection, and the shadow from the sum below each pixel to the weighted mean.
struct Reflection : Kernel<> {
  Image<> blurred, reflection, shadow;
  float ridge_gain, bone_threshold;
  int margin_rows;
  Constant<float> near_weights;
  int near_count;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(blurred);
    const View<float> bright = frame(reflection);
    const View<float> dark = frame(shadow);
    const float gain = reciprocal(frame.peak(kIntensityPeak));
    float peaks[2] = {};
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      const float level = in[y][x] * gain;
      float echo = 0;
      float mean = 0;
      if (y >= margin_rows && level >= bone_threshold) {
        echo = level * level * level;
        if (y > 0 && y + 1 < in.rows && x > 0 && x + 1 < in.columns) {
          const float around = in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1];
          echo += max(4 * in[y][x] - around, 0.0F) * (gain * ridge_gain);
        }
        float sum = dark[y][x];
        auto total = static_cast<float>(in.rows - y);
        for (int k = 0; k < min(near_count, in.rows - y); ++k) {
          sum -= frame(near_weights)[k] * in[y + k][x];
          total -= frame(near_weights)[k];
        }
        mean = y + 1 < in.rows ? max(sum, 0.0F) * (gain / total) : level;
      }
      peaks[0] = max(peaks[0], bright[y][x] = echo);
      peaks[1] = max(peaks[1], dark[y][x] = mean);
    });
    frame.raise_peak(kReflectionPeak, peaks[0]);
    frame.raise_peak(kShadowPeak, peaks[1]);
  }
};

/// Foroughi's score, in place of the reflection.
struct ShadowedReflection : Kernel<> {
  Image<> reflection, shadow;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> score = frame(reflection);
    const View<float> mean = frame(shadow);
    const float gain = reciprocal(frame.peak(kReflectionPeak));
    const float shadow_gain = 1 / max(frame.peak(kShadowPeak), 1e-6F);
    float high = 0;
    for_pixels(score.rows, score.columns, [&](int y, int x) {
      const float dark = max(1 - mean[y][x] * shadow_gain, 0.0F);
      high = max(high, score[y][x] *= gain * dark * dark * dark * dark * dark);
    });
    frame.raise_peak(kScorePeak, high);
  }
};

}  // namespace usbone::detail::device
