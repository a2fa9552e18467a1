#pragma once
#include <array>
#include <span>

#include "methods/network/graph.hpp"

namespace usbone::detail {

/// The value of one step of the whole weights that stand for one output channel's `weights`.
float weight_unit(std::span<const float> weights, const Step& step);

using WholeFilter = std::array<int, 9>;

/// A filter of one or nine weights, rounded to whole `unit`s.
WholeFilter in_units(std::span<const float> filter, float unit, Precision precision);

/// Gives a convolution's whole weights the forms that this processor's kernels read.
void arrange_weights(Step& step);

}  // namespace usbone::detail
