#pragma once
#include <vector>

#include "features/gated.hpp"
#include "methods/method.hpp"

namespace usbone::detail {

/// Baka's cascade: a hysteresis threshold on the LoG, then logistic regression on what survives.
struct Logistic final : Method {
  explicit Logistic(const ModelFile& file);
  [[nodiscard]] std::unique_ptr<Classifier> make_classifier() const override;
  void plan(device::Planner& planner, const device::Image<float>& image,
            const device::Image<float>& to) const override;

  FeatureRecipe features;
  float low;
  float high;
  std::vector<float> weights;
  float bias;
};

}  // namespace usbone::detail
