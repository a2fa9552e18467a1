#pragma once
#include "finder.cuh"
#include "geometry/grey.hpp"

namespace usbone::detail {

/// The field of a frame, in its pixels; with an empty area if the frame is blank.
Field find_field(Grey frame, const Pin& pin, Spacing spacing);

}  // namespace usbone::detail
