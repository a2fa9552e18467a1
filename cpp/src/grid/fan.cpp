#include "grid/fan.hpp"

#include <vector>

namespace usbone::detail {

void FanSampler::sample(const Field& field, In upright, Out grid, Pool& pool) {
  const AxisMap down(field.area.top, field.area.height, upright.rows);
  const AxisMap across(field.area.left, field.area.width, upright.columns);
  const int padded = round_up(grid.columns, kTile);
  float* directions = reserve(grid.columns);
  for (int x = 0; x < padded; ++x) {
    const Position step = field.direction(field.angle(x, grid.columns));
    directions[x] = step.row * down.scale;
    directions[padded + x] = step.column * across.scale;
  }
  const Rays rays{
      .apex = {field.fan.apex_row * down.scale + down.offset,
               field.fan.apex_column * across.scale + across.offset},
      .down = directions,
      .across = directions + padded,
      .first_radius = field.radius(0, grid.rows),
      .radius_step = (field.fan.outer_mm - field.fan.inner_mm) / static_cast<float>(grid.rows)};
  pool.bands(grid.rows, 0, [&](Rows rows, float*) {
    USBONE_DISPATCH(FanKernels, sample)(upright, rays, grid, rows);
  });
}

void clear_outside(const Field& field, Out grid) {
  for (int x = 0; x < grid.columns; ++x) {
    const Position step = field.direction(field.angle(x, grid.columns));
    const auto outside = [&](int y) {
      return !field.contains(field.along(step, field.radius(static_cast<float>(y), grid.rows)));
    };
    // A ray crosses a rectangle once.
    int top = 0;
    for (; top < grid.rows && outside(top); ++top) grid[top][x] = 0;
    for (int y = grid.rows - 1; y > top && outside(y); --y) grid[y][x] = 0;
  }
}

void fan_to_frame(const Field& field, In probability, Out area) {
  // Most depths hold nothing, and need no angle.
  constexpr float kNothing = 1e-4F;
  std::vector<bool> near_something(probability.rows + 1);
  for (int y = 0; y < probability.rows; ++y) {
    if (*std::max_element(probability[y], probability[y] + probability.columns) < kNothing)
      continue;
    near_something[y] = near_something[y + 1] = true;
  }
  for (int y = 0; y < area.rows; ++y) {
    for (int x = 0; x < area.columns; ++x) {
      const int frame_y = field.area.top + y;
      const int frame_x = field.area.left + x;
      const float row = field.grid_row(frame_y, frame_x, probability.rows);
      const bool wanted = near_something[static_cast<int>(
          clamp<float>(row + 1, 0, static_cast<float>(probability.rows)))];
      area[y][x] = wanted ? fan_probability(field, probability, row, frame_y, frame_x) : 0;
    }
  }
}

}  // namespace usbone::detail
