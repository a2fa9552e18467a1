// A segmenter's result, from the device's words to a Surface.
#include "gpu/planner.hpp"
#include "grid/scanlines.hpp"

namespace usbone::gpu {
namespace {

detail::device::Summary summary_of(const void* result) {
  detail::device::Summary summary{};
  std::memcpy(&summary, result, sizeof summary);
  return summary;
}

}  // namespace

void Plan::decode(const void* result, Surface& surface) const {
  // The device only declines a bad frame; the checks that say why are the CPU's own.
  const auto summary = summary_of(result);
  const detail::Extremes found{summary.lowest, summary.highest};
  detail::check_finite(found);
  if (summary.needs_white != 0) detail::infer_white(found, summary.is_float != 0);
  surface.grid = detail::grid_over(summary.field, spacing, {pitch_mm, max_rows});
  surface.grid.rows = summary.rows;
  surface.grid.columns = summary.columns;

  const auto* words = static_cast<const float*>(result);
  surface.points.clear();
  for (int i = 0; i < summary.points; ++i) {
    const float* point = words + layout.points + 2 * i;
    surface.points.push_back({point[0], point[1], words[layout.confidence + i]});
  }
  const int* starts = static_cast<const int*>(result) + layout.segment_starts;
  surface.segment_starts.assign(starts, starts + summary.segments);
  surface.probability = {words + layout.probability, summary.rows, summary.columns, columns};
}

bool Plan::used_tensor_cores(const void* result) {
  return summary_of(result).tensor_cores == detail::device::kSound;
}

}  // namespace usbone::gpu
