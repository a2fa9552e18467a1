#pragma once
// From a caller's pixel values to grey levels.
#include "portable/compiler.hpp"

namespace usbone::detail {

/// ITU-R BT.601 luma, written so that three equal channels give exactly their value.
USBONE_SHARED constexpr float luma(float red, float green, float blue) {
  return green + 0.299F * (red - green) + 0.114F * (blue - green);
}

/// The white that a frame's extremes imply, or 0 if they fit no usual range.
USBONE_SHARED constexpr float usual_white(float low, float high, bool is_float) {
  // Interpolation and added noise carry floats a little past their nominal range.
  const float slack = is_float ? 1.5F : 1;
  float white = is_float && high <= slack ? 1.0F : high <= 255 * slack ? 255.0F : 1023.0F;
  while (white >= 1023 && white <= 65535 && high >= white + 0.5F) white = 2 * white + 1;
  return white > 65535 || low < -white / 2 ? 0 : white;
}

}  // namespace usbone::detail
