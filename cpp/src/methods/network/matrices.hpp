#pragma once
#include <cstdint>

#include "core/plane.hpp"

namespace usbone::detail {

struct Step;

/// AMX multiplies squares of this many words a side.
inline constexpr int kMatrixSide = 16;

/// An 8-bit convolution's weights for AMX, padded with zeros: by group of 16 channels, by group of
/// 16 terms, by channel, and by term.
Buffer<std::uint32_t> weight_matrices(const Step& step);

}  // namespace usbone::detail
