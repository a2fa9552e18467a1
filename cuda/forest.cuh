#pragma once
// The structured forest.
#include "features.cuh"

namespace usbone::detail::device {

/// Smooths the shrunk features, lightly (layers 0-5) and heavily (6-11), into the padded
/// fixed-point channels that patches are read from. Layer 12 clears the votes.
struct Channels {
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kFeatures = 6;
  Image<> shrunk;
  Image<short> channels;
  Image<int> votes;
  Weights1D light;
  Weights1D heavy;
  float unit;

  USBONE_DEVICE void run(Frame frame) const {
    const int layer = place().layer;
    if (layer == 2 * kFeatures) {
      const View<int> ballot = frame(votes);
      for_pixels(ballot.rows, ballot.columns, [&](int y, int x) { ballot[y][x] = 0; });
      return;
    }
    const View<float> in = frame(shrunk, layer % kFeatures);
    const View<short> out = frame(channels, layer);
    const Weights1D weights = layer < kFeatures ? light : heavy;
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
struct Vote {
  static constexpr int kThreads = 128;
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
struct Count {
  static constexpr int kThreads = kBlockThreads;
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

}  // namespace usbone::detail::device
