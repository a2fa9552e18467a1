#include "field/field_plan.hpp"

#include "field.cuh"

namespace usbone::detail::device {

Image<unsigned char> plan_field(Planner& plan, GridSize frame, Spacing spacing, GridRule rule,
                                GridSize most_upright) {
  constexpr int kPixelsPerThread = 8;
  const Extent whole = Planner::fixed(frame.rows, frame.columns);
  const auto grey = plan.image<unsigned char>(1, whole);
  plan.cover(Extremes{.rows = frame.rows, .columns = frame.columns},
             frame.rows * frame.columns / kPixelsPerThread);
  plan.over(Grey{.to = grey}, whole);
  plan.launch(FindField{.grey = grey,
                        .row_mm = spacing.row_mm,
                        .column_mm = spacing.column_mm,
                        .max_span_mm = kMaxSpanMm,
                        .rule = rule,
                        .most_upright = most_upright},
              1, 1, sizeof(FinderNotes));
  return grey;
}

}  // namespace usbone::detail::device
