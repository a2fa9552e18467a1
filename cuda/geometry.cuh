#pragma once
// From the caller's arrays to the scanline grid.
#include "memory.cuh"

namespace usbone::detail::device {

/// Starts a call. It is the only launch whose arguments change, so the others can be a graph.
struct Begin : Kernel<kWarp> {
  Call call;
  int rows;  ///< The grid's size, unless EchoArea is to find it.
  int columns;

  USBONE_DEVICE void run(Frame frame) const {
    const bool busy = place().frame < call.frames;
    if (lane() == 0) frame.state() = {{}, {}, busy ? rows : 0, busy ? columns : 0, {}};
    if (place().frame != 0) return;
    if (lane() == 0) frame.header().call = call;
    if (shuffle(frame.header().tensor_cores, 0) == kUnchecked) check_tensor_cores(frame.header());
  }

  /// No test without a GPU can prove which lane holds what, so each card is asked once.
  static USBONE_DEVICE void check_tensor_cores(Header& header) {
    const auto word = [](int seed) { return static_cast<int>((seed + 1) * 2654435761U); };
    int sums[2] = {lane(), -lane()};
    tensor_multiply(sums, word(lane()), word(kWarp + lane()));
    for (int k = 0; k < 8; ++k) {
      const int row = 2 * (lane() % 4) + k / 4;
      sums[k / 4] -= byte_products(word(lane() / 4 * 4 + k % 4), word(kWarp + 4 * row + k % 4));
    }
    const bool wrong = sync_any(sums[0] != lane() || sums[1] != -lane());
    if (lane() == 0) header.tensor_cores = wrong ? kFaulty : kSound;
  }
};

/// Copies each channel of an input to a layer of an image.
struct Import : Kernel<> {
  int input;
  Image<> to;

  USBONE_DEVICE void run(Frame frame) const {
    const Array array = frame.header().call.inputs[input];
    const View<float> out = frame(to, place().layer);
    for_pixels(out.rows, out.columns,
               [&](int y, int x) { out[y][x] = frame.read(array, y, x, place().layer); });
  }
};

USBONE_DEVICE float brightness(Frame frame, const Array& array, int y, int x) {
  if (array.channels == 1) return frame.read(array, y, x, 0);
  return luma(frame.read(array, y, x, 0), frame.read(array, y, x, 1), frame.read(array, y, x, 2));
}

USBONE_DEVICE bool needs_white(const Call& call) {
  return call.has_range == 0 && call.inputs[0].type != kUint8;
}

/// The frame's least and greatest values, where they matter. Any NaN makes the greatest infinite.
struct Extremes : Kernel<> {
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
struct Grey : Kernel<> {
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

/// Finds the echo area and sizes the grid, which stays empty if it would not fit.
struct EchoArea : Kernel<> {
  Image<unsigned char> grey;
  double row_mm, column_mm, pitch_mm, max_span_mm;
  int most_rows, most_columns;

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int cell;
    auto& notes = *reinterpret_cast<FinderNotes*>(block_memory());
    if (frame.idle()) return;
    const View<unsigned char> whole{reinterpret_cast<unsigned char*>(frame.own + grey.offset),
                                    grey.extent.fixed_rows, grey.extent.fixed_columns, grey.stride};
    const Field field =
        find_field(whole, frame.header().call.pin, row_mm, column_mm, BlockScanner{&cell}, notes);
    if (place().thread != 0) return;
    State& state = frame.state();
    state.field = field;
    if (too_small(field.area, row_mm, column_mm)) return;
    if (max(field.area.height * row_mm, field.area.width * column_mm) > max_span_mm) return;
    state.upright = upright_size(field.area, row_mm, column_mm, pitch_mm);
    if (state.upright.rows > most_rows || state.upright.columns > most_columns) return;
    const GridSize size = scanline_size(field, state.upright, pitch_mm);
    state.rows = size.rows;
    state.columns = size.columns;
  }
};

template <class T>
USBONE_DEVICE float resampled(View<T> from, View<float> to, int y, int x) {
  const Box<float> down(y, from.rows, to.rows);
  const Box<float> across(x, from.columns, to.columns);
  const auto end = [](const Box<float>& box, int size) {
    return min(size, static_cast<int>(ceilf(box.low + box.width)));
  };
  float sum = 0;
  for (int row = static_cast<int>(down.low); row < end(down, from.rows); ++row) {
    float line = 0;
    for (int column = static_cast<int>(across.low); column < end(across, from.columns); ++column) {
      line += across.weight(column) * static_cast<float>(from[row][column]);
    }
    sum += down.weight(row) * line;
  }
  return sum;
}

/// The echo area in square pixels: on the grid if the field is linear, and else on `upright`.
struct ToGrid : Kernel<> {
  Image<unsigned char> grey;
  Image<> to;
  Image<> upright;

  USBONE_DEVICE void run(Frame frame) const {
    const State& state = frame.state();
    if (state.rows == 0) return;
    const Area area = state.field.area;
    const View<unsigned char> from = frame(grey).crop(area.top, area.left, area.height, area.width);
    const View<float> out = frame(state.field.is_fan() ? upright : to)
                                .crop(0, 0, state.upright.rows, state.upright.columns);
    for_pixels(out.rows, out.columns,
               [&](int y, int x) { out[y][x] = resampled(from, out, y, x); });
  }
};

/// For a fan: samples its rays from `upright` or, with `clear`, zeroes them outside its area.
struct AlongRays : Kernel<> {
  Image<> upright;
  Image<> to;
  bool clear;

  USBONE_DEVICE void run(Frame frame) const {
    const State& state = frame.state();
    const Field field = state.field;
    if (state.rows == 0 || !field.is_fan()) return;
    const View<float> in = frame(upright).crop(0, 0, state.upright.rows, state.upright.columns);
    const View<float> out = frame(to);
    const AxisMap down(field.area.top, field.area.height, in.rows);
    const AxisMap across(field.area.left, field.area.width, in.columns);
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const Position at = field.along(field.direction(field.angle(x, out.columns)),
                                      field.radius(static_cast<float>(y), out.rows));
      if (!clear) {
        out[y][x] = interpolated(
            in, folded(at.row * down.scale + down.offset, static_cast<float>(in.rows - 1)),
            folded(at.column * across.scale + across.offset, static_cast<float>(in.columns - 1)));
      } else if (!field.contains(at)) {
        out[y][x] = 0;
      }
    });
  }
};

/// A probability on a fan's grid, as the pixels of its area.
struct FanToFrame : Kernel<> {
  Field field;
  Image<> from;
  Image<> to;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(from);
    const View<float> out = frame(to);
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const int row = field.area.top + y;
      const int column = field.area.left + x;
      out[y][x] = fan_probability(field, in, field.grid_row(row, column, in.rows), row, column);
    });
  }
};

/// Resizes each layer of an image.
struct Resample : Kernel<> {
  Image<> from;
  Image<> to;
  bool add = false;
  int peak = kNoPeak;
  int trough = kNoPeak;  ///< Gets 255 less the least value.
  float ceiling = 3e38F;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(from, place().layer);
    const View<float> out = frame(to, place().layer);
    float low = 255;
    float high = 0;
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const float value = min(resampled(in, out, y, x) + (add ? out[y][x] : 0), ceiling);
      out[y][x] = value;
      low = min(low, value);
      high = max(high, value);
    });
    frame.raise_peak(peak, high);
    frame.raise_peak(trough, 255 - low);
  }
};

}  // namespace usbone::detail::device
