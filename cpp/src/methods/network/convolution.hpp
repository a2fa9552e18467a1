#pragma once
#include "core/isa.hpp"
#include "methods/network/graph.hpp"
#include "methods/network/level.hpp"
#include "methods/network/winograd.hpp"

namespace usbone::detail {

/// One step on one level, as plain pointers. The arrays are those of `Step`.
struct Convolution {
  Level level;
  StripList strips;               ///< Where its results are wanted.
  SquareList squares;             ///< The same, in place of the strips, for Winograd's way.
  const std::ptrdiff_t* offsets;  ///< Of each input plane and tap, from the level's first plane.
  int terms;
  PlaneList to;
  int blocks;  ///< Of output channels.
  bool quantised;
  bool linear;
  float ceiling;
  const std::uint32_t* weights;
  const float* gains;
  const float* biases;
  const std::int32_t* weight_sums;
  const int* bundle_starts;
  const int* bundle_terms;
  const std::uint32_t* bundle_weights;
  const std::uint32_t* matrices;
  const std::uint32_t* winograd_weights;
};

/// A kernel's work comes in items, each some strips of some blocks of channels. They are numbered
/// by strips first, and then by channels. For Winograd's way, a strip is as many squares as words.
struct ItemShape {
  int strips;
  int blocks;
};

/// What fills the registers: 24 sums on AVX-512, and twice 12 for each half on AVX2.
inline constexpr ItemShape kVectorItem{.strips = 3, .blocks = 2};
/// What fills four of AMX's eight tile registers with sums.
inline constexpr ItemShape kMatrixItem{.strips = 2, .blocks = 2 * kMatrixSide / kChannelBlock};

/// The floats of scratch that AMX needs for a convolution of `terms` terms.
constexpr std::size_t matrix_scratch(std::size_t terms) {
  return (terms + kMatrixSide) * kMatrixItem.strips * kStripWords;
}

/// The floats of scratch that Winograd's way needs for a convolution of `planes` planes.
constexpr std::size_t winograd_scratch(std::size_t planes) {
  return planes * kPlaces * kVectorItem.strips * kStripWords;
}

template <Isa>
struct ConvolutionKernels {
  /// Does items [first, last).
  static void convolve(const Convolution& convolution, int first, int last, float* scratch);
};

}  // namespace usbone::detail
