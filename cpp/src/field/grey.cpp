#include "field/grey.hpp"

#include <array>
#include <cmath>

#include "core/check.hpp"
#include "portable/grey.hpp"

namespace usbone::detail {
namespace {

Extremes find_extremes(const FrameView& frame, Pool& pool) {
  std::array<float, kMaxSide / kTile> lows{};
  const float high =
      pool.bands_max(frame.rows, round_up(frame.columns, kTile), [&](Rows rows, float* scratch) {
        const Extremes band = USBONE_DISPATCH(GreyKernels, extremes)(frame, rows, scratch);
        lows[rows.begin / kTile] = band.low;
        return band.high;
      });
  return {*std::min_element(lows.begin(), lows.end()), high};
}

}  // namespace

void check_finite(Extremes found) {
  if (!std::isfinite(found.high)) fail("frame contains NaN or infinite values");
}

float infer_white(Extremes found, bool is_float) {
  const float white = usual_white(found.low, found.high, is_float);
  if (white == 0) {
    fail("frame has values from ", found.low, " to ", found.high,
         ", which fit no usual range; give value_range=(black, white)");
  }
  return white;
}

void check_channels(int channels) {
  if (channels != 1 && channels != 3 && channels != 4) {
    fail("frame must have 1 (grey), 3 (RGB) or 4 (RGBA) channels, got ", channels);
  }
}

void check_range(ValueRange range) {
  const auto gain = static_cast<float>(255 / (range.white - range.black));
  if (!std::isnormal(gain) || gain < 0 || !std::isfinite(static_cast<float>(range.black))) {
    fail("value_range must be finite with black below white, got (", range.black, ", ", range.white,
         ")");
  }
}

Grey to_grey(const FrameView& frame, std::optional<ValueRange> range, Plane<std::uint8_t>& storage,
             Pool& pool) {
  check_size("frame", frame.data, frame.rows, frame.columns);
  check_channels(frame.channels);
  if (frame.type > PixelType::float64) fail("frame has an unknown pixel type");
  if (range) check_range(*range);

  ValueRange levels = range.value_or(ValueRange{});
  const bool is_float = frame.type == PixelType::float32 || frame.type == PixelType::float64;
  if (is_float || (!range && frame.type != PixelType::uint8)) {
    const Extremes found = find_extremes(frame, pool);
    check_finite(found);
    if (!range) levels.white = infer_white(found, is_float);
  }
  if (frame.type == PixelType::uint8 && frame.channels == 1 && frame.column_stride == 1 &&
      levels.black == 0 && levels.white == 255) {
    return {static_cast<const std::uint8_t*>(frame.data), frame.rows, frame.columns,
            frame.row_stride};
  }

  const auto grey = storage.reshape(frame.rows, frame.columns);
  const auto black = static_cast<float>(levels.black);
  const auto gain = static_cast<float>(255 / (levels.white - levels.black));
  pool.bands(frame.rows, round_up(frame.columns, kTile), [&](Rows rows, float* scratch) {
    USBONE_DISPATCH(GreyKernels, quantise)(frame, rows, black, gain, grey, scratch);
  });
  return grey;
}

}  // namespace usbone::detail
