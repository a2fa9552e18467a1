#pragma once
#include "methods/method.hpp"
#include "methods/network/graph.hpp"

namespace usbone::detail {

/// A convolutional network over the B-mode image and, if it asks, the local phase image.
struct Network final : Method {
  explicit Network(const ModelFile& file);
  [[nodiscard]] std::unique_ptr<Classifier> make_classifier() const override;
  void plan(device::Planner& planner, const device::Image<float>& image,
            const device::Image<float>& to) const override;

  double pitch_mm;
  Graph graph;
  LocalPhaseParameters phase;
};

}  // namespace usbone::detail
