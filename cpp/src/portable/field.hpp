#pragma once
// A linear or fan-shaped field, and where its rays lie in the frame.
#include <usbone/geometry.hpp>

#include "portable/area.hpp"

#ifndef __CUDACC__
#include <cmath>
#endif

namespace usbone::detail {

/// Where position `at` of a grid of `count` pixels lies in the `size` frame pixels from `first`.
/// A grid finer than the frame would reach a little past the centres of its outer pixels.
USBONE_SHARED constexpr float frame_position(double at, int count, int first, int size) {
  return static_cast<float>(first + clamp((at + 0.5) * size / count - 0.5, 0.0, size - 1.0));
}

/// How far along the `size` frame pixels from `first` a position lies, from 0 to 1.
USBONE_SHARED constexpr float share_of(float at, int first, int size) {
  return (at - static_cast<float>(first) + 0.5F) / static_cast<float>(size);
}

struct Position {
  float row;
  float column;
};

struct Field {
  Area area;  ///< The echoes' rectangle. A fan may reach past it.
  Fan fan;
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

  /// How far down the field a frame position lies, from 0 to 1.
  [[nodiscard]] USBONE_SHARED float share_down(Position at) const {
    if (!is_fan()) return share_of(at.row, area.top, area.height);
    const float down = (at.row - fan.apex_row) * row_mm;
    const float across = (at.column - fan.apex_column) * column_mm;
    return (sqrtf(down * down + across * across) - fan.inner_mm) / (fan.outer_mm - fan.inner_mm);
  }
  [[nodiscard]] USBONE_SHARED float share_across(Position at) const {
    if (!is_fan()) return share_of(at.column, area.left, area.width);
    const float turn =
        atan2f((at.column - fan.apex_column) * column_mm, (at.row - fan.apex_row) * row_mm);
    return (turn - fan.first_angle) / (fan.last_angle - fan.first_angle);
  }

  /// Where a frame pixel lies on a grid of `rows` x `columns`.
  [[nodiscard]] USBONE_SHARED float grid_row(int y, int x, int rows) const {
    const Position at{static_cast<float>(y), static_cast<float>(x)};
    return share_down(at) * static_cast<float>(rows) - 0.5F;
  }
  [[nodiscard]] USBONE_SHARED float grid_column(int y, int x, int columns) const {
    const Position at{static_cast<float>(y), static_cast<float>(x)};
    return share_across(at) * static_cast<float>(columns) - 0.5F;
  }
};

/// Shrinks a fan's area to the part that the fan covers, and cuts its depth to the area's height.
USBONE_SHARED Field fitted(Field field) {
  Fan& fan = field.fan;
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

}  // namespace usbone::detail
