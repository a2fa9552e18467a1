#pragma once
#include <cstdint>
#include <limits>
#include <vector>

#include "methods/network/bundles.hpp"
#include "methods/network/matrices.hpp"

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

  static constexpr int kEverywhere = std::numeric_limits<int>::max();
  /// Its results are needed only this many of their pixels around the tiles that gates left open.
  int margin = kEverywhere;
  bool is_gate = false;  ///< A linear convolution, which closes the tiles where it is not positive.

  // For a convolution, whose channels are padded to whole blocks:
  int taps = 0;                        ///< 1 or 9.
  bool linear = false;                 ///< No ReLU, and float results at either precision.
  float ceiling = 0;                   ///< The largest of its results, if they are bytes.
  bool reads_6_bits = false;           ///< From all of its planes.
  std::vector<std::uint32_t> weights;  ///< By block, input plane, tap and channel.
  std::vector<float> gains;            ///< For each channel, from its sum to its result.
  std::vector<float> biases;
  // At 8 bits, for the instruction sets that need them:
  Bundles bundles;
  std::vector<std::int32_t> weight_sums;  ///< For each channel.
  Buffer<std::uint32_t> matrices;
  std::vector<std::uint32_t> winograd_weights;

  [[nodiscard]] std::size_t terms() const { return from.size() * taps; }

  /// Whether its weights are rounded so that Winograd's way gives the same sums, on any processor.
  [[nodiscard]] bool suits_winograd() const { return reads_6_bits && taps == 9 && !linear; }

  [[nodiscard]] std::uint32_t weight(std::size_t channel, std::size_t term) const {
    return weights[(channel / kChannelBlock * terms() + term) * kChannelBlock +
                   channel % kChannelBlock];
  }

  /// Where term `plane * taps + tap` of a convolution lies, from the same pixel of plane 0.
  [[nodiscard]] std::int64_t offset(int term, std::int64_t pitch, int stride) const {
    const int tap = taps == 1 ? 4 : term % 9;
    return from[term / taps] * pitch + ((tap / 3 - 1) * stride + tap % 3 - 1);
  }
};

/// Where a gate's result lies until the output. The output is 0 wherever that is not positive.
struct GatePlane {
  int level;
  int plane;
};

enum class Precision : std::uint8_t { float32, int8, int6 };

/// The network of a model file, checked, quantised if it asks for that, and given its planes.
struct Graph {
  explicit Graph(const ModelFile& file);

  Precision precision;
  bool quantised;
  int block;  ///< Inputs and the output pack `block` x `block` pixels into channels.
  bool uses_phase = false;
  std::vector<Step> steps;
  std::vector<GatePlane> gates;
  std::vector<int> planes;  ///< How many each level needs.
};

}  // namespace usbone::detail
