#pragma once
// Winograd's F(2 x 2, 3 x 3), which makes a square of 2 x 2 pixels from 16 products instead of 36
// (Lavin and Gray 2016, section 4.1):
//
//   square = A' [(G filter G') * (B' patch B)] A, where * multiplies place by place
//
//   B' = [1 0 -1 0; 0 1 1 0; 0 -1 1 0; 0 1 0 -1]
//   G  = [1 0 0; 1 1 1; 1 -1 1; 0 0 1]
//   A' = [1 1/2 1/2 0; 0 1/2 -1/2 -1]
//
// The paper has the halves in G. Here both factors of each product are whole, and fit a byte if
// activations have 6 bits. So the sums are exactly those of the plain convolution.
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace usbone::detail {

struct Step;

/// The places of a transformed patch or filter, row by row.
inline constexpr int kPlaces = 16;

/// A transformed patch lies within +-126, and is stored this much higher to be unsigned. At one
/// place it is a sum of four activations, and needs no more.
constexpr int patch_offset(int place) { return place == 5 ? 0 : 128; }

/// G filter G', for nine weights row by row.
template <class T>
constexpr std::array<T, kPlaces> transformed_filter(const T* filter) {
  const auto line = [](T a, T b, T c) { return std::array<T, 4>{a, a + b + c, a - b + c, c}; };
  std::array<T, kPlaces> result{};
  const auto top = line(filter[0], filter[1], filter[2]);
  const auto middle = line(filter[3], filter[4], filter[5]);
  const auto bottom = line(filter[6], filter[7], filter[8]);
  for (std::size_t x = 0; x < 4; ++x) {
    const auto column = line(top[x], middle[x], bottom[x]);
    for (std::size_t y = 0; y < 4; ++y) result[4 * y + x] = column[y];
  }
  return result;
}

/// A convolution's transformed filters: by block of channels, by place, by input plane, and by
/// channel. Before the planes of each place come the values at which its sums start.
std::vector<std::uint32_t> winograd_weights(const Step& step);

}  // namespace usbone::detail
