#pragma once
#include "features/gated.hpp"
#include "methods/forest/trees.hpp"
#include "methods/method.hpp"

namespace usbone::detail {

/// Baka's structured forest over the six features.
struct Forest final : Method {
  explicit Forest(const ModelFile& file);
  [[nodiscard]] std::unique_ptr<Classifier> make_classifier() const override;
  void plan(device::Planner& planner, const device::Image<float>& image,
            const device::Image<float>& to) const override;

  FeatureRecipe features;
  Trees trees;
  std::vector<double> scales;
  /// The votes' peak is scaled to 1, but one below this share is scaled as if it were this.
  float peak_floor;
};

}  // namespace usbone::detail
