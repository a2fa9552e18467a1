#include "grid/grid_plan.hpp"

#include "grid.cuh"
#include "grid/scanlines.hpp"

namespace usbone {
namespace detail::device {

Image<> plan_scanlines(Planner& plan, Image<unsigned char> grey, GridSize most_upright) {
  const Image<> image = plan.image();
  const Image<> upright = plan.image(1, Planner::fixed(most_upright.rows, most_upright.columns));
  plan.over(ToGrid{.grey = grey, .to = image, .upright = upright});
  plan.over(AlongRays{.upright = upright, .to = image, .clear = false});
  return image;
}

void plan_clear_outside(Planner& plan, Image<> probability) {
  plan.over(AlongRays{.upright = {}, .to = probability, .clear = true});
}

}  // namespace detail::device

gpu::Plan gpu::Plan::probability_in_frame(const Grid& grid, int rows, int columns) {
  using namespace detail::device;
  Planner plan(grid.rows, grid.columns);
  Image<> area = plan.result(1, Planner::fixed(rows, columns));
  area.offset += (Offset{grid.top} * columns + grid.left) * static_cast<Offset>(sizeof(float));
  area.extent = Planner::fixed(grid.height, grid.width);
  if (const detail::Field field = detail::field_of(grid); field.is_fan()) {
    plan.over(FanToFrame{.field = field, .from = plan.import(0), .to = area}, area.extent);
  } else {
    plan.over(Resample{.from = plan.import(0), .to = area, .ceiling = 1}, area.extent);
  }
  return plan.finish();
}

}  // namespace usbone
