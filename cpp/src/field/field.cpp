#include "field/field.hpp"

#include <numbers>

#include "core/check.hpp"
#include "field/scanner.hpp"
#include "portable/finder.hpp"

namespace usbone::detail {

Geometry within_frame(const Geometry& geometry, int rows, int columns) {
  Area area{0, 0, rows, columns};
  if (geometry.height != 0 || geometry.width != 0) {
    const auto within = [](std::int64_t at, int size) {
      return static_cast<int>(std::clamp<std::int64_t>(at, 0, size));
    };
    area.top = within(geometry.top, rows);
    area.left = within(geometry.left, columns);
    area.height = within(std::int64_t{geometry.top} + geometry.height, rows) - area.top;
    area.width = within(std::int64_t{geometry.left} + geometry.width, columns) - area.left;
    if (area.height < 1 || area.width < 1)
      fail("the geometry's rectangle lies outside the ", rows, " x ", columns, " frame");
  }
  check_between("the geometry's kind", static_cast<int>(geometry.kind), 0, 2);
  const Fan& fan = geometry.fan;
  if (geometry.kind == Geometry::Kind::fan) {
    constexpr double kDegrees = 180 / std::numbers::pi;
    check_between("the fan's apex", fan.apex_row, -1e6, 1e6);
    check_between("the fan's apex", fan.apex_column, -1e6, 1e6);
    check_between("the fan's inner radius", fan.inner_mm, 0, 1e4, " mm");
    check_between("the fan's outer radius", fan.outer_mm, fan.inner_mm + 1, 1e4, " mm");
    check_between("the fan's first angle", fan.first_angle * kDegrees, -89.5, 88.5, " degrees");
    check_between("the fan's last angle", fan.last_angle * kDegrees, fan.first_angle * kDegrees + 1,
                  89.5, " degrees");
  }
  return {.kind = geometry.kind,
          .top = area.top,
          .left = area.left,
          .height = area.height,
          .width = area.width,
          .fan = fan};
}

Field find_field(Grey frame, const Geometry& geometry, Spacing spacing) {
  FinderNotes notes;
  return find_field(frame, within_frame(geometry, frame.rows, frame.columns), spacing.row_mm,
                    spacing.column_mm, Scanner{}, notes);
}

}  // namespace usbone::detail
