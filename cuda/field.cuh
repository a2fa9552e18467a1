#pragma once
// A linear or fan-shaped field, and the scanline grid over it.
#include "area.cuh"

#ifndef __CUDACC__
#include <cmath>
#endif

namespace usbone::detail {

/// As usbone::Fan.
struct FanShape {
  float apex_row = 0;
  float apex_column = 0;
  float inner_mm = 0;
  float outer_mm = 0;
  float first_angle = 0;
  float last_angle = 0;
};

struct Position {
  float row;
  float column;
};

struct Field {
  Area area;  ///< The echoes' rectangle. A fan may reach past it.
  FanShape fan;
  float row_mm = 0;  ///< The frame's spacing.
  float column_mm = 0;

  [[nodiscard]] USBONE_SHARED bool is_fan() const { return fan.outer_mm > 0; }

  /// The frame pixels that a ray advances in one millimetre.
  [[nodiscard]] USBONE_SHARED Position direction(float angle) const {
    return {cosf(angle) / row_mm, sinf(angle) / column_mm};
  }
  [[nodiscard]] USBONE_SHARED Position along(Position step, float radius_mm) const {
    return {fan.apex_row + radius_mm * step.row, fan.apex_column + radius_mm * step.column};
  }
  /// Of column `x` of a grid with `columns` columns.
  [[nodiscard]] USBONE_SHARED float angle(int x, int columns) const {
    const float share = (static_cast<float>(x) + 0.5F) / static_cast<float>(columns);
    return fan.first_angle + share * (fan.last_angle - fan.first_angle);
  }
  [[nodiscard]] USBONE_SHARED float radius(float y, int rows) const {
    return fan.inner_mm + (y + 0.5F) / static_cast<float>(rows) * (fan.outer_mm - fan.inner_mm);
  }

  [[nodiscard]] USBONE_SHARED bool contains(Position at) const {
    const float y = at.row - static_cast<float>(area.top) + 0.5F;
    const float x = at.column - static_cast<float>(area.left) + 0.5F;
    return y >= 0 && x >= 0 && y < static_cast<float>(area.height) &&
           x < static_cast<float>(area.width);
  }

  /// Where (y, x) of a grid of `rows` x `columns` lies in the frame, kept within the area.
  [[nodiscard]] USBONE_SHARED Position in_frame(double y, int x, int rows, int columns) const {
    if (!is_fan()) {
      return {frame_position(y, rows, area.top, area.height),
              frame_position(x, columns, area.left, area.width)};
    }
    const Position at = along(direction(angle(x, columns)), radius(static_cast<float>(y), rows));
    const auto within = [](float value, int first, int size) {
      return clamp(value, static_cast<float>(first), static_cast<float>(first + size - 1));
    };
    return {within(at.row, area.top, area.height), within(at.column, area.left, area.width)};
  }

  /// Where a frame pixel lies on a fan's grid of `rows` x `columns`.
  [[nodiscard]] USBONE_SHARED float grid_row(int y, int x, int rows) const {
    const float down = (static_cast<float>(y) - fan.apex_row) * row_mm;
    const float across = (static_cast<float>(x) - fan.apex_column) * column_mm;
    const float share =
        (sqrtf(down * down + across * across) - fan.inner_mm) / (fan.outer_mm - fan.inner_mm);
    return share * static_cast<float>(rows) - 0.5F;
  }
  [[nodiscard]] USBONE_SHARED float grid_column(int y, int x, int columns) const {
    const float turn = atan2f((static_cast<float>(x) - fan.apex_column) * column_mm,
                              (static_cast<float>(y) - fan.apex_row) * row_mm);
    return (turn - fan.first_angle) / (fan.last_angle - fan.first_angle) *
               static_cast<float>(columns) -
           0.5F;
  }
};

/// Shrinks a fan's area to the part that the fan covers, and cuts its depth to the area's height.
USBONE_SHARED Field fitted(Field field) {
  FanShape& fan = field.fan;
  const Area area = field.area;
  const float bottom = static_cast<float>(area.top + area.height) - 0.5F;
  const float widest = max(-fan.first_angle, fan.last_angle);
  const float steepest = clamp(0.0F, fan.first_angle, fan.last_angle);
  fan.inner_mm =
      max(fan.inner_mm, (static_cast<float>(area.top) - 0.5F - fan.apex_row) * field.row_mm);
  fan.outer_mm = min(min(fan.outer_mm, (bottom - fan.apex_row) * field.row_mm / cosf(widest)),
                     fan.inner_mm + static_cast<float>(area.height) * field.row_mm);
  if (!(fan.outer_mm > fan.inner_mm)) return {{}, {}, field.row_mm, field.column_mm};

  const auto corner = [&](float angle, float radius) {
    return field.along(field.direction(angle), radius);
  };
  const auto pixel = [](float at, int first, int size) {
    return static_cast<int>(
        clamp(at + 0.5F, static_cast<float>(first), static_cast<float>(first + size)));
  };
  const float leftmost =
      corner(fan.first_angle, fan.first_angle < 0 ? fan.outer_mm : fan.inner_mm).column;
  const float rightmost =
      corner(fan.last_angle, fan.last_angle > 0 ? fan.outer_mm : fan.inner_mm).column;
  field.area.top = pixel(corner(widest, fan.inner_mm).row, area.top, area.height);
  field.area.left = pixel(leftmost, area.left, area.width);
  field.area.height =
      pixel(corner(steepest, fan.outer_mm).row + 1, area.top, area.height) - field.area.top;
  field.area.width = pixel(rightmost + 1, area.left, area.width) - field.area.left;
  return field;
}

struct GridSize {
  int rows;
  int columns;
};

/// The area in square pixels of `pitch_mm`. For a linear field this is the scanline grid.
USBONE_SHARED GridSize upright_size(Area area, double row_mm, double column_mm, double pitch_mm) {
  return {grid_size(area.height, row_mm, pitch_mm), grid_size(area.width, column_mm, pitch_mm)};
}

/// A fan's rays are `pitch_mm` apart at half its depth, or as near as the area's width allows.
USBONE_SHARED GridSize scanline_size(const Field& field, GridSize upright, double pitch_mm) {
  if (!field.is_fan()) return upright;
  const FanShape& fan = field.fan;
  const double arc = (fan.last_angle - fan.first_angle) * (fan.inner_mm + fan.outer_mm) / 2;
  return {clamp(nearest((fan.outer_mm - fan.inner_mm) / pitch_mm), 1, upright.rows),
          clamp(nearest(min(arc, 1e4) / pitch_mm), 1, upright.columns)};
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
