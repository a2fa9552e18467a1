#pragma once
// Rounding, clamping and mirroring.
#include "portable/compiler.hpp"

namespace usbone::detail {

template <class T>
USBONE_SHARED constexpr T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
USBONE_SHARED constexpr T max(T a, T b) {
  return a > b ? a : b;
}
/// NaN becomes `low`.
template <class T>
USBONE_SHARED constexpr T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}

USBONE_SHARED constexpr int divide_up(int value, int step) { return (value + step - 1) / step; }
USBONE_SHARED constexpr int round_up(int value, int step) { return divide_up(value, step) * step; }

// For values that are not negative.
USBONE_SHARED constexpr int nearest(double value) { return static_cast<int>(2 * value + 1) / 2; }
USBONE_SHARED constexpr int ceiling(double value) {
  return static_cast<int>(value) + (static_cast<int>(value) < value ? 1 : 0);
}

/// 1 / peak, or 0 where there is no peak to divide by.
USBONE_SHARED constexpr float reciprocal(float peak) { return peak > 1e-30F ? 1 / peak : 0; }

/// The index that `i` has in a line of `n` items mirrored at both ends: b a | a b c | c b.
USBONE_SHARED constexpr int mirror(int i, int n) {
  while (i < 0 || i >= n) i = i < 0 ? -1 - i : 2 * n - 1 - i;
  return i;
}

}  // namespace usbone::detail
