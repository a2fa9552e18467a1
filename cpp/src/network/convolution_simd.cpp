// Vectors run along the pixels and weights are broadcast, so any number of channels is as fast
// as any other, and the float and 8-bit kernels are one loop.
#include <type_traits>

#include "core/simd.hpp"
#include "network/runner.hpp"

namespace usbone::detail {
namespace {

USBONE_INLINE Floats accumulate(Floats sum, Floats pixels, const std::uint32_t* weight) {
  return sum + pixels * load<float>(weight);
}

USBONE_INLINE Ints accumulate(Ints sum, Floats pixels, const std::uint32_t* weight) {
  return add_byte_products(sum, Ints(pixels), load<std::int32_t>(weight) - Ints{});
}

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

template <class Sum>
void convolve_items(const Level& level, const Convolution& convolution, int first, int last) {
  // Without a dot-product instruction, the byte products need registers of their own.
  constexpr int kVectors = kLanes < 16 && std::is_same_v<Sum, Ints> ? 2 : 3;
  const int pairs = (convolution.blocks + 1) / 2;
  for (int item = first; item < last; ++item) {
    const int start = item / pairs * kRun;
    const int block = item % pairs * 2;
    const int blocks = min(2, convolution.blocks - block);
    if constexpr (kLanes == 16) {
      if (blocks == 2) {
        tile<Sum, 2, kVectors>(level, convolution, block, start);
        continue;
      }
    }
    for (int b = block; b < block + blocks; ++b) {
      for (int at = start; at < start + kRun; at += kVectors * kLanes) {
        tile<Sum, 1, kVectors>(level, convolution, b, at);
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
