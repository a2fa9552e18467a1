#pragma once
#include "model/method.hpp"
#include "network/graph.hpp"

namespace usbone::detail {

/// A convolutional network over the B-mode image and, if it asks, the local phase image.
struct Network final : Method {
  explicit Network(const ModelFile& file);
  [[nodiscard]] std::unique_ptr<Classifier> make_classifier() const override;

  double pitch_mm;
  Graph graph;
  LocalPhaseParameters phase;
};

}  // namespace usbone::detail
