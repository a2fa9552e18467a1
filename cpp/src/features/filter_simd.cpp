#include "features/filter_simd.hpp"

namespace usbone::detail {

template <Isa I>
void FilterKernels<I>::blur(In from, Out to, Separable filter, Rows rows, float* scratch) {
  filter_rows(from, filter, rows, scratch,
              [&](int y, int x, Floats value) { store(to[y] + x, value); });
}

template struct FilterKernels<kIsa>;

}  // namespace usbone::detail
