#include "methods/network/quantise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/bytes.hpp"
#include "methods/network/winograd.hpp"

namespace usbone::detail {
namespace {

// Weights stop at +-64, so that the 16-bit sum of two products cannot saturate without VNNI.
// Every instruction set then gets the same integer sums.
constexpr float kWeightSteps = 64;
constexpr float kTransformedSteps = 127;
constexpr float kMostRounding = 4.6F;  // What rounding nine weights can add to a transform.

}  // namespace

float weight_unit(std::span<const float> weights, const Step& step) {
  float largest = 1e-30F;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  float largest_transformed = 0;
  for (std::size_t first = 0; step.suits_winograd() && first < weights.size(); first += 9) {
    for (const float weight : transformed_filter(&weights[first])) {
      largest_transformed = std::max(largest_transformed, std::abs(weight));
    }
  }
  return std::max(largest / kWeightSteps,
                  largest_transformed / (kTransformedSteps - kMostRounding));
}

WholeFilter in_units(std::span<const float> filter, float unit, Precision precision) {
  WholeFilter whole{};
  std::array<double, 9> rests{};
  double rest = 0;
  for (std::size_t tap = 0; tap < filter.size(); ++tap) {
    const double steps = filter[tap] / unit;
    whole[tap] = static_cast<int>(steps + std::copysign(0.5, steps));
    rests[tap] = steps - whole[tap];
    rest += rests[tap];
  }
  // Neighbouring activations are alike, so a filter's sum matters most. Keeping it makes up for the
  // coarser unit that Winograd's transform needs.
  while (precision == Precision::int6 && std::abs(rest) > 0.5) {
    const int change = rest > 0 ? 1 : -1;
    const auto tap =
        (rest > 0 ? std::ranges::max_element(rests) : std::ranges::min_element(rests)) -
        rests.begin();
    whole[tap] += change;
    rests[tap] -= change;
    rest -= change;
  }
  return whole;
}

void arrange_weights(Step& step) {
  if (!has_byte_products(active_isa())) step.bundles = Bundles(step);
  if (has_byte_products(active_isa()) && step.suits_winograd()) {
    step.winograd_weights = winograd_weights(step);
  }
  // A matrix that is three quarters empty is no faster than vectors.
  if (amx_possible() && step.gains.size() > kChannelBlock) step.matrices = weight_matrices(step);
  if (byte_offset(active_isa()) == 0) return;
  step.weight_sums.resize(step.gains.size());
  for (std::size_t channel = 0; channel < step.gains.size(); ++channel) {
    for (std::size_t term = 0; term < step.terms(); ++term) {
      const auto bytes = std::bit_cast<std::array<std::int8_t, 4>>(step.weight(channel, term));
      step.weight_sums[channel] += bytes[0] + bytes[1] + bytes[2] + bytes[3];
    }
  }
}

}  // namespace usbone::detail
