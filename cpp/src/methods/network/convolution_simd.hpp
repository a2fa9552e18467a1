#pragma once
// From sums to activations, whichever way the sums were made.
#include <type_traits>

#include "core/bytes_simd.hpp"
#include "methods/network/convolution.hpp"

namespace usbone::detail {

/// With 32 vector registers, two blocks of channels share each load of pixels.
constexpr int kBlocksInRegisters = kVectorRegisters == 32 ? 2 : 1;
constexpr int kVectorsInRegisters = 3;

USBONE_INLINE Floats as_floats(Floats sum) { return sum; }
USBONE_INLINE Floats as_floats(Ints sum) { return to_floats(sum); }

/// Stores `Vectors` vectors of pixels, which start at words `at`, for one block of channels.
/// `sum(vector, channel)` gives their sums.
template <int Vectors, class Sums>
USBONE_INLINE void finish(const Convolution& convolution, int block, const int* at,
                          const Sums& sum) {
  const Level& level = convolution.level;
  const bool bytes = std::is_same_v<decltype(sum(0, 0)), Ints> && !convolution.linear;
  const int first = block * kChannelBlock;
  Floats values[Vectors][kChannelBlock];
  USBONE_UNROLL
  for (int c = 0; c < kChannelBlock; ++c) {
    const float gain = convolution.gains[first + c];
    const float bias = convolution.biases[first + c];
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v) values[v][c] = as_floats(sum(v, c)) * gain + bias;
  }
  const auto put = [&](float* plane, int v, Ints words) {
    store(plane + at[v], Floats(words & load<Ints>(level.keep + at[v])));
  };
  if (bytes) {
    float* plane = level.row(convolution.to.planes[block], 0);
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v)
      put(plane, v, saturated_bytes(values[v], convolution.ceiling));
    return;
  }
  USBONE_UNROLL
  for (int c = 0; c < kChannelBlock; ++c) {
    if (first + c >= convolution.to.count) break;
    float* plane = level.row(convolution.to.planes[first + c], 0);
    USBONE_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      put(plane, v, Ints(convolution.linear ? values[v][c] : max(values[v][c], Floats{})));
    }
  }
}

}  // namespace usbone::detail
