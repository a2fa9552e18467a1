#include "trace/trace_plan.hpp"

#include <limits>

#include "trace.cuh"
#include "trace/trace.hpp"

namespace usbone::detail::device {

void plan_trace(Planner& plan, Image<> probability, Image<int> path,
                const TraceParameters& parameters) {
  check(parameters);
  std::vector<float> steps(std::min(parameters.max_step, plan.rows() - 1) + 1);
  const TraceCosts costs = trace_costs(parameters, plan.rows(), steps.data());
  Trace trace{.probability = probability,
              .spill = {},
              .origins = plan.image<short>(1, Planner::fixed(plan.columns(), plan.rows())),
              .exits = plan.image<int>(1, Planner::fixed(1, plan.columns())),
              .path = path,
              .pixel_cost = costs.pixel,
              .change = costs.change,
              .near_steps = {},
              .steps = plan.constant(steps),
              .max_step = costs.max_step};
  for (int step = 1; step <= Trace::kNearSteps; ++step) {
    trace.near_steps[step - 1] =
        step <= costs.max_step ? steps[step] : std::numeric_limits<float>::infinity();
  }
  const int count = trace.cost_count(plan.rows());
  const int bytes = count * static_cast<int>(sizeof(float));
  const bool spills = bytes > kSharedBytes;
  if (spills) trace.spill = plan.image(1, Planner::fixed(1, count));
  plan.launch(trace, 1, 1, spills ? 0 : bytes);
}

void plan_run_centres(Planner& plan, Image<> probability, Image<int> path) {
  plan.cover(RunCentres{.probability = probability, .path = path}, plan.columns());
}

void plan_refine(Planner& plan, Image<> probability, Image<int> path, int max_step,
                 const Refinement& refinement) {
  plan.launch(Refine{.probability = probability,
                     .path = path,
                     .capacity = plan.columns(),
                     .max_step = max_step,
                     .refinement = refinement});
}

}  // namespace usbone::detail::device
