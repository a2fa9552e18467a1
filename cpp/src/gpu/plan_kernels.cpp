// Each stage on its own, from the caller's arrays to a result.
#include "core/check.hpp"
#include "forest/forest.hpp"
#include "geometry/scanlines.hpp"
#include "gpu/planner.hpp"
#include "network/network.hpp"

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
  const Twins twins = plan_twins(plan, 1);
  plan.over(CallerWeights{{}, twins});
  plan_distances(plan, twins, 1, spacing);
  plan.over(Scale{{}, twins.upright.layer(1), plan.result()});
  return plan.finish();
}

Plan Plan::forest(int rows, int columns, const Model& model, const std::vector<double>& scales) {
  const auto& method = detail::method_of<detail::Forest>(model, "forest");
  Planner plan(rows, columns);
  plan_forest(plan, plan.import(0, kFeatureCount), plan.result(), method,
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
  const detail::Graph& graph = detail::method_of<detail::Network>(model, "network").graph;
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

Plan Plan::probability_in_frame(const Grid& grid, int rows, int columns) {
  Planner plan(grid.rows, grid.columns);
  Image<> area = plan.result(1, Planner::fixed(rows, columns));
  area.offset += (Offset{grid.top} * columns + grid.left) * static_cast<Offset>(sizeof(float));
  area.extent = Planner::fixed(grid.height, grid.width);
  if (const detail::Field field = detail::field_of(grid); field.is_fan()) {
    plan.over(FanToFrame{{}, field, plan.import(0), area}, area.extent);
  } else {
    plan.over(Resample{{}, plan.import(0), area, false, kNoPeak, kNoPeak, 1}, area.extent);
  }
  return plan.finish();
}

}  // namespace usbone::gpu
