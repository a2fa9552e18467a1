#pragma once
#include "gpu/planner.hpp"
#include "methods/network/network.hpp"

namespace usbone::detail::device {

/// `local_phase` is read only if the graph uses it.
void plan_network(Planner& plan, Image<> frame, Image<> local_phase, Image<> to,
                  const Graph& graph);

}  // namespace usbone::detail::device
