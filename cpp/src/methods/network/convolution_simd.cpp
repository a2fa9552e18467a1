// Vectors run along the pixels and weights are broadcast, so any number of channels is as fast
// as any other.
#include "methods/network/convolution_simd.hpp"

#ifdef USBONE_BYTE_PRODUCTS
#include "methods/network/winograd_simd.hpp"
#endif

namespace usbone::detail {
namespace {

/// Adds the products of a word of pixels with the word of one of four `weights`.
USBONE_INLINE Floats accumulate(Floats sum, Floats pixels, const std::uint32_t* weights,
                                int which) {
  return sum + pixels * load<float>(weights + which);
}

#ifdef USBONE_BYTE_PRODUCTS
USBONE_INLINE Ints accumulate(Ints sum, Floats pixels, const std::uint32_t* weights, int which) {
  return add_byte_products(sum, Ints(pixels), weights, which);
}
#endif

/// `Blocks` blocks of channels for `Vectors` vectors of pixels, all summed in registers.
template <class Sum, int Blocks, int Vectors>
[[gnu::noinline]] void tile(const Convolution& convolution, int block, const int* at) {
  const std::ptrdiff_t block_words = std::ptrdiff_t{convolution.terms} * kChannelBlock;
  const std::uint32_t* weights = convolution.weights + block * block_words;
  const std::ptrdiff_t* offset = convolution.offsets;
  const std::ptrdiff_t* const last = offset + convolution.terms;
  const float* origins[Vectors];
  USBONE_UNROLL
  for (int v = 0; v < Vectors; ++v) origins[v] = convolution.level.first_plane + at[v];
  Sum sums[Blocks][Vectors][kChannelBlock] = {};
  do {
    Floats pixels[Vectors];
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v) pixels[v] = load(origins[v] + *offset);
    USBONE_UNROLL
    for (int c = 0; c < Blocks * kChannelBlock; ++c) {
      const int b = c / kChannelBlock;
      USBONE_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        Sum& sum = sums[b][v][c % kChannelBlock];
        sum = accumulate(sum, pixels[v], weights + b * block_words, c % kChannelBlock);
      }
    }
    weights += kChannelBlock;
  } while (++offset != last);

  USBONE_UNROLL
  for (int b = 0; b < Blocks; ++b) {
    finish<Vectors>(convolution, block + b, at, [&](int v, int c) -> Sum {
      if constexpr (std::is_same_v<Sum, Ints> && kByteOffset != 0) {
        const int channel = (block + b) * kChannelBlock + c;
        return sums[b][v][c] + kByteOffset * convolution.weight_sums[channel];
      }
      return sums[b][v][c];
    });
  }
}

/// `count` vectors of pixels for `Blocks` blocks of channels.
template <class Sum, int Blocks>
void tiles(const Convolution& convolution, int block, const int* at, int count) {
  for (; count >= kVectorsInRegisters; count -= kVectorsInRegisters, at += kVectorsInRegisters) {
    tile<Sum, Blocks, kVectorsInRegisters>(convolution, block, at);
  }
  if (count > 0) (count == 2 ? tile<Sum, Blocks, 2> : tile<Sum, Blocks, 1>)(convolution, block, at);
}

/// One vector of pixels for `Blocks` blocks of channels, from bundles of terms.
template <int Blocks>
[[gnu::noinline]] void bundled_tile(const Convolution& convolution, int block, int at) {
  constexpr std::ptrdiff_t kPair = std::ptrdiff_t{2} * kChannelBlock;
  const std::ptrdiff_t first = std::ptrdiff_t{convolution.bundle_starts[block / 2]} * kBundle;
  const int* term = convolution.bundle_terms + first;
  const int* const last =
      convolution.bundle_terms + std::ptrdiff_t{convolution.bundle_starts[block / 2 + 1]} * kBundle;
  const std::uint32_t* weights = convolution.bundle_weights + first * kPair;
  const float* origin = convolution.level.first_plane + at;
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
  for (int b = 0; b < Blocks; ++b) {
    finish<1>(convolution, block + b, &at, [&](int, int c) { return sums[b][c]; });
  }
}

template <class Sum>
void convolve_items(const Convolution& convolution, int first, int last) {
  constexpr int kPerStrip = kStripWords / kLanes;
  const int parts = divide_up(convolution.blocks, kVectorItem.blocks);
  for (int item = first; item < last; ++item) {
    const int strip = item / parts * kVectorItem.strips;
    const int count = min(kVectorItem.strips, convolution.strips.count - strip) * kPerStrip;
    int at[kVectorItem.strips * kPerStrip];
    for (int v = 0; v < count; ++v) {
      at[v] = convolution.strips.starts[strip + v / kPerStrip] + v % kPerStrip * kLanes;
    }
    const int block = item % parts * kVectorItem.blocks;
    const int blocks = min(kVectorItem.blocks, convolution.blocks - block);
    if constexpr (std::is_same_v<Sum, Ints> && !has_byte_products(kIsa)) {
      for (int v = 0; v < count; ++v) {
        (blocks == 2 ? bundled_tile<2> : bundled_tile<1>)(convolution, block, at[v]);
      }
    } else if (blocks == kBlocksInRegisters) {
      tiles<Sum, kBlocksInRegisters>(convolution, block, at, count);
    } else {
      for (int b = block; b < block + blocks; ++b) tiles<Sum, 1>(convolution, b, at, count);
    }
  }
}

}  // namespace

template <Isa I>
void ConvolutionKernels<I>::convolve(const Convolution& convolution, int first, int last,
                                     [[maybe_unused]] float* scratch) {
#ifdef USBONE_BYTE_PRODUCTS
  if (convolution.squares.count > 0) return convolve_squares(convolution, first, last, scratch);
#endif
  (convolution.quantised ? convolve_items<Ints> : convolve_items<Floats>)(convolution, first, last);
}

template struct ConvolutionKernels<kIsa>;

}  // namespace usbone::detail
