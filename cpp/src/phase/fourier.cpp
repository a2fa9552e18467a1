#include "phase/fourier.hpp"

#include <cmath>
#include <numbers>

namespace usbone::detail {

void Fft::plan(int size) {
  if (size == size_) return;
  size_ = 0;  // Unplanned, should an allocation fail.
  // The last pass needs no twiddles, so it gets the largest radix.
  std::size_t count = 0;
  int rest = size;
  for (const int radix : {8, 4, 5, 3, 2}) {
    for (; rest % radix == 0; rest /= radix) radices_[count++] = radix;
  }
  std::reverse(radices_.begin(), radices_.begin() + count);

  float* twiddle = twiddles_.reserve(std::size_t{2} * size);
  int* frequency = frequency_.reserve(std::size_t{2} * size);
  for (int position = 0; position < size; ++position) {
    const double angle = -2 * std::numbers::pi * position / size;
    *twiddle++ = static_cast<float>(std::cos(angle));
    *twiddle++ = static_cast<float>(std::sin(angle));
    frequency[position] = 0;
    int length = size;
    for (std::size_t stage = 0; stage < count; ++stage) {
      const int weight = size / length;
      length /= radices_[stage];
      frequency[position] += position / length % radices_[stage] * weight;
    }
    frequency[size + frequency[position]] = position;
  }
  size_ = size;
}

void Fourier::plan(const FilterBank& bank, int at_once, bool real, Pool& pool) {
  if (bank == bank_) return;
  bank_ = {};
  const int rows = bank.rows;
  const int columns = bank.columns;
  down_.plan(rows);
  across_.plan(columns);
  const int kept = real ? rows / 2 + 1 : rows;
  const std::size_t height = round_up(kept, kTile);
  const std::size_t width = round_up(columns, 2 * kTile);
  const std::size_t floats = 2 * (height + 1) * width;
  view_ = {.down = down_.view(),
           .across = across_.view(),
           .kept = kept,
           .spectrum = spectrum_.reserve(floats),
           .halfway = halfway_.reserve(at_once * floats),
           .halfway_floats = static_cast<std::ptrdiff_t>(floats)};
  scratch_floats_ = std::max<std::size_t>(rows, width) * 2 * kTile * (real ? at_once / 2 : at_once);

  const int tiles = frequency_tiles();
  float* filters = filters_.reserve(bank.count * filter_floats());
  bool* live = live_.reserve(static_cast<std::size_t>(bank.count) * tiles);
  pool.run(bank.count * tiles, 0, [&](int task, float*) {
    const int index = task / tiles;
    const auto make_filter = USBONE_DISPATCH(FourierKernels, make_filter);
    live[task] = make_filter(view_, bank, index, task % tiles, filters + index * filter_floats());
  });
  bank_ = bank;
}

void Fourier::forward(In image, float ramp, Pool& pool) const {
  pool.run(divide_up(view_.across.size, 2 * kTile), scratch_floats_, [&](int pair, float* scratch) {
    USBONE_DISPATCH(FourierKernels, columns)(view_, image, ramp, pair, scratch);
  });
  pool.run(frequency_tiles(), 0,
           [&](int tile, float*) { USBONE_DISPATCH(FourierKernels, rows)(view_, tile); });
}

}  // namespace usbone::detail
