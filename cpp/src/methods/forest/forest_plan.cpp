#include "methods/forest/forest_plan.hpp"

#include "features/features_plan.hpp"
#include "forest.cuh"
#include "grid.cuh"
#include "methods/forest/detector.hpp"

namespace usbone::detail {

using namespace device;

void device::plan_votes(Planner& plan, Image<> features, Image<> to, const Trees& trees,
                        std::span<const double> scales) {
  check_scales(scales);
  Vote vote{.channels = {},
            .votes = {},
            .offsets = {},
            .splits = plan.constant(trees.splits),
            .roots = plan.constant(trees.roots),
            .leaf_starts = plan.constant(trees.leaf_starts),
            .leaf_pixels = plan.constant(trees.leaf_pixels)};
  const Weights1D light = plan_weights(plan, Taps(triangle(kLightRadius)));
  const Weights1D heavy = plan_weights(plan, Taps(triangle(kHeavyRadius)));
  const Weights1D smoothing = plan_weights(plan, vote_smoothing());
  const int tree_count = static_cast<int>(trees.roots.size());
  const float gain = 1.0F / static_cast<float>(tree_count * scales.size());
  for (const double& scale : scales) {
    const Extent patches{.factor = scale, .patch_side = 1};
    const Extent level{.factor = scale, .patch_side = 2};
    const Image<> shrunk = plan.image(kFeatureCount, patches);
    plan.over(Resample{.from = features, .to = shrunk}, patches, kFeatureCount);

    // Each row holds that row of every plane; the last plane stays 0.
    const int width = plan.columns(patches) + kPatch;
    const int height = plan.rows(patches) + kPatch;
    vote.channels =
        plan.memory<short>(Offset{height} * kPlanes * width, width, kPlanes * width, patches);
    vote.votes = plan.image<int>(1, level);
    vote.offsets = plan.constant(feature_offsets(width).data(), kPatchFeatures);
    plan.cover(Channels{.shrunk = shrunk,
                        .channels = vote.channels,
                        .votes = vote.votes,
                        .light = light,
                        .heavy = heavy,
                        .unit = kFeatureUnit},
               height * width, kPlanes);
    plan.cover(vote, plan.rows(patches) * plan.columns(patches), tree_count);

    const Image<> shares = plan.image(2, level);
    plan.over(Count{.votes = vote.votes, .shares = shares, .gain = gain}, level);
    plan_filter(plan, {.from = shares, .to = shares.layer(1), .first = {smoothing, smoothing}});
    plan.over(Resample{.from = shares.layer(1),
                       .to = to,
                       .add = &scale != &scales.front(),
                       .peak = &scale == &scales.back() ? kScorePeak : kNoPeak});
  }
}

void Forest::plan(Planner& planner, const Image<>& image, const Image<>& to) const {
  plan_votes(planner, plan_gated_features(planner, image, features), to, trees, scales);
  planner.over(Scale{.from = to, .to = to, .peak = kScorePeak, .floor = peak_floor});
}

}  // namespace usbone::detail
