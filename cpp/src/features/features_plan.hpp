#pragma once
#include "features.cuh"
#include "features/gated.hpp"
#include "gpu/planner.hpp"

namespace usbone::detail::device {

Weights1D plan_weights(Planner& plan, const Taps& taps);
void plan_filter(Planner& plan, const Filter& filter);

/// Room for the weights, and for so many distances.
TransposedImages plan_distance_images(Planner& plan, int distances);
void plan_distances(Planner& plan, const TransposedImages& images, int distances, Spacing spacing);

void plan_preprocess(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                     const FeatureParameters& parameters);
void plan_features(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                   const FeatureParameters& parameters);
/// As GatedFeatures: a frame that cannot show bone idles all later launches.
Image<> plan_gated_features(Planner& plan, Image<> image, const FeatureRecipe& recipe);

}  // namespace usbone::detail::device
