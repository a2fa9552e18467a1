#include "core/simd.hpp"
#include "field/grey.hpp"
#include "portable/grey.hpp"

namespace usbone::detail {
namespace {

template <class T>
USBONE_INLINE void read_pixels(const char* row, int columns, bool colour, std::ptrdiff_t step,
                               std::ptrdiff_t channel, float* __restrict line) {
  const auto at = [&](std::ptrdiff_t offset) { return static_cast<float>(load<T>(row + offset)); };
  if (!colour) {
    for (int x = 0; x < columns; ++x) line[x] = at(x * step);
    return;
  }
  for (int x = 0; x < columns; ++x) {
    line[x] = luma(at(x * step), at(x * step + channel), at(x * step + 2 * channel));
  }
}

template <class T>
void read_typed_row(const FrameView& frame, int y, float* line) {
  const char* row = static_cast<const char*>(frame.data) + y * frame.row_stride;
  const bool colour = frame.channels > 1;
  const std::ptrdiff_t step = frame.column_stride;
  constexpr std::ptrdiff_t kSize = sizeof(T);
  // The usual layouts get loops with constant strides, which the compiler vectorises.
  if (!colour && step == kSize) {
    read_pixels<T>(row, frame.columns, false, kSize, 0, line);
  } else if (colour && frame.channel_stride == kSize && step == 3 * kSize) {
    read_pixels<T>(row, frame.columns, true, 3 * kSize, kSize, line);
  } else if (colour && frame.channel_stride == kSize && step == 4 * kSize) {
    read_pixels<T>(row, frame.columns, true, 4 * kSize, kSize, line);
  } else {
    read_pixels<T>(row, frame.columns, colour, step, frame.channel_stride, line);
  }
}

/// One row's brightness, padded to whole vectors with its first value.
void read_row(const FrameView& frame, int y, float* line) {
  switch (frame.type) {
    case PixelType::uint8: read_typed_row<std::uint8_t>(frame, y, line); break;
    case PixelType::uint16: read_typed_row<std::uint16_t>(frame, y, line); break;
    case PixelType::int16: read_typed_row<std::int16_t>(frame, y, line); break;
    case PixelType::float32: read_typed_row<float>(frame, y, line); break;
    case PixelType::float64: read_typed_row<double>(frame, y, line); break;
  }
  for (int x = frame.columns; x % kLanes != 0; ++x) line[x] = line[0];
}

}  // namespace

template <Isa I>
Extremes GreyKernels<I>::extremes(const FrameView& frame, Rows rows, float* scratch) {
  Floats low = splat(kInfinity);
  Floats high = splat(-kInfinity);
  for (int y = rows.begin; y < rows.end; ++y) {
    read_row(frame, y, scratch);
    for (int x = 0; x < frame.columns; x += kLanes) {
      const Floats value = load(scratch + x);
      low = min(low, value);
      high = max(high, value > -kInfinity ? value : splat(kInfinity));
    }
  }
  return {min_lane(low), max_lane(high)};
}

template <Isa I>
void GreyKernels<I>::quantise(const FrameView& frame, Rows rows, float black, float gain,
                              ImageView<std::uint8_t> out, float* scratch) {
  const int columns = frame.columns;
  for (int y = rows.begin; y < rows.end; ++y) {
    read_row(frame, y, scratch);
    for (int x = 0; x < columns; x += kLanes) {
      const Floats level = (load(scratch + x) - black) * gain + 0.5F;
      store_narrow(out[y] + x, truncate(clamp(level, splat(0), splat(255))));
    }
  }
}

template struct GreyKernels<kIsa>;

}  // namespace usbone::detail
