#pragma once
#include "gpu/planner.hpp"

namespace usbone::detail::device {

void plan_local_phase(Planner& plan, Image<> image, Image<> to, Spacing spacing,
                      const LocalPhaseParameters& parameters);

}  // namespace usbone::detail::device
