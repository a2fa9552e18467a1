#pragma once
#include "gpu/planner.hpp"

namespace usbone::detail::device {

/// Takes the field to the scanline grid, and returns that.
Image<> plan_scanlines(Planner& plan, Image<unsigned char> grey, GridSize most_upright);

/// Zeroes what lies on a fan's rays but outside its area.
void plan_clear_outside(Planner& plan, Image<> probability);

}  // namespace usbone::detail::device
