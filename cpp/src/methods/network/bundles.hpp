#pragma once
#include <cstdint>
#include <vector>

namespace usbone::detail {

struct Step;

/// The terms in a bundle.
inline constexpr int kBundle = 4;

/// An 8-bit convolution's weights, for processors without a dot-product instruction.
///
/// These multiply bytes into 16-bit sums of two, and widening such a sum costs as much again.
/// Most weights are small, so terms are put in bundles whose 16-bit sums cannot overflow whatever
/// the pixels, and only a bundle's total is widened. The results are exactly the same.
struct Bundles {
  Bundles() = default;
  explicit Bundles(const Step& step);

  std::vector<int> starts;  ///< The first bundle of each pair of blocks of channels, and the end.
  std::vector<int> terms;   ///< By bundle and place. A spare place has weights of 0.
  std::vector<std::uint32_t> weights;  ///< By bundle, place, and channel of the pair.
};

}  // namespace usbone::detail
