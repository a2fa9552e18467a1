#pragma once
#include <usbone/surface.hpp>

#include "geometry/grey.hpp"

namespace usbone::detail {

/// The rectangle of a frame that is left once blank borders of any one colour are cut off.
/// Sets the area of the Grid and leaves its size at 0. A blank frame has an empty area.
Grid find_echo_area(Grey frame, Spacing spacing);

}  // namespace usbone::detail
