#include "trace/trace.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace usbone::detail {
namespace {

/// Follows the cheapest path back by repeating its last choices, so that none had to be stored.
/// Ties go to no bone, then to the smaller step, then to the upper row.
void backtrack(const TraceTable& table, const TraceCosts& costs, std::int32_t* rows) {
  const int height = table.pixels.columns;
  int row = -1;
  float change = 0;  // The path may end in any state.
  for (int x = table.pixels.rows - 1; x >= 0; --x) {
    const float* column = table.pixels[x];
    if (row < 0) {
      if (table.cheapest[x] + change < table.no_bone[x]) {
        row = static_cast<int>(std::find(column, column + height - 1, table.cheapest[x]) - column);
      }
    } else {
      const int next = row;
      float best = table.no_bone[x] + change;
      row = -1;
      for (int step = 0; step <= costs.max_step; ++step) {
        for (const int from : {next - step, next + step}) {
          if (from < 0 || from >= height || column[from] + costs.steps[step] >= best) continue;
          best = column[from] + costs.steps[step];
          row = from;
        }
      }
    }
    rows[x] = row;
    change = costs.change;
  }
}

}  // namespace

void check(const TraceParameters& parameters) {
  check_between("no_bone_cost", parameters.no_bone_cost, 0, 1e6);
  check_between("switch_cost", parameters.switch_cost, 0, 1e6);
  check_between("step_cost", parameters.step_cost, 0, 1e6);
  check_between("max_step", parameters.max_step, 0, kMaxSide);
}

TraceCosts trace_costs(const TraceParameters& parameters, int rows, float* steps) {
  const int max_step = std::min(parameters.max_step, rows - 1);
  for (int step = 0; step <= max_step; ++step) {
    steps[step] = static_cast<float>(parameters.step_cost * step * step);
  }
  return {static_cast<float>(1 - parameters.no_bone_cost),
          static_cast<float>(parameters.switch_cost), steps, max_step};
}

void Tracer::reserve(int rows, int columns, const TraceParameters& parameters) {
  lines_.reserve(std::size_t{2} * columns + parameters.max_step + 1);
  const int margin = round_up(std::min(parameters.max_step, rows - 1), kTile);
  pixels_.reshape(columns, round_up(rows, kTile) + 2 * margin);
}

void Tracer::trace(In probability, const TraceParameters& parameters, std::int32_t* rows) {
  const int width = probability.columns;
  reserve(probability.rows, width, parameters);
  float* lines = lines_.data();
  const TraceCosts costs = trace_costs(parameters, probability.rows, lines + 2 * width);
  const int margin = round_up(costs.max_step, kTile);
  const TraceTable table{pixels_.view().crop(0, margin, width, probability.rows), lines,
                         lines + width};
  if (!USBONE_DISPATCH(TraceKernels, accumulate)(probability, costs, table)) {
    fail("probability must lie between 0 and 1, and not be NaN");
  }
  backtrack(table, costs, rows);
}

}  // namespace usbone::detail
