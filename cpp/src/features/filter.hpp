#pragma once
#include <vector>

#include "core/isa.hpp"
#include "core/plane.hpp"

namespace usbone::detail {

/// Filters make this many output rows at a time.
inline constexpr int kFilterRows = 4;

/// The weights of a 1-D filter. `kFilterRows - 1` zeros lie beyond each end.
struct TapsView {
  const float* centre;
  int radius;
};

class Taps {
 public:
  Taps() : Taps(std::vector<double>{1}) {}
  /// An odd number of weights.
  explicit Taps(const std::vector<double>& weights);

  [[nodiscard]] TapsView view() const { return {&weights_[weights_.size() / 2], radius_}; }

 private:
  std::vector<float> weights_;
  int radius_;
};

/// A Gaussian that sums to 1, cut off at `reach` sigmas.
std::vector<double> gaussian(double sigma_px, double reach = 4);
/// Its second derivative, corrected so that it gives 0 on a constant and `2 * gain` on x^2.
std::vector<double> gaussian_curvature(double sigma_px, double gain);
/// [1, ..., radius + 1, ..., 1] / (radius + 1)^2.
std::vector<double> triangle(int radius);

/// One filter down the columns and one along the rows; the second is symmetric or antisymmetric.
struct Separable {
  TapsView down;
  TapsView across;
};

/// The scratch that filtering needs, where `radius` is the largest along the rows.
constexpr std::size_t filter_scratch(int columns, int radius) {
  return std::size_t{kFilterRows} * (round_up(columns, kTile) + 2 * round_up(radius, kTile));
}

template <Isa>
struct FilterKernels {
  /// Filters one plane into another, mirroring it at its borders. `across` is symmetric.
  static void blur(In from, Out to, Separable filter, Rows rows, float* scratch);
};

}  // namespace usbone::detail
