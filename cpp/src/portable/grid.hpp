#pragma once
// The scanline grid over a field.
#include "portable/field.hpp"

namespace usbone::detail {

/// How a model wants its grid.
struct GridRule {
  double pitch_mm;
  int max_rows;  ///< If not 0, a deeper field gets a coarser pitch, on both axes.
};

struct GridSize {
  int rows;
  int columns;
};

struct GridSizes {
  GridSize upright;  ///< The field's area in square pixels. A linear field's scanlines are these.
  GridSize scanlines;
};

/// Whether an area is too small to show an echo with tissue above it and shadow below.
USBONE_SHARED constexpr bool too_small(Area area, double row_mm, double column_mm) {
  constexpr double kLeastMm = 4;
  constexpr int kLeastPixels = 16;
  return min(area.height * row_mm, area.width * column_mm) < kLeastMm ||
         min(area.height, area.width) < kLeastPixels;
}

/// How many grid pixels span `size` frame pixels.
USBONE_SHARED constexpr int grid_size(int size, double step_mm, double pitch_mm) {
  return max(1, nearest(size * step_mm / pitch_mm));
}

/// All 0 for a field that is too small. A fan's rays are one pitch apart at half its depth, or as
/// near as the area's width allows.
USBONE_SHARED GridSizes grid_sizes(const Field& field, double row_mm, double column_mm,
                                   GridRule rule) {
  constexpr double kLongestArcMm = 1e4;  // Keeps the count of rays within an int.
  if (too_small(field.area, row_mm, column_mm)) return {};
  const Fan& fan = field.fan;
  const double depth_mm = field.is_fan() ? fan.outer_mm - fan.inner_mm : field.area.height * row_mm;
  const double pitch_mm = max(rule.pitch_mm, rule.max_rows > 0 ? depth_mm / rule.max_rows : 0);
  const GridSize upright{grid_size(field.area.height, row_mm, pitch_mm),
                         grid_size(field.area.width, column_mm, pitch_mm)};
  if (!field.is_fan()) return {upright, upright};
  const double arc_mm = (fan.last_angle - fan.first_angle) * (fan.inner_mm + fan.outer_mm) / 2;
  return {upright,
          {clamp(nearest(depth_mm / pitch_mm), 1, upright.rows),
           clamp(nearest(min(arc_mm, kLongestArcMm) / pitch_mm), 1, upright.columns)}};
}

/// From frame pixels to those of the area resampled to `size` pixels along one axis.
struct AxisMap {
  float scale;
  float offset;

  USBONE_SHARED AxisMap(int first, int count, int size)
      : scale(static_cast<float>(size) / static_cast<float>(count)),
        offset((0.5F - static_cast<float>(first)) * scale - 0.5F) {}
};

/// Folds a position, or a vector of them, back into [0, last]. Where the frame cuts a fan off,
/// its rays go on into a mirror image, since black would look like a shadow.
template <class Real>
USBONE_SHARED Real folded(Real at, Real last) {
  at = max(at, -at);
  return max(min(at, 2 * last - at), Real{});
}

/// Linear interpolation at a position within the image.
template <class Image>
USBONE_SHARED float interpolated(const Image& image, float y, float x) {
  const int top = static_cast<int>(y);
  const int left = static_cast<int>(x);
  const int right = min(left + 1, image.columns - 1);
  const auto line = [&](int row) {
    return image[row][left] +
           (x - static_cast<float>(left)) * (image[row][right] - image[row][left]);
  };
  return line(top) +
         (y - static_cast<float>(top)) * (line(min(top + 1, image.rows - 1)) - line(top));
}

/// A fan's probability at a frame pixel whose grid row is `row`; 0 outside the fan.
template <class Image>
USBONE_SHARED float fan_probability(const Field& field, const Image& grid, float row, int y,
                                    int x) {
  const float column = field.grid_column(y, x, grid.columns);
  const auto rows = static_cast<float>(grid.rows);
  const auto columns = static_cast<float>(grid.columns);
  if (row < -0.5F || column < -0.5F || row > rows - 0.5F || column > columns - 0.5F) return 0;
  return interpolated(grid, clamp(row, 0.0F, rows - 1), clamp(column, 0.0F, columns - 1));
}

}  // namespace usbone::detail
