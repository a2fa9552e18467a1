#pragma once
// Vectors of the width of the instruction set being compiled for, and their intrinsics.
//
// Only *_simd.cpp files include this. Whatever they define must have internal linkage or be a
// member of a class templated on `Isa`: otherwise the linker could hand code for one instruction
// set to a caller that runs on another.
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/isa.hpp"
#include "core/plane.hpp"

#ifdef USBONE_X86
#include <immintrin.h>
#endif

#define USBONE_INLINE [[gnu::always_inline, maybe_unused]] static inline

namespace usbone::detail {

constexpr Isa kIsa = Isa::USBONE_ISA;
constexpr int kVectorBytes = USBONE_VECTOR_BYTES;
constexpr int kLanes = kVectorBytes / 4;
#if USBONE_VECTOR_BYTES == 64 || defined(__aarch64__)
constexpr int kVectorRegisters = 32;
#else
constexpr int kVectorRegisters = 16;
#endif
constexpr float kInfinity = __builtin_inff();

using Floats = float __attribute__((vector_size(kVectorBytes)));
using Ints = std::int32_t __attribute__((vector_size(kVectorBytes)));
using Shorts = std::int16_t __attribute__((vector_size(kVectorBytes)));

template <class V = Floats, class T>
USBONE_INLINE V load(const T* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Through a typed pointer: after a memcpy the compiler would reload every local.
template <class T, class V>
USBONE_INLINE void store(T* to, V value) {
  typedef V Unaligned __attribute__((aligned(1)));  // NOLINT(modernize-use-using)
  *reinterpret_cast<Unaligned*>(to) = value;
}

/// Starts to fetch `*item` into the second-level cache. The address need not be valid.
template <class T>
USBONE_INLINE void prefetch(const T* item) {
  USBONE_UNROLL
  for (std::size_t at = 0; at < sizeof(T); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(item) + at, 0, 2);
  }
}

/// Keeps the compiler from loading a value again for each use.
USBONE_INLINE Floats in_register(Floats value) {
#ifdef USBONE_X86
  __asm__("" : "+v"(value));
#endif
  return value;
}

USBONE_INLINE Floats splat(float value) { return value - Floats{}; }

template <class Pick, int... Lane>
USBONE_INLINE Floats shuffle(Floats a, Floats b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pick{}(Lane)...);
#else
  return __builtin_shuffle(a, b, Ints{Pick{}(Lane)...});
#endif
}

/// Lane i of the result is lane `pick(i)` of `a` followed by `b`.
template <class Pick>
USBONE_INLINE Floats shuffle(Floats a, Floats b, Pick) {
  return shuffle<Pick>(a, b, std::make_integer_sequence<int, kLanes>{});
}

/// The vector that starts `Offset` lanes into `a` and goes on into `b`.
template <int Offset>
USBONE_INLINE Floats window(Floats a, Floats b) {
  return shuffle(a, b, [](int lane) { return lane + Offset; });
}

USBONE_INLINE Floats reversed(Floats value) {
  return shuffle(value, value, [](int lane) { return kLanes - 1 - lane; });
}

/// Combines all lanes with `combine`.
template <int Half = kLanes / 2, class Combine>
USBONE_INLINE float reduce(Floats value, Combine combine) {
  if constexpr (Half == 0) {
    return value[0];
  } else {
    const Floats other = shuffle(value, value, [](int lane) { return lane ^ Half; });
    return reduce<Half / 2>(combine(value, other), combine);
  }
}

USBONE_INLINE float max_lane(Floats value) {
  return reduce(value, [](Floats a, Floats b) { return max(a, b); });
}
USBONE_INLINE float min_lane(Floats value) {
  return reduce(value, [](Floats a, Floats b) { return min(a, b); });
}

/// 0, 1, 2, ...
USBONE_INLINE Ints lane_index() {
  Ints index{};
  USBONE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) index[lane] = lane;
  return index;
}

/// The first `count` lanes of `value`, then `rest`.
USBONE_INLINE Floats first_lanes(Floats value, int count, float rest) {
  return lane_index() < count ? value : splat(rest);
}

/// Reads no more than `count` values, and fills up with `rest`.
template <class T>
USBONE_INLINE Floats load_partial(const T* from, int count, float rest = 0) {
  Floats value = splat(rest);
  for (int lane = 0; lane < min(count, kLanes); ++lane) value[lane] = from[lane];
  return value;
}

USBONE_INLINE Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }
USBONE_INLINE Ints truncate(Floats value) { return __builtin_convertvector(value, Ints); }

USBONE_INLINE Floats load_floats(const float* from) { return load(from); }

USBONE_INLINE Floats load_floats(const std::uint8_t* from) {
#if USBONE_VECTOR_BYTES == 64
  return to_floats(Ints(_mm512_maskz_cvtepu8_epi32(0xFFFF, load<__m128i>(from))));
#elif USBONE_VECTOR_BYTES == 32
  return to_floats(Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))));
#else
  return to_floats(Ints{from[0], from[1], from[2], from[3]});
#endif
}

USBONE_INLINE Floats gather(const float* base, Ints index) {
#if USBONE_VECTOR_BYTES == 64
  return _mm512_mask_i32gather_ps(Floats{}, 0xFFFF, __m512i(index), base, 4);
#elif USBONE_VECTOR_BYTES == 32
  return _mm256_i32gather_ps(base, __m256i(index), 4);
#else
  return Floats{base[index[0]], base[index[1]], base[index[2]], base[index[3]]};
#endif
}

/// Stores each lane as a narrower integer, which must be able to hold it.
template <class T>
USBONE_INLINE void store_narrow(T* to, Ints value) {
  typedef T Narrow __attribute__((vector_size(kLanes * sizeof(T))));  // NOLINT(modernize-use-using)
  const Narrow narrow = __builtin_convertvector(value, Narrow);
  std::memcpy(to, &narrow, sizeof narrow);
}

/// Bit i is set where lane i of `a` is less than that of `b`.
USBONE_INLINE std::uint32_t less_bits(Floats a, Floats b) {
#if USBONE_VECTOR_BYTES == 64
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif USBONE_VECTOR_BYTES == 32
  return _mm256_movemask_ps(Floats(a < b));
#elif defined(USBONE_X86)
  return _mm_movemask_ps(Floats(a < b));
#else
  const Ints bits = (a < b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

/// Stores the lanes whose bit is set, side by side, and returns their number. What follows them,
/// up to a whole vector, is overwritten.
USBONE_INLINE int store_chosen(float* to, Floats value, std::uint32_t bits) {
#if USBONE_VECTOR_BYTES == 64
  store(to, Floats(_mm512_maskz_compress_ps(bits, value)));
  return __builtin_popcount(bits & 0xFFFF);
#elif USBONE_VECTOR_BYTES == 32
  static constexpr auto kOrders = [] {
    struct {
      std::uint64_t lanes[256];
    } orders{};
    for (int set = 0; set < 256; ++set) {
      for (int lane = 7; lane >= 0; --lane) {
        if ((set >> lane & 1) != 0) orders.lanes[set] = orders.lanes[set] << 8 | lane;
      }
    }
    return orders;
  }();
  const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(kOrders.lanes + (bits & 255)));
  store(to, Floats(_mm256_permutevar8x32_ps(value, order)));
  return __builtin_popcount(bits & 255);
#else
  int count = 0;
  USBONE_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    to[count] = value[lane];
    count += static_cast<int>(bits >> lane & 1);
  }
  return count;
#endif
}

/// Bit i, of 32, is set where `a[i] - b[i] < threshold`.
USBONE_INLINE std::uint32_t difference_below(const std::int16_t* a, const std::int16_t* b,
                                             std::int16_t threshold) {
  const Shorts limit = threshold - Shorts{};
  const auto difference = [&](int at) { return load<Shorts>(a + at) - load<Shorts>(b + at); };
#if USBONE_VECTOR_BYTES == 64
  return _mm512_cmplt_epi16_mask(__m512i(difference(0)), __m512i(limit));
#elif USBONE_VECTOR_BYTES == 32
  const __m256i bytes =
      _mm256_packs_epi16(__m256i(difference(0) < limit), __m256i(difference(16) < limit));
  return _mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, 0xD8));
#else
  std::uint32_t bits = 0;
  USBONE_UNROLL
  for (int at = 0; at < 32; at += 16) {
    const Shorts low = difference(at) < limit;
    const Shorts high = difference(at + 8) < limit;
#ifdef USBONE_X86
    const std::uint32_t half = _mm_movemask_epi8(_mm_packs_epi16(__m128i(low), __m128i(high)));
#else
    const Shorts weight{1, 2, 4, 8, 16, 32, 64, 128};
    const Shorts both = (low & weight) | ((high & weight) << 8);
    std::uint32_t half = 0;
    for (int lane = 0; lane < 8; ++lane) half |= static_cast<std::uint16_t>(both[lane]);
#endif
    bits |= half << at;
  }
  return bits;
#endif
}

/// Transposes a square of vectors by swapping ever smaller blocks across its diagonal.
template <int Block = kLanes / 2>
USBONE_INLINE void transpose(Floats* rows) {
  if constexpr (Block > 0) {
    USBONE_UNROLL
    for (int row = 0; row < kLanes; ++row) {
      if ((row & Block) != 0) continue;
      const Floats a = rows[row];
      const Floats b = rows[row + Block];
      rows[row] = shuffle(a, b, [](int i) { return (i & Block) != 0 ? kLanes + i - Block : i; });
      rows[row + Block] =
          shuffle(a, b, [](int i) { return (i & Block) != 0 ? kLanes + i : i + Block; });
    }
    transpose<Block / 2>(rows);
  }
}

/// Transposes a square of `Side` x `Side` floats from one place to another.
template <int Side = kTile>
USBONE_INLINE void transpose(const float* from, std::ptrdiff_t from_stride, float* to,
                             std::ptrdiff_t to_stride) {
  for (int y = 0; y < Side; y += kLanes) {
    for (int x = 0; x < Side; x += kLanes) {
      Floats rows[kLanes];
      USBONE_UNROLL
      for (int i = 0; i < kLanes; ++i) rows[i] = load(from + (y + i) * from_stride + x);
      transpose(rows);
      USBONE_UNROLL
      for (int i = 0; i < kLanes; ++i) store(to + (x + i) * to_stride + y, rows[i]);
    }
  }
}

/// Calls `body.operator()<N>(x)` for runs of N vectors that cover `columns`, with N = `Most`
/// where it fits and less at the end.
template <int Most, class Body>
USBONE_INLINE void for_vectors(int columns, const Body& body, int x = 0) {
  for (; x + (Most - 1) * kLanes < columns; x += Most * kLanes) body.template operator()<Most>(x);
  if constexpr (Most > 1) for_vectors<Most / 2>(columns, body, x);
}

}  // namespace usbone::detail
