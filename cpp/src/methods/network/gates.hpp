#pragma once
#include <vector>

namespace usbone::detail {

struct Step;

/// Sets each step's margin, from the output backwards. Planes must still be numbered across all
/// steps, up to `plane_count`.
void assign_margins(std::vector<Step>& steps, int plane_count);

}  // namespace usbone::detail
