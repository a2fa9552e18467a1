#pragma once
// The weights with which images are resized.
#include "portable/maths.hpp"

namespace usbone::detail {

/// What one pixel covers of the line that it is resampled from. A box one source pixel wide,
/// laid over square pixels, interpolates linearly.
template <class Real>
struct Box {
  USBONE_SHARED Box(int index, int from_size, int to_size) {
    const Real ratio = static_cast<Real>(from_size) / static_cast<Real>(to_size);
    width = max<Real>(1, ratio);
    const Real centre = (static_cast<Real>(index) + Real{0.5}) * ratio;
    low = clamp<Real>(centre - width / 2, 0, static_cast<Real>(from_size) - width);
  }

  [[nodiscard]] USBONE_SHARED float weight(int pixel) const {
    const auto edge = static_cast<Real>(pixel);
    return static_cast<float>(max<Real>(0, min(low + width, edge + 1) - max(low, edge)) / width);
  }

  Real low;
  Real width;
};

}  // namespace usbone::detail
