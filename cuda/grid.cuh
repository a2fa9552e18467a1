#pragma once
// From a field to its scanline grid, and back.
#include "memory.cuh"
#include "portable/resample.hpp"

namespace usbone::detail::device {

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
struct ToGrid {
  static constexpr int kThreads = kBlockThreads;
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
struct AlongRays {
  static constexpr int kThreads = kBlockThreads;
  Image<> upright;  ///< Not read with `clear`.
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
struct FanToFrame {
  static constexpr int kThreads = kBlockThreads;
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
struct Resample {
  static constexpr int kThreads = kBlockThreads;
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
