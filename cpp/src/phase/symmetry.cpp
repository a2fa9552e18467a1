#include "phase/symmetry.hpp"

#include <limits>
#include <tuple>

#include "portable/fourier.hpp"

namespace usbone::detail {

void PhaseSymmetry::plan(int rows, int columns, const SymmetryParameters& parameters, Pool& pool) {
  fourier_.plan(symmetry_bank(rows, columns, parameters), 2, false, pool);
  const std::size_t size = static_cast<std::size_t>(rows) * round_up(columns, kTile);
  float* storage = storage_.reserve(3 * size);
  candidates_.reserve(size + kTile);
  sums_ = {rows, columns, storage, storage + size, storage + 2 * size};
}

// A sample brackets the median, a vector pass keeps only what lies in the bracket, and so on
// until few values are left. If a bracket misses, all values are searched instead.
double PhaseSymmetry::median_amplitude() {
  constexpr int kSample = 512;
  constexpr int kMargin = 45;  // Four standard deviations of the median's rank in the sample.
  const int pixels = sums_.rows * sums_.columns;
  const int all = sums_.rows * round_up(sums_.columns, kTile);
  const int pair = 1 - pixels % 2;  // An even count has two middle values.
  float* values = sums_.finest;
  int count = all;
  int rank = (pixels - 1) / 2;
  for (int round = 0; round < 4 && count > 4 * kSample; ++round) {
    std::array<float, kSample> sample{};
    for (int i = 0; i < kSample; ++i) {
      sample[i] = values[std::uint64_t{i * 2654435769U} * count >> 32];
    }
    const auto centre = static_cast<int>(std::int64_t{rank} * kSample / count);
    auto* low = sample.begin() + std::max(centre - kMargin, 0);
    auto* high = sample.begin() + std::min(centre + kMargin, kSample - 1);
    std::nth_element(sample.begin(), low, sample.end());
    std::nth_element(low + 1, high, sample.end());
    int below = 0;
    const int kept = USBONE_DISPATCH(SymmetryKernels, bracket)(values, count, *low, *high,
                                                               candidates_.data(), below);
    if (rank < below || rank + pair >= below + kept) {
      std::tie(values, count, rank) = std::tuple(sums_.finest, all, (pixels - 1) / 2);
      break;
    }
    if (*low == *high) return *low;
    std::tie(values, count, rank) =
        std::tuple(candidates_.data(), round_up(kept, kTile), rank - below);
    std::fill(values + kept, values + count, std::numeric_limits<float>::infinity());
  }
  std::nth_element(values, values + rank, values + count);
  return (values[rank] + *std::min_element(values + rank + pair, values + count)) / 2.0;
}

void PhaseSymmetry::compute(In image, const SymmetryParameters& parameters, Out out, Pool& pool) {
  plan(image.rows, image.columns, parameters, pool);
  fourier_.forward(image, 0, pool);
  const FourierView& fourier = fourier_.view();
  const std::size_t room = fourier_.scratch_floats();
  double threshold = 0;
  for (int angle = 0; angle < std::max(1, parameters.orientations); ++angle) {
    SymmetryPass pass{};
    pass.polarity = parameters.polarity;
    if (parameters.orientations == 0) {
      pass.riesz_real = fourier_.filter(parameters.scales);
      pass.riesz_imaginary = fourier_.filter(parameters.scales + 1);
    } else {
      pass.spread = fourier_.filter(parameters.scales + angle);
      pass.live = fourier_.live(parameters.scales + angle);
    }
    for (int scale = 0; scale < parameters.scales; scale += pass.scales) {
      pass.scales = std::min(parameters.orientations == 0 ? 1 : 2, parameters.scales - scale);
      for (int i = 0; i < pass.scales; ++i) pass.radial[i] = fourier_.filter(scale + i);
      pass.finest = scale == 0;
      pass.first = scale == 0 && angle == 0;
      pool.run(fourier_.frequency_tiles(), room, [&](int tile, float* scratch) {
        USBONE_DISPATCH(SymmetryKernels, rows)(fourier, pass, image.columns, tile, scratch);
      });
      pool.run(divide_up(image.columns, kTile), room, [&](int tile, float* scratch) {
        USBONE_DISPATCH(SymmetryKernels, columns)(fourier, pass, sums_, tile, scratch);
      });
      if (pass.finest)
        threshold += std::max(median_amplitude() * noise_gain(parameters), kSymmetryEpsilon);
    }
  }
  pool.bands(image.rows, 0, [&](Rows rows, float*) {
    USBONE_DISPATCH(SymmetryKernels, finish)(sums_, static_cast<float>(threshold), out, rows);
  });
}

}  // namespace usbone::detail
