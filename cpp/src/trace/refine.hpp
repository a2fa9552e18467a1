#pragma once
#include <usbone/surface.hpp>

#include "core/plane.hpp"
#include "field.cuh"

namespace usbone::detail {

/// Alsinan's localisation: in each column, the middle row of the run above 0.5 with the largest
/// sum, or -1.
void find_run_centres(In probability, std::int32_t* path);

/// Turns a path over `surface.probability` into the surface's points and segments.
/// Each point moves, by at most `reach` grid rows, to the centre of the ridge that it lies on.
/// A segment ends where the path has no bone or moves by more than `max_step` rows.
void refine(const Field& field, const std::int32_t* path, int reach, int max_step,
            Surface& surface);

}  // namespace usbone::detail
