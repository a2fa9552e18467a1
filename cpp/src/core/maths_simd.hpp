#pragma once
// Elementary functions on vectors, good to about single precision.
#include "core/simd.hpp"

namespace usbone::detail {

USBONE_INLINE Floats abs(Floats value) { return Floats(Ints(value) & 0x7FFFFFFF); }

USBONE_INLINE Floats sqrt(Floats value) {
#if USBONE_VECTOR_BYTES == 64
  return _mm512_maskz_sqrt_ps(0xFFFF, value);
#elif USBONE_VECTOR_BYTES == 32
  return _mm256_sqrt_ps(value);
#else
  for (int lane = 0; lane < kLanes; ++lane) value[lane] = __builtin_sqrtf(value[lane]);
  return value;
#endif
}

USBONE_INLINE Floats hypot(Floats a, Floats b) { return sqrt(a * a + b * b); }

/// Arguments are clamped to [-80, 80], so that the result is never denormal or infinite.
USBONE_INLINE Floats exp(Floats value) {
  const Floats exponent = clamp(value, splat(-80), splat(80)) * 1.44269504F;
  const Ints biased = truncate(exponent + 127.5F);
  const Floats rest = (exponent - to_floats(biased - 127)) * 0.693147181F;
  Floats series = splat(1);
  USBONE_UNROLL
  for (int n = 6; n > 0; --n) series = 1 + series * (rest * (1.0F / static_cast<float>(n)));
  return series * Floats(biased << 23);
}

USBONE_INLINE Floats sigmoid(Floats value) { return 1 / (1 + exp(-value)); }

/// atan2 for `y` and `x` that are not negative; 0 where both are 0.
USBONE_INLINE Floats first_quadrant_angle(Floats y, Floats x) {
  // Turn the point to within 22.5 degrees of the x axis, where the Taylor series is quick.
  const Floats low = min(x, y);
  const Floats high = max(x, y);
  const Ints turn = low > 0.414213562F * high;
  const Floats t = (turn ? low - high : low) / max(turn ? low + high : high, splat(1e-30F));
  Floats series{};
  USBONE_UNROLL
  for (int n = 13; n > 0; n -= 2) series = 1.0F / static_cast<float>(n) - series * (t * t);
  const Floats angle = series * t + (turn ? splat(0.785398163F) : Floats{});
  return y > x ? 1.57079633F - angle : angle;
}

}  // namespace usbone::detail
