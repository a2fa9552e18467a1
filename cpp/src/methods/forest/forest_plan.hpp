#pragma once
#include "gpu/planner.hpp"
#include "methods/forest/forest.hpp"

namespace usbone::detail::device {

/// Each pixel's share of the votes, averaged over the scales. Raises kScorePeak.
void plan_votes(Planner& plan, Image<> features, Image<> to, const Trees& trees,
                std::span<const double> scales);

}  // namespace usbone::detail::device
