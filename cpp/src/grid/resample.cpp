#include "grid/resample.hpp"

#include <algorithm>
#include <cmath>

#include "portable/resample.hpp"

namespace usbone::detail {

void Resampler::Axis::plan(int from_size, int to_size) {
  if (from_size == from && to_size == to) return;
  from = 0;  // Unplanned, should an allocation fail.

  const double width = Box<double>(0, from_size, to_size).width;
  taps = from_size % to_size == 0 ? from_size / to_size
                                  : std::min(from_size, static_cast<int>(std::ceil(width)) + 1);
  const int padded = round_up(to_size, kTile);
  int* starts = first.reserve(padded);
  // At least `padded * taps`, and enough for any smaller sizes too.
  float* weight = weights.reserve(std::size_t{kTile} * from_size + std::size_t{2} * padded);
  for (int i = 0; i < padded; ++i) {
    const Box<double> box(i, from_size, to_size);
    starts[i] = std::min(static_cast<int>(box.low), from_size - taps);
    for (int pixel = starts[i]; pixel < starts[i] + taps; ++pixel) *weight++ = box.weight(pixel);
  }
  from = from_size;
  to = to_size;
}

void Resampler::run(ImageView<const std::uint8_t> from, Out to, Rows rows, float* scratch) const {
  USBONE_DISPATCH(ResampleKernels, bytes)(from, to, down_.view(), across_.view(), rows, scratch);
}

void Resampler::run(In from, Out to, Rows rows, float* scratch, bool add) const {
  const auto kernel = USBONE_DISPATCH(ResampleKernels, floats);
  kernel(from, to, down_.view(), across_.view(), rows, add, scratch);
}

}  // namespace usbone::detail
