// Vectors run along the pixels and weights are broadcast, so any number of channels is as fast
// as any other.
#include <type_traits>

#include "core/simd.hpp"
#include "methods/network/runner.hpp"

namespace usbone::detail {
namespace {

USBONE_INLINE Floats accumulate(Floats sum, Floats pixels, const std::uint32_t* weight) {
  return sum + pixels * load<float>(weight);
}

#ifdef __AVX512VNNI__
USBONE_INLINE Ints accumulate(Ints sum, Floats pixels, const std::uint32_t* weight) {
  return add_byte_products(sum, Ints(pixels), load<std::int32_t>(weight) - Ints{});
}
#endif

USBONE_INLINE Floats as_floats(Floats sum) { return sum; }
USBONE_INLINE Floats as_floats(Ints sum) { return to_floats(sum); }

/// Stores one vector of pixels for one block of channels.
template <class Sum>
USBONE_INLINE void finish(const Level& level, const Convolution& convolution, int block, int at,
                          const Sum (&sums)[kChannelBlock]) {
  const Ints keep = load<Ints>(level.keep + at);
  Floats values[kChannelBlock];
  USBONE_UNROLL
  for (int c = 0; c < kChannelBlock; ++c) {
    const int channel = block * kChannelBlock + c;
    values[c] = as_floats(sums[c]) * convolution.gains[channel] + convolution.biases[channel];
  }
  if (std::is_same_v<Sum, Ints> && !convolution.linear) {
    Ints word{};
    USBONE_UNROLL
    for (int c = 0; c < kChannelBlock; ++c) {
      word |= truncate(clamp(values[c], splat(0), splat(255))) << 8 * c;
    }
    store(level.row(convolution.to.planes[block], 0) + at, Floats(word & keep));
    return;
  }
  USBONE_UNROLL
  for (int c = 0; c < kChannelBlock; ++c) {
    const int channel = block * kChannelBlock + c;
    if (channel >= convolution.to.count) break;
    const Floats value = convolution.linear ? values[c] : max(values[c], Floats{});
    store(level.row(convolution.to.planes[channel], 0) + at, Floats(Ints(value) & keep));
  }
}

/// `Blocks` blocks of channels for `Vectors` vectors of pixels, all summed in registers.
template <class Sum, int Blocks, int Vectors>
[[gnu::noinline]] void tile(const Level& level, const Convolution& convolution, int block, int at) {
  const std::ptrdiff_t block_words = std::ptrdiff_t{convolution.terms} * kChannelBlock;
  const std::uint32_t* weights = convolution.weights + block * block_words;
  const float* origin = level.first_plane + at;
  const std::ptrdiff_t* offset = convolution.offsets;
  const std::ptrdiff_t* const last = offset + convolution.terms;
  Sum sums[Blocks][Vectors][kChannelBlock] = {};
  do {
    Floats pixels[Vectors];
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v) pixels[v] = load(origin + *offset + v * kLanes);
    USBONE_UNROLL
    for (int c = 0; c < Blocks * kChannelBlock; ++c) {
      const std::uint32_t* weight = weights + c / kChannelBlock * block_words + c % kChannelBlock;
      USBONE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Sum& sum = sums[c / kChannelBlock][v][c % kChannelBlock];
        sum = accumulate(sum, pixels[v], weight);
      }
    }
    weights += kChannelBlock;
  } while (++offset != last);

  USBONE_UNROLL
  for (int b = 0; b < Blocks; ++b) {
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v)
      finish(level, convolution, block + b, at + v * kLanes, sums[b][v]);
  }
}

/// One vector of pixels for `Blocks` blocks of channels, from bundles of terms.
template <int Blocks>
[[gnu::noinline]] void bundled_tile(const Level& level, const Convolution& convolution, int block,
                                    int at) {
  constexpr std::ptrdiff_t kPair = std::ptrdiff_t{2} * kChannelBlock;
  const std::ptrdiff_t first = std::ptrdiff_t{convolution.bundle_starts[block / 2]} * kBundle;
  const int* term = convolution.bundle_terms + first;
  const int* const last =
      convolution.bundle_terms + std::ptrdiff_t{convolution.bundle_starts[block / 2 + 1]} * kBundle;
  const std::uint32_t* weights = convolution.bundle_weights + first * kPair;
  const float* origin = level.first_plane + at;
  Ints sums[Blocks][kChannelBlock] = {};
  do {
    Ints pixels[kBundle];
    USBONE_UNROLL
    for (int i = 0; i < kBundle; ++i) pixels[i] = load<Ints>(origin + convolution.offsets[term[i]]);
    USBONE_UNROLL
    for (int c = 0; c < Blocks * kChannelBlock; ++c) {
      Shorts total{};
      USBONE_UNROLL
      for (int i = 0; i < kBundle; ++i) {
        total += byte_products(pixels[i], load<std::int32_t>(weights + i * kPair + c) - Ints{});
      }
      sums[c / kChannelBlock][c % kChannelBlock] += widen_pairs(total);
    }
    weights += kBundle * kPair;
  } while ((term += kBundle) != last);

  USBONE_UNROLL
  for (int b = 0; b < Blocks; ++b) finish(level, convolution, block + b, at, sums[b]);
}

template <class Sum>
void convolve_items(const Level& level, const Convolution& convolution, int first, int last) {
  const int pairs = (convolution.blocks + 1) / 2;
  for (int item = first; item < last; ++item) {
    const int start = item / pairs * kRun;
    const int end = min(start + kRun, level.rows * level.stride);  // Zeros lie beyond.
    const int block = item % pairs * 2;
    const int blocks = min(2, convolution.blocks - block);
    if constexpr (std::is_same_v<Sum, Ints> && kIsa != Isa::avx512vnni) {
      for (int at = start; at < end; at += kLanes) {
        (blocks == 2 ? bundled_tile<2> : bundled_tile<1>)(level, convolution, block, at);
      }
    } else if (kLanes == 16 && blocks == 2) {
      if constexpr (kLanes == 16) {
        const int vectors = divide_up(end - start, kLanes);
        (vectors == 3   ? tile<Sum, 2, 3>
         : vectors == 2 ? tile<Sum, 2, 2>
                        : tile<Sum, 2, 1>)(level, convolution, block, start);
      }
    } else {
      for (int b = block; b < block + blocks; ++b) {
        for (int at = start; at < end; at += 3 * kLanes) tile<Sum, 1, 3>(level, convolution, b, at);
      }
    }
  }
}

}  // namespace

template <Isa I>
void ConvolutionKernels<I>::convolve(const Level& level, const Convolution& convolution, int first,
                                     int last) {
  (convolution.quantised ? convolve_items<Ints> : convolve_items<Floats>)(level, convolution, first,
                                                                          last);
}

template struct ConvolutionKernels<kIsa>;

}  // namespace usbone::detail
