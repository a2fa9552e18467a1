#include "features/filter_simd.hpp"
#include "methods/forest/channels.hpp"

namespace usbone::detail {

template <Isa I>
void ChannelKernels<I>::smooth(In from, ImageView<std::int16_t> to, Separable filter, float gain,
                               float* scratch) {
  constexpr float kLimit = kFeatureLimit;
  filter_rows(from, filter, {0, from.rows}, scratch, [&](int y, int x, Floats value) {
    // Shifted to positive values, where truncating rounds down.
    const Floats shifted = clamp(value * gain, splat(-kLimit), splat(kLimit)) + (kLimit + 0.5F);
    store_narrow(to[y] + x, truncate(shifted) - static_cast<int>(kLimit));
  });
}

template struct ChannelKernels<kIsa>;

}  // namespace usbone::detail
