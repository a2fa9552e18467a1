#pragma once
#include <vector>

#include "methods/forest/channels.hpp"

namespace usbone::detail {

class ModelFile;

struct TreesView {
  const Split* splits;
  const Branch* roots;
  int tree_count;
  const std::uint32_t* leaf_starts;  ///< Leaf i votes for `leaf_pixels` from [i] up to [i + 1].
  const std::uint8_t* leaf_pixels;   ///< 16 * row + column.
};

/// The trees of a model file, checked and laid out for descent.
struct Trees {
  explicit Trees(const ModelFile& file);

  [[nodiscard]] TreesView view() const {
    return {splits.data(), roots.data(), static_cast<int>(roots.size()), leaf_starts.data(),
            leaf_pixels.data()};
  }

  std::vector<Split> splits;
  std::vector<Branch> roots;
  std::vector<std::uint32_t> leaf_starts;
  std::vector<std::uint8_t> leaf_pixels;
};

/// Patches are classified in strips of this many rows, each with a ballot of its own.
inline constexpr int kStrip = 8;
inline constexpr int kBallotRows = 2 * kStrip + kPatch;

template <Isa>
struct TreeKernels {
  /// Adds the votes of a strip of patches to `ballot`. The label of the strip's patch (y, x)
  /// has its corner at (2y, 2x).
  static void vote(const TreesView& trees, ImageView<const std::int16_t> strip,
                   const FeatureOffsets* offsets, ImageView<std::uint16_t> ballot);
  /// `share[x] = (a[x] + b[x]) * weights[x] * gain`.
  static void count(const std::uint16_t* a, const std::uint16_t* b, const float* weights,
                    float gain, int columns, float* share);
};

}  // namespace usbone::detail
