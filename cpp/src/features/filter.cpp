#include "features/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace usbone::detail {

Taps::Taps(const std::vector<double>& weights)
    : weights_(weights.size() + std::size_t{2} * (kFilterRows - 1)),
      radius_(static_cast<int>(weights.size() / 2)) {
  std::transform(weights.begin(), weights.end(), weights_.begin() + kFilterRows - 1,
                 [](double weight) { return static_cast<float>(weight); });
}

std::vector<double> gaussian(double sigma_px, double reach) {
  sigma_px = std::max(sigma_px, 0.2);  // Narrower ones only add denormal weights.
  const int radius = std::max(1, static_cast<int>(std::lround(reach * sigma_px)));
  std::vector<double> weights;
  for (int x = -radius; x <= radius; ++x) {
    weights.push_back(std::exp(-0.5 * x * x / (sigma_px * sigma_px)));
  }
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

std::vector<double> gaussian_curvature(double sigma_px, double gain) {
  std::vector<double> weights = gaussian(sigma_px);
  const int radius = static_cast<int>(weights.size() / 2);
  double second = 0;
  double fourth = 0;
  for (int x = -radius; x <= radius; ++x) {
    second += weights[x + radius] * std::pow(x, 2);
    fourth += weights[x + radius] * std::pow(x, 4);
  }
  for (int x = -radius; x <= radius; ++x) {
    weights[x + radius] *= 2 * gain * (std::pow(x, 2) - second) / (fourth - second * second);
  }
  return weights;
}

std::vector<double> triangle(int radius) {
  std::vector<double> weights;
  for (int x = -radius; x <= radius; ++x) {
    weights.push_back((radius + 1.0 - std::abs(x)) / ((radius + 1) * (radius + 1)));
  }
  return weights;
}

}  // namespace usbone::detail
