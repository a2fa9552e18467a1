#pragma once
#include <optional>

#include "core/isa.hpp"
#include "core/pool.hpp"

namespace usbone::detail {

using Grey = ImageView<const std::uint8_t>;

/// A frame as 256 grey levels, so that one picture gives one result whatever its type.
/// Returns the frame's own memory where that already is such an image, and otherwise `storage`.
Grey to_grey(const FrameView& frame, std::optional<ValueRange> range, Plane<std::uint8_t>& storage,
             Pool& pool);

struct Extremes {
  float low;
  float high;  ///< Infinite if any pixel is not finite.
};

// Each throws std::invalid_argument for a frame that cannot be reduced to grey levels.
void check_channels(int channels);
void check_range(ValueRange range);
void check_finite(Extremes found);
float infer_white(Extremes found, bool is_float);

/// Both need a scratch of one padded row.
template <Isa>
struct GreyKernels {
  static Extremes extremes(const FrameView& frame, Rows rows, float* scratch);
  /// `out = (frame - black) * gain`, rounded and clipped.
  static void quantise(const FrameView& frame, Rows rows, float black, float gain,
                       ImageView<std::uint8_t> out, float* scratch);
};

}  // namespace usbone::detail
