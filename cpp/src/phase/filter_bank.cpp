#include "phase/filter_bank.hpp"

#include <cmath>
#include <numbers>

#include "core/check.hpp"
#include "core/plane.hpp"

namespace usbone::detail {
namespace {

using enum FilterShape::Kind;

constexpr float kPi = std::numbers::pi_v<float>;
// Local phase's mirrored padding, in coarse wavelengths. The filters have died away by then.
constexpr double kPadding = 1.5;
constexpr float kLowPassCutoff = 0.4F;  // In cycles per pixel.
// A filter's far tails are cut off, since they would fill the transforms with slow denormals.
constexpr float kTailSigmasSquared = 50;

float single(double value) { return static_cast<float>(value); }

/// The smallest size that can be transformed, is at least `size`, and is a multiple of `step`.
int smooth_size(int size, int step) {
  for (size = round_up(size, step);; size += step) {
    int rest = size;
    for (const int prime : {2, 3, 5}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return size;
  }
}

/// A filter at (u, v) cycles per pixel, across and down.
float filter_value(FilterShape shape, const FilterBank& grid, float u, float v) {
  if (u == 0 && v == 0) return 0;
  const float across = u / grid.column_step;
  const float down = v / grid.row_step;
  const float radius = std::sqrt(across * across + down * down);
  switch (shape.kind) {
    case FilterShape::Kind::log_gabor: {
      // Kovesi's log-Gabor filter, exp(-ln^2(f wavelength) / (2 ln^2 sigma_on_f)), times his
      // Butterworth low-pass, 1 / (1 + (f / cutoff)^20).
      const float offset = std::log(radius * shape.centre) / std::log(shape.width);
      if (offset * offset > kTailSigmasSquared) return 0;
      const float edge = (u * u + v * v) / (kLowPassCutoff * kLowPassCutoff);
      const float fifth = edge * edge * edge * edge * edge;
      return std::exp(-offset * offset / 2) / (1 + fifth * fifth);
    }
    case FilterShape::Kind::spread: {
      const float turn = std::abs(std::atan2(-down, across) - shape.centre);
      const float away = min(turn, std::abs(2 * kPi - turn)) * shape.width / 2;
      return away < kPi ? (1 + std::cos(away)) / 2 : 0;
    }
    case FilterShape::Kind::riesz_real: return -down / radius;
    case FilterShape::Kind::riesz_imaginary: return across / radius;
  }
  return 0;
}

void check(const SymmetryParameters& parameters) {
  check_between("scales", parameters.scales, 1, 16);
  check_between("orientations", parameters.orientations, 0, 32);
  check_between("min_wavelength", parameters.min_wavelength, 1, kMaxSide);
  check_between("multiplier", parameters.multiplier, 1, 10);
  check_between("sigma_on_f", parameters.sigma_on_f, 0.01, 0.99);
  check_between("noise_sigmas", parameters.noise_sigmas, 0, 1000);
  check_between("polarity", parameters.polarity, -1, 1);
}

}  // namespace

float FilterBank::value(int filter, int down_index, int across_index) const {
  const auto cycles = [](int index, int size, float period) {
    return static_cast<float>(2 * index < size ? index : index - size) / period;
  };
  const float gain = shapes[filter].kind == log_gabor ? 1 / static_cast<float>(rows * columns) : 1;
  return gain * filter_value(shapes[filter], *this, cycles(across_index, columns, across_period),
                             cycles(down_index, rows, down_period));
}

FilterBank symmetry_bank(int rows, int columns, const SymmetryParameters& parameters) {
  check(parameters);
  const auto padded = [](int size) {
    return smooth_size(size, 1) == size ? size : smooth_size(size, 4);
  };
  // Kovesi's frequencies span [-1/2, 1/2] at odd sizes too, which stretches them slightly.
  const auto period = [&](int size) {
    return single(padded(size) * (size > 1 ? 1 - size % 2 * 1.0 / size : 1));
  };
  FilterBank bank{.rows = padded(rows),
                  .columns = padded(columns),
                  .down_period = period(rows),
                  .across_period = period(columns)};
  for (int scale = 0; scale < parameters.scales; ++scale) {
    const double wavelength = parameters.min_wavelength * std::pow(parameters.multiplier, scale);
    bank.shapes[bank.count++] = {log_gabor, single(wavelength), single(parameters.sigma_on_f)};
  }
  const float angles = single(parameters.orientations);
  for (int angle = 0; angle < parameters.orientations; ++angle) {
    bank.shapes[bank.count++] = {spread, single(angle) * kPi / angles, angles};
  }
  if (parameters.orientations == 0) {
    for (const auto kind : {riesz_real, riesz_imaginary}) bank.shapes[bank.count++] = {kind};
  }
  return bank;
}

// Kovesi's threshold. The noise's amplitude is taken to follow Rayleigh's distribution, whose
// parameter tau is the median over sqrt(ln 4): T = tau (sqrt(pi / 2) + k sqrt((4 - pi) / 2)).
double noise_gain(const SymmetryParameters& parameters) {
  using std::numbers::pi;
  double tau = 0;
  for (int scale = 0; scale < parameters.scales; ++scale) {
    tau += std::pow(parameters.multiplier, -scale) / std::sqrt(std::log(4));
  }
  return tau * (std::sqrt(pi / 2) + parameters.noise_sigmas * std::sqrt((4 - pi) / 2));
}

void check(const LocalPhaseParameters& parameters) {
  check_between("fine_wavelength_mm", parameters.fine_wavelength_mm, 0.01, 20);
  check_between("coarse_wavelength_mm", parameters.coarse_wavelength_mm,
                parameters.fine_wavelength_mm, 20);
  check_between("sigma_on_f", parameters.sigma_on_f, 0.01, 0.99);
}

FilterBank local_phase_bank(int rows, int columns, Spacing spacing,
                            const LocalPhaseParameters& parameters) {
  check(parameters);
  check_spacing(spacing);
  const auto padded = [&](int size, double step_mm) {
    // Half of a frame on each side already continues it as an endless mirror image would.
    const double margin =
        std::min(kPadding * parameters.coarse_wavelength_mm / step_mm, size * 0.5);
    const int least = size + ceiling(2 * margin);
    return smooth_size(least, least <= 32 * kTile ? 2 * kTile : kTile);
  };
  const int height = padded(rows, spacing.row_mm);
  const int width = padded(columns, spacing.column_mm);
  const float bandwidth = single(parameters.sigma_on_f);
  return {.rows = height,
          .columns = width,
          .down_period = single(height),
          .across_period = single(width),
          .row_step = single(spacing.row_mm),
          .column_step = single(spacing.column_mm),
          .count = 4,
          .shapes = {{{log_gabor, single(parameters.fine_wavelength_mm), bandwidth},
                      {log_gabor, single(parameters.coarse_wavelength_mm), bandwidth},
                      {riesz_real},
                      {riesz_imaginary}}}};
}

}  // namespace usbone::detail
