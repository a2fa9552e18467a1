#pragma once
// Arithmetic on vectors of words that each hold four bytes.
#include "core/bytes.hpp"
#include "core/simd.hpp"

#ifdef __ARM_FEATURE_DOTPROD
#include <arm_neon.h>
#endif

namespace usbone::detail {

using Bytes = std::uint8_t __attribute__((vector_size(kVectorBytes)));

constexpr int kByteOffset = byte_offset(kIsa);

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
#define USBONE_BYTE_PRODUCTS
/// Adds to each lane the four products of its unsigned bytes in `a` and the signed bytes of
/// `words[which]`, which is one of four.
USBONE_INLINE Ints add_byte_products(Ints sum, Ints a, const std::uint32_t* words, int which) {
#ifdef __ARM_FEATURE_DOTPROD
  const int8x16_t shifted = veorq_s8(int8x16_t(a), vdupq_n_s8(-128));
  const auto all = load<int8x16_t>(words);
  switch (which) {  // The lane must be a literal.
    case 0: return Ints(vdotq_laneq_s32(int32x4_t(sum), shifted, all, 0));
    case 1: return Ints(vdotq_laneq_s32(int32x4_t(sum), shifted, all, 1));
    case 2: return Ints(vdotq_laneq_s32(int32x4_t(sum), shifted, all, 2));
    default: return Ints(vdotq_laneq_s32(int32x4_t(sum), shifted, all, 3));
  }
#else
  const Ints b = load<std::int32_t>(words + which) - Ints{};
#if USBONE_VECTOR_BYTES == 64
  return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(a), __m512i(b)));
#else
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(a), __m256i(b)));
#endif
#endif
}
#endif

/// For each 16-bit lane, the sum of the two products of its unsigned bytes in `a` and signed bytes
/// in `b`, which must lie within +-64.
USBONE_INLINE Shorts byte_products(Ints a, Ints b) {
#if USBONE_VECTOR_BYTES == 64
  return Shorts(_mm512_maddubs_epi16(__m512i(a), __m512i(b)));
#elif USBONE_VECTOR_BYTES == 32
  return Shorts(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
#else
  return (Shorts(a) & 255) * (Shorts(b) << 8 >> 8) + (Shorts(a) >> 8 & 255) * (Shorts(b) >> 8);
#endif
}

/// The sum of each two neighbouring lanes.
USBONE_INLINE Ints widen_pairs(Shorts value) {
#if USBONE_VECTOR_BYTES == 64
  return Ints(_mm512_madd_epi16(__m512i(value), _mm512_set1_epi16(1)));
#elif USBONE_VECTOR_BYTES == 32
  return Ints(_mm256_madd_epi16(__m256i(value), _mm256_set1_epi16(1)));
#else
  return (Ints(value) << 16 >> 16) + (Ints(value) >> 16);
#endif
}

/// Words whose byte i is `values[i]`, clamped to [0, `ceiling`] and truncated.
USBONE_INLINE Ints saturated_bytes(const Floats (&values)[4], float ceiling) {
#if USBONE_VECTOR_BYTES >= 32
  // Packing clamps, and leaves each 16 bytes as four runs of four, which are then transposed.
  const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#endif
#if USBONE_VECTOR_BYTES == 64
  const auto whole = [&](int i) {
    return _mm512_maskz_cvttps_epi32(0xFFFF,
                                     _mm512_maskz_min_ps(0xFFFF, values[i], splat(ceiling)));
  };
  const __m512i runs = _mm512_packus_epi16(_mm512_packs_epi32(whole(0), whole(1)),
                                           _mm512_packs_epi32(whole(2), whole(3)));
  return Ints(_mm512_shuffle_epi8(runs, _mm512_maskz_broadcast_i32x4(0xFFFF, order)));
#elif USBONE_VECTOR_BYTES == 32
  const auto whole = [&](int i) {
    return _mm256_cvttps_epi32(_mm256_min_ps(values[i], splat(ceiling)));
  };
  const __m256i runs = _mm256_packus_epi16(_mm256_packs_epi32(whole(0), whole(1)),
                                           _mm256_packs_epi32(whole(2), whole(3)));
  return Ints(_mm256_shuffle_epi8(runs, _mm256_broadcastsi128_si256(order)));
#else
  Ints words{};
  USBONE_UNROLL
  for (int i = 0; i < 4; ++i)
    words |= truncate(clamp(values[i], splat(0), splat(ceiling))) << 8 * i;
  return words;
#endif
}

}  // namespace usbone::detail
