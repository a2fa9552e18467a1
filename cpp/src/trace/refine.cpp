#include "trace/refine.hpp"

#include <algorithm>

namespace usbone::detail {

void find_run_centres(In probability, std::int32_t* path) {
  for (int left = 0; left < probability.columns; left += kTile) {
    const int count = std::min(kTile, probability.columns - left);
    RunCentre centres[kTile];
    for (int y = 0; y < probability.rows; ++y) {
      for (int x = 0; x < count; ++x) centres[x].add(y, probability[y][left + x]);
    }
    for (int x = 0; x < count; ++x) path[left + x] = centres[x].row;
  }
}

void refine(const Field& field, const std::int32_t* path, int max_step,
            const Refinement& refinement, Surface& surface) {
  const Grid& grid = surface.grid;
  surface.points.reserve(grid.columns);
  surface.segment_starts.reserve(grid.columns);
  const PathOnBone<In> on_bone{path, surface.probability, max_step, refinement.min_probability,
                               refinement.min_peak};
  on_bone.for_each_point(0, grid.columns, [&](int x, bool starts_segment) {
    if (starts_segment) surface.segment_starts.push_back(static_cast<int>(surface.points.size()));
    const double row = ridge_centre(surface.probability, path[x], x, refinement.reach);
    const Position at = field.in_frame(row, x, grid.rows, grid.columns);
    surface.points.push_back(
        {at.row, at.column, refinement.confidence(surface.probability[path[x]][x])});
  });
}

}  // namespace usbone::detail
