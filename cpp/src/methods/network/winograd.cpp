#include "methods/network/winograd.hpp"

#include "core/bytes.hpp"
#include "methods/network/graph.hpp"

namespace usbone::detail {

std::vector<std::uint32_t> winograd_weights(const Step& step) {
  const std::size_t planes = step.from.size();
  const std::size_t place_words = (planes + 1) * kChannelBlock;
  const int taken = byte_offset(active_isa());
  std::vector<std::uint32_t> words(step.gains.size() * kPlaces * (planes + 1));
  for (std::size_t channel = 0; channel < step.gains.size(); ++channel) {
    std::uint32_t* own =
        &words[channel / kChannelBlock * kPlaces * place_words + channel % kChannelBlock];
    std::array<int, kPlaces> totals{};
    for (std::size_t plane = 0; plane < planes; ++plane) {
      std::array<std::uint32_t, kPlaces> packed{};
      for (int lane = 0; lane < 4; ++lane) {
        int filter[9];
        for (int tap = 0; tap < 9; ++tap) {
          filter[tap] =
              static_cast<int>(step.weight(channel, plane * 9 + tap) << 8 * (3 - lane)) >> 24;
        }
        const auto transformed = transformed_filter(filter);
        for (int place = 0; place < kPlaces; ++place) {
          packed[place] |= static_cast<std::uint32_t>(transformed[place] & 255) << 8 * lane;
          totals[place] += transformed[place];
        }
      }
      for (int place = 0; place < kPlaces; ++place) {
        own[place * place_words + (plane + 1) * kChannelBlock] = packed[place];
      }
    }
    for (int place = 0; place < kPlaces; ++place) {
      own[place * place_words] = (taken - patch_offset(place)) * totals[place];
    }
  }
  return words;
}

}  // namespace usbone::detail
