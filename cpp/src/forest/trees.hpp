#pragma once
#include <vector>

#include "forest/channels.hpp"

namespace usbone::detail {

class ModelFile;

/// A branch leads to a split (its index, above 0), to a leaf that votes (its index,
/// complemented) or to nothing but leaves that do not (0).
using Branch = std::int32_t;

struct Split {
  std::uint16_t feature;
  std::int16_t threshold;  ///< In fixed point; smaller values go left.
  Branch left;
  Branch right;
};

struct TreesView {
  const Split* splits;
  const Branch* roots;
  int tree_count;
  const std::uint32_t* leaf_starts;  ///< Leaf i votes for `leaf_pixels` from [i] up to [i + 1].
  const std::uint8_t* leaf_pixels;   ///< 16 * row + column.
};

/// The trees of a model file, checked and laid out for descent.
class Trees {
 public:
  explicit Trees(const ModelFile& file);

  [[nodiscard]] TreesView view() const {
    return {splits_.data(), roots_.data(), static_cast<int>(roots_.size()), leaf_starts_.data(),
            leaf_pixels_.data()};
  }

 private:
  std::vector<Split> splits_;
  std::vector<Branch> roots_;
  std::vector<std::uint32_t> leaf_starts_;
  std::vector<std::uint8_t> leaf_pixels_;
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
