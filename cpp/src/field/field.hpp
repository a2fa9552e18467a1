#pragma once
#include "field/grey.hpp"
#include "portable/field.hpp"

namespace usbone::detail {

/// Checks a caller's geometry, and cuts its rectangle to a frame of this size.
Geometry within_frame(const Geometry& geometry, int rows, int columns);

/// The field of a frame, in its pixels; with an empty area if the frame is blank.
Field find_field(Grey frame, const Geometry& geometry, Spacing spacing);

}  // namespace usbone::detail
