#pragma once
// A structured forest's patches and trees.
#include "portable/maths.hpp"

namespace usbone::detail {

/// The side of a patch in channel pixels, and of its label in the pixels of its scale.
inline constexpr int kPatch = 16;
/// The largest fixed-point feature: the difference of two must fit in 16 bits.
inline constexpr int kFeatureLimit = 16383;

/// How many patches a forest has along `size` grid pixels at `scale`.
USBONE_SHARED constexpr int patch_count(int size, double scale) {
  return max(1, nearest(size * scale / 2));
}

/// One over the number of labels that cover `pixel` along an axis of `patches` patches.
/// It is 1/8 but near the borders, where bone must not get less for having fewer voters.
USBONE_SHARED constexpr float coverage_weight(int pixel, int patches) {
  const int first = max(0, pixel / 2 - kPatch / 4 + 1);
  const int last = min(patches - 1, pixel / 2 + kPatch / 4);
  return 1.0F / static_cast<float>(last - first + 1);
}

/// A patch feature is the difference of two values at these offsets from the patch's corner.
struct FeatureOffsets {
  int plus;
  int minus;
};

/// A branch leads to a split (its index, above 0), to a leaf that votes (its index,
/// complemented) or to nothing but leaves that do not (0).
using Branch = int;

struct Split {
  unsigned short feature;
  short threshold;  ///< In fixed point; smaller values go left.
  Branch left;
  Branch right;
};

}  // namespace usbone::detail
