#pragma once
#include "gpu/planner.hpp"

namespace usbone::detail::device {

/// Finds the field of the caller's frame, and sizes the grid over it. Returns the grey levels.
Image<unsigned char> plan_field(Planner& plan, GridSize frame, Spacing spacing, GridRule rule,
                                GridSize most_upright);

}  // namespace usbone::detail::device
