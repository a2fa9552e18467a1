#pragma once
#include <usbone/model.hpp>

#include "methods/method.hpp"
#include "portable/grid.hpp"
#include "portable/trace.hpp"

namespace usbone {
namespace detail {

struct Forest;
struct Network;

/// A model's method. Each throws std::invalid_argument if the model has another.
const Forest& forest_of(const Model& model);
const Network& network_of(const Model& model);

}  // namespace detail

/// What a model file says of each stage.
struct Model::Impl {
  std::string storage;  // Empty for a bundled model.
  std::string_view bytes;
  std::string description;
  std::string method_name;
  detail::GridRule grid_rule{};
  std::unique_ptr<const detail::Method> method;
  const detail::Forest* forest = nullptr;  // The method, if it is one.
  const detail::Network* network = nullptr;
  TraceParameters tracing;
  bool run_centres = false;  // Alsinan's localisation, in place of tracing.
  detail::Refinement refinement{};
};

}  // namespace usbone
