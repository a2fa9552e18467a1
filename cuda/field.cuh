#pragma once
// From the caller's frame to its grey levels and its field.
#include "memory.cuh"
#include "portable/finder.hpp"
#include "portable/grey.hpp"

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

/// Scans for `find_field` with a whole block, every thread of which gets the same answers.
struct BlockScanner {
  using Levels = View<unsigned char>;
  int* cell;  // In shared memory.

  template <class Atomic>
  USBONE_DEVICE int gather(int start, int value, Atomic atomic) const {
    if (place().thread == 0) *cell = start;
    sync_block();
    if (value != start) atomic(cell, value);
    sync_block();
    const int result = *cell;
    sync_block();
    return result;
  }

  template <class Body>
  USBONE_DEVICE void each(int count, Body body) const {
    sync_block();
    block_for(count, body);
    sync_block();
  }

  static USBONE_DEVICE bool live(int pixel, int level) {
    return max(pixel - level, level - pixel) > kBorderTolerance;
  }

  /// The first of `lines` lines, of `length` pixels each, that is not blank.
  template <class Pixel>
  USBONE_DEVICE int first_live(int lines, int length, Pixel pixel) const {
    const int level = pixel(0, 0);
    // The first line is nearly always live, so the lines looked at together start few.
    for (int first = 0, count = 1; first < lines; first += count, count = min(4 * count, 64)) {
      int found = lines;
      block_for(min(count, lines - first) * length, [&](int i) {
        if (live(pixel(first + i / length, i % length), level))
          found = min(found, first + i / length);
      });
      found = gather(lines, found, [](int* at, int value) { atomic_min(at, value); });
      if (found < lines) return found;
    }
    return lines;
  }

  [[nodiscard]] USBONE_DEVICE int blank_rows(Levels image) const {
    return first_live(image.rows, image.columns, [&](int y, int x) { return image[y][x]; });
  }

  [[nodiscard]] USBONE_DEVICE int blank_columns(Levels image, bool right) const {
    return first_live(image.columns, image.rows,
                      [&](int x, int y) { return image[y][right ? image.columns - 1 - x : x]; });
  }

  [[nodiscard]] USBONE_DEVICE int total(int value) const {
    return gather(0, value, [](int* at, int part) { atomic_add(at, part); });
  }

  USBONE_DEVICE int count_live(const unsigned char* pixels, int count, int level) const {
    int found = 0;
    block_for(count, [&](int x) { found += live(pixels[x], level) ? 1 : 0; });
    return total(found);
  }

  [[nodiscard]] USBONE_DEVICE double sum(Levels image) const {
    int own = 0;
    block_for(image.rows * image.columns,
              [&](int i) { own += image[i / image.columns][i % image.columns]; });
    const int high = total(own >> 16);  // In two parts, since the whole need not fit in an int.
    return high * 65536.0 + total(own & 0xFFFF);
  }
};

/// Finds the field and sizes the grid, which stays empty if it would not fit.
struct FindField {
  static constexpr int kThreads = kBlockThreads;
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
                                   BlockScanner{&cell}, notes);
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
