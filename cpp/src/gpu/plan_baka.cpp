// The features, the forest and tracing.
#include <cmath>

#include "forest/detector.hpp"
#include "forest/forest.hpp"
#include "gpu/planner.hpp"
#include "trace/trace.hpp"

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
    return {plan.weights(down.*vertical), plan.weights(across.*horizontal)};
  }

  AxisFilters down;
  AxisFilters across;
};

}  // namespace

void plan_preprocess(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                     const FeatureParameters& parameters) {
  const Filters filters(parameters, spacing);
  const Weights2D blur = filters.weights(plan, &AxisFilters::blur, &AxisFilters::blur);
  const bool enhance = parameters.gabor_weight > 0;
  plan.filter({{}, image, to, Filter::kBlur, blur, {}, 0, enhance ? kNoPeak : kIntensityPeak});
  if (!enhance) return;
  const Image<> response = plan.image();
  plan.filter({{},
               to,
               response,
               Filter::kGabor,
               filters.weights(plan, &AxisFilters::gabor_even, &AxisFilters::gabor_even),
               filters.weights(plan, &AxisFilters::gabor_odd, &AxisFilters::gabor_odd),
               static_cast<float>(parameters.gabor_threshold)});
  plan.filter({{},
               response,
               to,
               Filter::kAddBlur,
               blur,
               {},
               static_cast<float>(parameters.gabor_weight),
               kIntensityPeak});
}

Twins plan_twins(Planner& plan, int distances) {
  Twins twins{plan.image(1 + distances), plan.image(1 + distances)};
  twins.turned.stride = plan.rows();
  return twins;
}

void plan_distances(Planner& plan, const Twins& twins, int distances, Spacing spacing) {
  const auto half = [](double length) { return static_cast<float>(length / 2); };
  plan.launch(Distances{{},
                        twins,
                        half(spacing.row_mm),
                        half(spacing.column_mm),
                        half(std::hypot(spacing.row_mm, spacing.column_mm))},
              1, distances);
}

void plan_features(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                   const FeatureParameters& parameters) {
  static_assert(int{kLog} == kLogPeak && int{kDepth} == kDepthPeak &&
                int{kCentrality} == kCentralityPeak);
  const Filters filters(parameters, spacing);
  const Image<> intensity = to.layer(kIntensity);
  plan_preprocess(plan, image, intensity, spacing, parameters);
  plan.filter({{},
               intensity,
               to.layer(kLog),
               Filter::kSum,
               filters.weights(plan, &AxisFilters::curvature, &AxisFilters::blur),
               filters.weights(plan, &AxisFilters::blur, &AxisFilters::curvature),
               0,
               kLogPeak});
  const int offset = nearest(parameters.shadow_offset_mm / spacing.row_mm);
  plan.cover(Shadow{{}, intensity, to.layer(kShadow), offset, kShadowPeak}, plan.columns());
  const Twins twins = plan_twins(plan, 3);
  plan.over(RidgeWeights{{}, to.layer(kLog), twins, static_cast<float>(parameters.weight_floor)});
  plan_distances(plan, twins, 3, spacing);
  plan.over(JoinDistances{{}, twins.upright, to});
  plan.over(Normalise{{}, to, static_cast<float>(spacing.row_mm / parameters.depth_scale_mm)}, {},
            kFeatureCount);
}

void plan_forest(Planner& plan, Image<> features, Image<> to, const Forest& forest,
                 std::span<const double> scales) {
  check_scales(scales);
  const Trees& trees = forest.trees;
  Vote vote{{},
            {},
            {},
            {},
            plan.constant(trees.splits),
            plan.constant(trees.roots),
            plan.constant(trees.leaf_starts),
            plan.constant(trees.leaf_pixels)};
  const Weights1D light = plan.weights(Taps(triangle(kLightRadius)));
  const Weights1D heavy = plan.weights(Taps(triangle(kHeavyRadius)));
  const Weights1D smoothing = plan.weights(vote_smoothing());
  const int tree_count = static_cast<int>(trees.roots.size());
  const float gain = 1.0F / static_cast<float>(tree_count * scales.size());
  for (const double& scale : scales) {
    const Extent patches{scale, 1};
    const Extent level{scale, 2};
    const Image<> shrunk = plan.image(kFeatureCount, patches);
    plan.over(Resample{{}, features, shrunk}, patches, kFeatureCount);

    // Each row holds that row of every plane; the last plane stays 0.
    const int width = plan.columns(patches) + kPatch;
    const int height = plan.rows(patches) + kPatch;
    vote.channels =
        plan.memory<short>(Offset{height} * kPlanes * width, width, kPlanes * width, patches);
    vote.votes = plan.image<int>(1, level);
    vote.offsets = plan.constant(feature_offsets(width).data(), kPatchFeatures);
    plan.cover(Channels{{}, shrunk, vote.channels, vote.votes, light, heavy, kFeatureUnit},
               height * width, kPlanes);
    plan.cover(vote, plan.rows(patches) * plan.columns(patches), tree_count);

    const Image<> shares = plan.image(2, level);
    plan.over(Count{{}, vote.votes, shares, gain}, level);
    plan.filter({{}, shares, shares.layer(1), Filter::kBlur, {smoothing, smoothing}});
    plan.over(Resample{{},
                       shares.layer(1),
                       to,
                       &scale != &scales.front(),
                       &scale == &scales.back() ? kScorePeak : kNoPeak});
  }
}

void plan_trace(Planner& plan, Image<> probability, Image<int> path,
                const TraceParameters& parameters) {
  check(parameters);
  std::vector<float> steps(std::min(parameters.max_step, plan.rows() - 1) + 1);
  const TraceCosts costs = trace_costs(parameters, plan.rows(), steps.data());
  const int bytes = 2 * plan.rows() * static_cast<int>(sizeof(float));
  const bool spills = bytes > kSharedBytes;
  const Image<> spill = spills ? plan.image(1, Planner::fixed(2, plan.rows())) : Image<>{};
  plan.launch(Trace{{},
                    probability,
                    spill,
                    plan.image<short>(1, Planner::fixed(plan.columns(), plan.rows())),
                    plan.image<int>(1, Planner::fixed(1, plan.columns())),
                    path,
                    costs.pixel,
                    costs.change,
                    plan.constant(steps),
                    costs.max_step},
              1, 1, spills ? 0 : bytes);
}

}  // namespace usbone::detail::device
