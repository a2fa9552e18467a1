// A frame's whole path.
#include <cstddef>

#include "field/field_plan.hpp"
#include "grid/grid_plan.hpp"
#include "grid/scanlines.hpp"
#include "pipeline/model.hpp"
#include "trace/trace_plan.hpp"

namespace usbone::gpu {

using namespace detail::device;

Plan Plan::segment(const Model& model, int rows, int columns, Spacing spacing) {
  detail::check_size("frame", &model, rows, columns);
  check_spacing(spacing);
  const Model::Impl& parts = model.impl();
  const detail::GridRule rule = parts.grid_rule;
  const auto most = [&](int size, double step_mm) {
    const int within_limit = std::min(detail::nearest(kMaxSpanMm / rule.pitch_mm), kMaxSide);
    return std::min(detail::grid_size(size, step_mm, rule.pitch_mm), within_limit);
  };
  const detail::GridSize most_upright{most(rows, spacing.row_mm), most(columns, spacing.column_mm)};
  const detail::GridSize largest = detail::largest_grid(most_upright, rule);
  Planner plan(largest.rows, largest.columns);
  const int capacity = plan.columns();
  constexpr int kWord = sizeof(float);
  constexpr int kHead = sizeof(Summary) / kWord;
  const ResultLayout layout{.count = offsetof(Summary, points) / kWord,
                            .points = kHead,
                            .confidence = kHead + 2 * capacity,
                            .segment_starts = kHead + 3 * capacity,
                            .probability = kHead + 4 * capacity};
  plan.result(1, Planner::fixed(1, layout.probability));
  const Image<> probability = plan.result();

  const auto grey = plan_field(plan, {rows, columns}, spacing, rule, most_upright);
  parts.method->plan(plan, plan_scanlines(plan, grey, most_upright), probability);
  plan_clear_outside(plan, probability);
  const auto path = plan.image<int>(1, Planner::fixed(1, capacity));
  if (parts.run_centres) {
    plan_run_centres(plan, probability, path);
  } else {
    plan_trace(plan, probability, path, parts.tracing);
  }
  plan_refine(plan, probability, path, parts.tracing.max_step, parts.refinement);

  Plan finished = plan.finish();
  finished.pitch_mm = rule.pitch_mm;
  finished.max_rows = rule.max_rows;
  finished.frame_rows = rows;
  finished.frame_columns = columns;
  finished.spacing = spacing;
  finished.layout = layout;
  return finished;
}

}  // namespace usbone::gpu
