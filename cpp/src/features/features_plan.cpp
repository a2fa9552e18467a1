#include "features/features_plan.hpp"

#include <cmath>

#include "grid.cuh"

namespace usbone::detail::device {
namespace {

struct Filters {
  Filters(const FeatureParameters& parameters, Spacing spacing) {
    check(parameters);
    check_spacing(spacing);
    down = AxisFilters(parameters, spacing.row_mm);
    across = AxisFilters(parameters, spacing.column_mm);
  }

  Weights2D weights(Planner& plan, Taps AxisFilters::* vertical,
                    Taps AxisFilters::* horizontal) const {
    return {plan_weights(plan, down.*vertical), plan_weights(plan, across.*horizontal)};
  }

  AxisFilters down;
  AxisFilters across;
};

}  // namespace

Weights1D plan_weights(Planner& plan, const Taps& taps) {
  const auto [centre, radius] = taps.view();
  const Constant<float> first = plan.constant(centre - radius, 2 * radius + 1);
  return {{first.offset + radius * static_cast<Offset>(sizeof(float))}, radius};
}

void plan_filter(Planner& plan, const Filter& filter) {
  const Extent extent = filter.from.extent;
  plan.launch(filter, plan.rows(extent), 1, plan.columns(extent) * static_cast<int>(sizeof(float)));
}

void plan_preprocess(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                     const FeatureParameters& parameters) {
  const Filters filters(parameters, spacing);
  const Weights2D blur = filters.weights(plan, &AxisFilters::blur, &AxisFilters::blur);
  const bool enhance = parameters.gabor_weight > 0;
  plan_filter(plan,
              {.from = image, .to = to, .first = blur, .peak = enhance ? kNoPeak : kIntensityPeak});
  if (!enhance) return;
  const Image<> response = plan.image();
  plan_filter(plan,
              {.from = to,
               .to = response,
               .mode = Filter::kGabor,
               .first = filters.weights(plan, &AxisFilters::gabor_even, &AxisFilters::gabor_even),
               .second = filters.weights(plan, &AxisFilters::gabor_odd, &AxisFilters::gabor_odd),
               .threshold = static_cast<float>(parameters.gabor_threshold)});
  plan_filter(plan, {.from = response,
                     .to = to,
                     .mode = Filter::kAddBlur,
                     .first = blur,
                     .weight = static_cast<float>(parameters.gabor_weight),
                     .peak = kIntensityPeak});
}

TransposedImages plan_distance_images(Planner& plan, int distances) {
  TransposedImages images{plan.image(1 + distances), plan.image(1 + distances)};
  images.turned.stride = plan.rows();
  return images;
}

void plan_distances(Planner& plan, const TransposedImages& images, int distances, Spacing spacing) {
  const auto half = [](double length) { return static_cast<float>(length / 2); };
  plan.launch(Distances{.images = images,
                        .half_row = half(spacing.row_mm),
                        .half_column = half(spacing.column_mm),
                        .half_diagonal = half(std::hypot(spacing.row_mm, spacing.column_mm))},
              1, distances);
}

void plan_features(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                   const FeatureParameters& parameters) {
  static_assert(int{kLog} == kLogPeak && int{kDepth} == kDepthPeak &&
                int{kCentrality} == kCentralityPeak);
  const Filters filters(parameters, spacing);
  const Image<> intensity = to.layer(kIntensity);
  plan_preprocess(plan, image, intensity, spacing, parameters);
  plan_filter(plan, {.from = intensity,
                     .to = to.layer(kLog),
                     .mode = Filter::kSum,
                     .first = filters.weights(plan, &AxisFilters::curvature, &AxisFilters::blur),
                     .second = filters.weights(plan, &AxisFilters::blur, &AxisFilters::curvature),
                     .peak = kLogPeak});
  const int offset = nearest(parameters.shadow_offset_mm / spacing.row_mm);
  plan.cover(
      Shadow{.from = intensity, .to = to.layer(kShadow), .offset = offset, .peak = kShadowPeak},
      plan.columns());
  constexpr int kDistances = 3;  // From the left, the right and the centre.
  const TransposedImages images = plan_distance_images(plan, kDistances);
  plan.over(RidgeWeights{.log = to.layer(kLog),
                         .images = images,
                         .floor = static_cast<float>(parameters.weight_floor)});
  plan_distances(plan, images, kDistances, spacing);
  plan.over(JoinDistances{.distances = images.upright, .features = to});
  const auto row_depth = static_cast<float>(spacing.row_mm / parameters.depth_scale_mm);
  plan.over(Normalise{.features = to, .row_depth = row_depth}, {}, kFeatureCount);
}

Image<> plan_gated_features(Planner& plan, Image<> image, const FeatureRecipe& recipe) {
  const Extent blocks{.factor = recipe.pitch_mm / kContrastBlockMm};
  plan.cover(
      Resample{.from = image, .to = plan.image(1, blocks), .peak = kBrightest, .trough = kDarkness},
      plan.rows(blocks) * plan.columns(blocks));
  const Image<> features = plan.image(kFeatureCount);
  plan_features(plan, image, features, {recipe.pitch_mm, recipe.pitch_mm}, recipe.parameters);
  plan.launch(Gate{.min_contrast = recipe.min_contrast, .min_ridge = recipe.min_ridge});
  return features;
}

}  // namespace usbone::detail::device
