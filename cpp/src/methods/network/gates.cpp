#include "methods/network/gates.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "methods/network/graph.hpp"

namespace usbone::detail {
namespace {

constexpr int kWidestMargin = 8;  // Past it, finding the strips would cost more than it saves.

/// How far around the open tiles a step needs its input, in that input's pixels.
int input_margin(const Step& step) {
  if (step.margin == Step::kEverywhere) return Step::kEverywhere;
  if (step.kind == Step::Kind::upsample) return (step.margin + 1) / 2;
  return step.taps == 9 ? step.margin + 1 : step.margin;
}

}  // namespace

void assign_margins(std::vector<Step>& steps, int plane_count) {
  // Tiles are whole pixels only on their gate's level, and on finer ones.
  int gate_level = -1;
  for (Step& step : steps) {
    const bool can_skip = step.kind == Step::Kind::convolve || step.kind == Step::Kind::upsample ||
                          step.kind == Step::Kind::output;
    step.margin = can_skip && step.to_level <= gate_level ? 0 : Step::kEverywhere;
    if (!step.is_gate) continue;
    if (gate_level >= 0 && step.to_level >= gate_level) {
      fail("each gate must read a finer layer than the gate before it");
    }
    gate_level = step.to_level;
  }
  std::vector<int> wanted(plane_count);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for (const int plane : step->to) step->margin = std::max(step->margin, wanted[plane]);
    if (step->margin > kWidestMargin) step->margin = Step::kEverywhere;
    for (const int plane : step->from) wanted[plane] = std::max(wanted[plane], input_margin(*step));
  }
}

}  // namespace usbone::detail
