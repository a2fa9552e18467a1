#pragma once
// The gates of the methods that use Baka's features.
#include "portable/maths.hpp"

namespace usbone::detail {

/// The LoG's peak, or 0 where it is so small beside the brightest pixel that it is rounding error.
USBONE_SHARED constexpr float ridge_peak(float log_peak, float intensity_peak) {
  constexpr float kRoundingError = 1e-5F;
  return log_peak * reciprocal(intensity_peak) > kRoundingError ? log_peak : 0;
}

/// The side of the blocks whose contrast gates the classical methods.
inline constexpr double kContrastBlockMm = 3;

}  // namespace usbone::detail
