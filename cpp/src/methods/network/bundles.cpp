#include "methods/network/bundles.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "methods/network/graph.hpp"

namespace usbone::detail {
namespace {

constexpr int kChannels = 2 * kChannelBlock;
constexpr std::size_t kMostOpen = 8;  // Bundles that wait for a term that fits.

using Words = std::array<std::uint32_t, kChannels>;
/// For each 16-bit sum, its positive weights and then its negative ones, added up.
using Load = std::array<std::int16_t, std::size_t{4} * kChannels>;

Load load_of(const Words& words) {
  const auto bytes = std::bit_cast<std::array<std::int8_t, sizeof words>>(words);
  Load load{};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t sum = i / 2 * 2;
    load[sum] = static_cast<std::int16_t>(load[sum] + std::max<int>(bytes[i], 0));
    load[sum + 1] = static_cast<std::int16_t>(load[sum + 1] + std::max(-bytes[i], 0));
  }
  return load;
}

struct Open {
  std::size_t next;  // Its next free place.
  Load load;

  bool take(const Load& more, int most_weight) {
    Load total{};
    std::int16_t most = 0;
    for (std::size_t i = 0; i < total.size(); ++i) {
      total[i] = static_cast<std::int16_t>(load[i] + more[i]);
      most = std::max(most, total[i]);
    }
    if (most <= most_weight) load = total;
    return most <= most_weight;
  }
};

}  // namespace

Bundles::Bundles(const Step& step) : starts{0} {
  const std::size_t count = step.terms();
  const std::size_t channels = step.gains.size();
  // The largest activation times this still fits a signed 16-bit sum.
  const int most_weight = step.reads_6_bits ? 512 : 128;
  for (std::size_t first = 0; first < channels; first += kChannels) {
    std::vector<Open> open;
    for (std::size_t term = 0; term < count; ++term) {
      Words words{};
      for (std::size_t c = first; c < std::min(first + kChannels, channels); ++c) {
        words[c - first] = step.weight(c, term);
      }
      const Load load = load_of(words);
      auto bundle = open.begin();
      while (bundle != open.end() && !bundle->take(load, most_weight)) ++bundle;
      if (bundle == open.end()) {
        if (open.size() == kMostOpen) open.erase(open.begin());
        bundle = open.insert(open.end(), {terms.size(), load});
        terms.resize(terms.size() + kBundle);
        weights.resize(terms.size() * kChannels);
      }
      terms[bundle->next] = static_cast<int>(term);
      std::ranges::copy(words, &weights[bundle->next * kChannels]);
      if (++bundle->next % kBundle == 0) open.erase(bundle);
    }
    starts.push_back(static_cast<int>(terms.size() / kBundle));
  }
}

}  // namespace usbone::detail
