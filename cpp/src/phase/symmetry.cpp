#include "phase/symmetry.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

#include "core/check.hpp"

namespace usbone::detail {
namespace {

void check(const SymmetryParameters& parameters) {
  check_between("scales", parameters.scales, 1, 16);
  check_between("orientations", parameters.orientations, 0, 32);
  check_between("min_wavelength", parameters.min_wavelength, 1, kMaxSide);
  check_between("multiplier", parameters.multiplier, 1, 10);
  check_between("sigma_on_f", parameters.sigma_on_f, 0.01, 0.99);
  check_between("noise_sigmas", parameters.noise_sigmas, 0, 1000);
  check_between("polarity", parameters.polarity, -1, 1);
}

auto filter_key(const SymmetryParameters& p) {
  return std::tie(p.scales, p.orientations, p.min_wavelength, p.multiplier, p.sigma_on_f);
}

/// The energy that noise alone would reach, from the median amplitude at the finest scale,
/// whose distribution is taken to be Rayleigh's.
double noise_threshold(double median, const SymmetryParameters& parameters) {
  using std::numbers::pi;
  double tau = 0;
  for (int scale = 0; scale < parameters.scales; ++scale) {
    tau += median / std::sqrt(std::log(4)) * std::pow(parameters.multiplier, -scale);
  }
  const double sigmas = std::sqrt(pi / 2) + parameters.noise_sigmas * std::sqrt((4 - pi) / 2);
  return std::max(tau * sigmas, 1e-4);
}

}  // namespace

void PhaseSymmetry::plan(int rows, int columns, const SymmetryParameters& parameters, Pool& pool) {
  const bool planned = rows == sums_.rows && columns == sums_.columns &&
                       filter_key(parameters) == filter_key(parameters_);
  parameters_ = parameters;
  if (planned) return;
  sums_ = {};

  const auto transform_size = [](int size) {
    return smooth_size(size, 1) == size ? size : smooth_size(size, 4);
  };
  // Kovesi's frequencies span [-1/2, 1/2] at odd sizes too, which stretches them slightly.
  const auto period = [&](int size) {
    return static_cast<float>(transform_size(size) * (size > 1 ? 1 - size % 2 * 1.0 / size : 1));
  };
  const bool monogenic = parameters.orientations == 0;
  fourier_.plan(transform_size(rows), transform_size(columns), 2);
  const auto shape = [&](int index) -> FilterShape {
    using enum FilterShape::Kind;
    const int angle = index - parameters.scales;
    if (angle < 0) {
      const double wavelength = parameters.min_wavelength * std::pow(parameters.multiplier, index);
      return {log_gabor, static_cast<float>(wavelength), static_cast<float>(parameters.sigma_on_f)};
    }
    if (monogenic) return {angle == 0 ? riesz_real : riesz_imaginary};
    const auto count = static_cast<float>(parameters.orientations);
    return {spread, static_cast<float>(angle) * std::numbers::pi_v<float> / count, count};
  };
  fourier_.make_filters({period(rows), period(columns), 1, 1},
                        parameters.scales + (monogenic ? 2 : parameters.orientations), shape, pool);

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
  check(parameters);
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
      if (pass.finest) threshold += noise_threshold(median_amplitude(), parameters);
    }
  }
  pool.bands(image.rows, 0, [&](Rows rows, float*) {
    USBONE_DISPATCH(SymmetryKernels, finish)(sums_, static_cast<float>(threshold), out, rows);
  });
}

}  // namespace usbone::detail
