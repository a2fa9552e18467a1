#pragma once
// Moving and choosing the lanes of vectors.
#include "core/simd.hpp"

namespace usbone::detail {

/// The even (`Phase` 0) or odd lanes of `a` followed by `b`.
template <int Phase>
USBONE_INLINE Floats every_other(Floats a, Floats b) {
  return shuffle(a, b, [](int lane) { return 2 * lane + Phase; });
}

/// The first (`Half` 0) or second half of a0 b0 a1 b1 ...
template <int Half>
USBONE_INLINE Floats interleave(Floats a, Floats b) {
  return shuffle(a, b, [](int lane) { return Half * kLanes / 2 + lane / 2 + lane % 2 * kLanes; });
}

/// All ones in each lane whose bit is set.
USBONE_INLINE Ints lane_mask(std::uint32_t bits) {
  return (static_cast<std::int32_t>(bits) & 1 << lane_index()) != 0;
}

/// Loads the lanes whose bit is set, and takes the others from `rest`. It may read all of them.
USBONE_INLINE Floats load_lanes(const float* from, std::uint32_t bits, Floats rest) {
#if USBONE_VECTOR_BYTES == 64
  return _mm512_mask_loadu_ps(rest, bits, from);
#else
  return lane_mask(bits) ? load(from) : rest;
#endif
}

/// Stores the lanes whose bit is set. Another thread may be writing the others.
USBONE_INLINE void store_lanes(float* to, std::uint32_t bits, Floats value) {
#if USBONE_VECTOR_BYTES == 64
  _mm512_mask_storeu_ps(to, bits, value);
#elif USBONE_VECTOR_BYTES == 32
  _mm256_maskstore_ps(to, __m256i(lane_mask(bits)), value);
#else
  if ((bits & 15) == 15) return store(to, value);
  USBONE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    if ((bits >> lane & 1) != 0) to[lane] = value[lane];
  }
#endif
}

}  // namespace usbone::detail
