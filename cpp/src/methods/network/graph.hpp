#pragma once
#include <cstdint>
#include <vector>

#include "methods/network/bundles.hpp"

// Activations are planes of 32-bit words: a word is one float channel, or four 8-bit channels.
// Level 0 is the grid divided by the input block, and each further level halves it, rounding up.
namespace usbone::detail {

class ModelFile;

/// A convolution makes this many channels at a time.
inline constexpr int kChannelBlock = 4;
inline constexpr int kMaxLevels = 8;

/// One pass over planes. Concatenation needs none, since a step reads any list of planes.
struct Step {
  enum class Kind : std::uint8_t { image, phase, convolve, pool, upsample, output };
  Kind kind{};
  int from_level = 0;
  int to_level = 0;
  std::vector<int> from;  ///< Planes of `from_level`.
  std::vector<int> to;

  // For a convolution, whose channels are padded to whole blocks:
  int taps = 0;                        ///< 1 or 9.
  bool linear = false;                 ///< No ReLU, and float results at either precision.
  std::vector<std::uint32_t> weights;  ///< By block, input plane, tap and channel.
  std::vector<float> gains;            ///< For each channel, from its sum to its result.
  std::vector<float> biases;
  Bundles bundles;  ///< Only at 8 bits, and without VNNI.

  /// Where term `plane * taps + tap` of a convolution lies, from the same pixel of plane 0.
  [[nodiscard]] std::int64_t offset(int term, std::int64_t pitch, int stride) const {
    const int tap = taps == 1 ? 4 : term % 9;
    return from[term / taps] * pitch + ((tap / 3 - 1) * stride + tap % 3 - 1);
  }
};

/// The network of a model file, checked, quantised if it asks for that, and given its planes.
struct Graph {
  explicit Graph(const ModelFile& file);

  bool quantised;
  int block;  ///< Inputs and the output pack `block` x `block` pixels into channels.
  bool uses_phase = false;
  std::vector<Step> steps;
  std::vector<int> planes;  ///< How many each level needs.
};

}  // namespace usbone::detail
