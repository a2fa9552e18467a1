#pragma once
// The terms of Foroughi et al. (2007), for a float or for a vector of them. As PLUS implements it,
// with G the blurred image, L its Laplacian and S the weighted mean below a pixel:
//
//   R = G^3 + max(0, -L),   score = (R / max R) (1 - S / max S)^5
#include "portable/maths.hpp"

namespace usbone::detail {

/// What a pixel's brightness, in [0, 1], adds to its reflection.
template <class Real>
USBONE_SHARED Real brightness_term(Real level) {
  return level * level * level;
}

/// What a ridge adds to it: the five-point Laplacian, where the image curves downward.
template <class Real>
USBONE_SHARED Real ridge_term(Real centre, Real four_neighbours, float gain) {
  return max(4 * centre - four_neighbours, Real{}) * gain;
}

/// The weighted mean of the pixels below one, from their weighted sum.
template <class Real>
USBONE_SHARED Real mean_below(Real sum, float total_weight, float gain) {
  return max(sum, Real{}) * (gain / total_weight);
}

/// 1 / max S, where a frame may be black below all its echoes.
USBONE_SHARED constexpr float shadow_gain(float peak) {
  constexpr float kLeastPeak = 1e-6F;
  return 1 / max(peak, kLeastPeak);
}

/// The reflection, times the fifth power of the darkness below it. The gains take each to [0, 1].
template <class Real>
USBONE_SHARED Real bone_score(Real reflection, float gain, Real below, float below_gain) {
  const Real dark = max(1 - below * below_gain, Real{});
  const Real square = dark * dark;
  return reflection * gain * square * square * dark;
}

}  // namespace usbone::detail
