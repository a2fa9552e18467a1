#include "methods/network/matrices.hpp"

#include "methods/network/graph.hpp"

namespace usbone::detail {

Buffer<std::uint32_t> weight_matrices(const Step& step) {
  constexpr std::size_t kSide = kMatrixSide;
  const std::size_t terms = step.terms();
  const std::size_t channels = step.gains.size();
  const std::size_t across = (terms + kSide - 1) / kSide;
  Buffer<std::uint32_t> matrices;
  std::uint32_t* words = matrices.reserve((channels + kSide - 1) / kSide * across * kSide * kSide);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t term = 0; term < terms; ++term) {
      const std::size_t matrix = channel / kSide * across + term / kSide;
      words[(matrix * kSide + channel % kSide) * kSide + term % kSide] = step.weight(channel, term);
    }
  }
  return matrices;
}

}  // namespace usbone::detail
