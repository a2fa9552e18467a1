#pragma once
#include <array>
#include <cstdint>
#include <usbone/parameters.hpp>
#include <usbone/view.hpp>

namespace usbone::detail {

struct FilterShape {
  enum class Kind : std::uint8_t { log_gabor, spread, riesz_real, riesz_imaginary };
  Kind kind{};
  float centre = 0;  ///< A wavelength or an angle.
  float width = 0;   ///< Kovesi's sigmaOnf, or the number of orientations.

  bool operator==(const FilterShape&) const = default;
};

/// The size of a transform, and the filters for it.
struct FilterBank {
  int rows = 0;
  int columns = 0;
  float down_period = 0;  ///< Frequency index k is k / period cycles per pixel.
  float across_period = 0;
  float row_step = 1;  ///< The size of a pixel, in the unit of wavelengths.
  float column_step = 1;
  int count = 0;
  std::array<FilterShape, 48> shapes{};

  /// A filter at a pair of frequency indices. A log-Gabor filter also undoes the transforms' gain.
  [[nodiscard]] float value(int filter, int down_index, int across_index) const;

  bool operator==(const FilterBank&) const = default;
};

/// A log-Gabor filter for each scale; then each orientation's spread, or the Riesz pair.
FilterBank symmetry_bank(int rows, int columns, const SymmetryParameters& parameters);
/// From the median amplitude at the finest scale to the energy that noise alone would reach.
double noise_gain(const SymmetryParameters& parameters);

/// The fine and the coarse log-Gabor filter, and the Riesz pair.
FilterBank local_phase_bank(int rows, int columns, Spacing spacing,
                            const LocalPhaseParameters& parameters);
void check(const LocalPhaseParameters& parameters);

}  // namespace usbone::detail
