#include "features/features_plan.hpp"
#include "foroughi.cuh"
#include "methods/foroughi/foroughi.hpp"

namespace usbone::detail {

using namespace device;

void Foroughi::plan(Planner& planner, const Image<>& image, const Image<>& to) const {
  const Image<> blurred = planner.image();
  const Image<> shadow = planner.image();
  const Weights1D taps = plan_weights(planner, blur);
  plan_filter(planner,
              {.from = image, .to = blurred, .first = {taps, taps}, .peak = kIntensityPeak});
  planner.launch(Gate{.min_brightness = min_brightness});
  planner.cover(Shadow{.from = blurred, .to = shadow, .offset = 0, .peak = kNoPeak},
                planner.columns());
  planner.over(Reflection{.blurred = blurred,
                          .reflection = to,
                          .shadow = shadow,
                          .ridge_gain = ridge_gain,
                          .bone_threshold = bone_threshold,
                          .margin_rows = margin_rows,
                          .near_weights = planner.constant(near_weights),
                          .near_count = static_cast<int>(near_weights.size())});
  planner.over(ShadowedReflection{.reflection = to, .shadow = shadow});
  planner.over(Scale{.from = to, .to = to, .peak = kScorePeak, .floor = peak_floor});
}

}  // namespace usbone::detail
