#pragma once
// From the caller's frame to its grey levels and its field.
#include "memory.cuh"
#include "portable/finder.hpp"
#include "portable/grey.hpp"
#include "scanner.cuh"

namespace usbone::detail::device {

USBONE_DEVICE float brightness(Frame frame, const Array& array, int y, int x) {
  if (array.channels == 1) return frame.read(array, y, x, 0);
  return luma(frame.read(array, y, x, 0), frame.read(array, y, x, 1), frame.read(array, y, x, 2));
}

/// The frame's least and greatest values, where they matter. Any NaN makes the greatest infinite.
struct Extremes {
  static constexpr int kThreads = kBlockThreads;
  int rows;
  int columns;

  USBONE_DEVICE void run(Frame frame) const {
    const Array array = frame.header().call.inputs[0];
    if (frame.idle() || (array.type < kFloat32 && !needs_white(frame.header().call))) return;
    float low = 0;
    float high = 0;
    for_pixels(rows, columns, [&](int y, int x) {
      const float value = brightness(frame, array, y, x);
      low = min(value, low);
      high = max(high, value > -infinity() ? value : infinity());
    });
    frame.raise_peak(kHighest, high);
    frame.raise_peak(kNegatedLowest, -low);
  }
};

/// The frame as 256 grey levels; all black if its values are refused.
struct Grey {
  static constexpr int kThreads = kBlockThreads;
  Image<unsigned char> to;

  USBONE_DEVICE void run(Frame frame) const {
    if (frame.idle()) return;
    const Call& call = frame.header().call;
    const Array array = call.inputs[0];
    const float black = call.black;
    float gain = frame.peak(kHighest) < infinity() ? call.gain : 0;
    if (needs_white(call) && gain > 0) {
      const float low = -frame.peak(kNegatedLowest);
      const float white = usual_white(low, frame.peak(kHighest), array.type >= kFloat32);
      gain = white > 0 ? 255 / white : 0;
    }
    const View<unsigned char> out = frame(to);
    for_pixels(to.extent.fixed_rows, to.extent.fixed_columns, [&](int y, int x) {
      const float level = (brightness(frame, array, y, x) - black) * gain + 0.5F;
      out[y][x] = static_cast<unsigned char>(clamp(level, 0.0F, 255.0F));
    });
  }
};

/// Finds the field and sizes the grid, which stays empty if it would not fit.
struct FindField {
  static constexpr int kThreads = BlockScanner::kThreads;
  Image<unsigned char> grey;
  double row_mm, column_mm, max_span_mm;
  GridRule rule;
  GridSize most_upright;

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int cell;
    auto& notes = *reinterpret_cast<FinderNotes*>(block_memory());
    if (frame.idle()) return;
    const View<unsigned char> whole{reinterpret_cast<unsigned char*>(frame.own + grey.offset),
                                    grey.extent.fixed_rows, grey.extent.fixed_columns, grey.stride};
    const Field field = find_field(whole, frame.header().call.geometry, row_mm, column_mm,
                                   BlockScanner(&cell), notes);
    if (place().thread != 0) return;
    State& state = frame.state();
    state.field = field;
    if (max(field.area.height * row_mm, field.area.width * column_mm) > max_span_mm) return;
    const GridSizes sizes = grid_sizes(field, row_mm, column_mm, rule);
    if (sizes.upright.rows > most_upright.rows || sizes.upright.columns > most_upright.columns)
      return;
    state.upright = sizes.upright;
    state.rows = sizes.scanlines.rows;
    state.columns = sizes.scanlines.columns;
  }
};

}  // namespace usbone::detail::device
