#pragma once
#include "gpu/planner.hpp"
#include "portable/trace.hpp"

namespace usbone::detail::device {

void plan_trace(Planner& plan, Image<> probability, Image<int> path,
                const TraceParameters& parameters);
void plan_run_centres(Planner& plan, Image<> probability, Image<int> path);
/// Writes a segmenter's result, but for its probability.
void plan_refine(Planner& plan, Image<> probability, Image<int> path, int max_step,
                 const Refinement& refinement);

}  // namespace usbone::detail::device
