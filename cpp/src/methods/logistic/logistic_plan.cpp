#include "features/features_plan.hpp"
#include "logistic.cuh"
#include "methods/logistic/logistic.hpp"

namespace usbone::detail {

using namespace device;

void Logistic::plan(Planner& planner, const Image<>& image, const Image<>& to) const {
  Cascade cascade{.stage = {},
                  .features = plan_gated_features(planner, image, features),
                  .parents = planner.image<int>(),
                  .scores = to,
                  .low = low,
                  .high = high,
                  .weights = {},
                  .bias = bias};
  std::ranges::copy(weights, cascade.weights);
  for (const int stage : {Cascade::kLabel, Cascade::kJoin, Cascade::kScore}) {
    cascade.stage = stage;
    planner.over(cascade);
  }
}

}  // namespace usbone::detail
