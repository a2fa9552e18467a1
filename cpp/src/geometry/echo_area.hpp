#pragma once
#include "area.cuh"
#include "geometry/grey.hpp"

namespace usbone::detail {

/// The rectangle of a frame that is left once blank borders of any one colour are cut off.
Area find_echo_area(Grey frame, Spacing spacing);

}  // namespace usbone::detail
