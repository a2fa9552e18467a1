// Each stage on its own, from the caller's arrays to a result.
#include "features/features_plan.hpp"
#include "methods/forest/forest_plan.hpp"
#include "methods/network/network_plan.hpp"
#include "phase/phase_plan.hpp"
#include "pipeline/model.hpp"
#include "trace/trace_plan.hpp"

namespace usbone::gpu {

using namespace detail::device;

Plan Plan::preprocess(int rows, int columns, Spacing spacing, const FeatureParameters& parameters) {
  Planner plan(rows, columns);
  plan_preprocess(plan, plan.import(0), plan.result(), spacing, parameters);
  return plan.finish();
}

Plan Plan::features(int rows, int columns, Spacing spacing, const FeatureParameters& parameters) {
  Planner plan(rows, columns);
  plan_features(plan, plan.import(0), plan.result(kFeatureCount), spacing, parameters);
  return plan.finish();
}

Plan Plan::weighted_distance(int rows, int columns, Spacing spacing) {
  detail::check_step_lengths(spacing);
  Planner plan(rows, columns);
  const TransposedImages images = plan_distance_images(plan, 1);
  plan.over(CallerWeights{.images = images});
  plan_distances(plan, images, 1, spacing);
  plan.over(Scale{.from = images.upright.layer(1), .to = plan.result()});
  return plan.finish();
}

Plan Plan::forest(int rows, int columns, const Model& model, const std::vector<double>& scales) {
  const auto& method = detail::forest_of(model);
  Planner plan(rows, columns);
  plan_votes(plan, plan.import(0, kFeatureCount), plan.result(), method.trees,
             scales.empty() ? method.scales : scales);
  return plan.finish();
}

Plan Plan::local_phase(int rows, int columns, Spacing spacing,
                       const LocalPhaseParameters& parameters) {
  Planner plan(rows, columns);
  plan_local_phase(plan, plan.import(0), plan.result(), spacing, parameters);
  return plan.finish();
}

Plan Plan::network(int rows, int columns, const Model& model) {
  const detail::Graph& graph = detail::network_of(model).graph;
  Planner plan(rows, columns);
  const Image<> image = plan.import(0);
  const Image<> phase = graph.uses_phase ? plan.import(1) : Image<>{};
  plan_network(plan, image, phase, plan.result(), graph);
  return plan.finish();
}

Plan Plan::trace(int rows, int columns, const TraceParameters& parameters) {
  Planner plan(rows, columns);
  plan_trace(plan, plan.import(0), plan.result<int>(1, Planner::fixed(1, columns)), parameters);
  return plan.finish();
}

}  // namespace usbone::gpu
