#pragma once
#include <usbone/surface.hpp>

#include "core/plane.hpp"

namespace usbone::detail {

/// Turns a path over `surface.probability` into the surface's points and segments.
/// Each point moves, by at most `reach` grid rows, to the centre of the ridge that it lies on.
void refine(const std::int32_t* path, int reach, Surface& surface);

}  // namespace usbone::detail
