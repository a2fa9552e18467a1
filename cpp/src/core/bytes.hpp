#pragma once
#include "core/isa.hpp"

namespace usbone::detail {

/// Arm's bytes must be all signed or all unsigned, so `add_byte_products` takes this from the
/// unsigned ones. The caller adds back as many times the sum of the signed ones.
constexpr int byte_offset(Isa isa) { return isa == Isa::dotprod ? 128 : 0; }

}  // namespace usbone::detail
