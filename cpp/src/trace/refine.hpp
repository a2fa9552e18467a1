#pragma once
#include <usbone/surface.hpp>

#include "core/plane.hpp"
#include "portable/field.hpp"
#include "portable/trace.hpp"

namespace usbone::detail {

/// Alsinan's localisation: in each column, the middle row of the run above 0.5 with the largest
/// sum, or -1.
void find_run_centres(In probability, std::int32_t* path);

/// Turns a path over `surface.probability` into the surface's points and segments. A segment
/// ends where the path moves by more than `max_step` rows.
void refine(const Field& field, const std::int32_t* path, int max_step,
            const Refinement& refinement, Surface& surface);

}  // namespace usbone::detail
