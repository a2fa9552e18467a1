#include "features/features.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/check.hpp"
#include "core/pointwise.hpp"
#include "portable/features.hpp"

namespace usbone::detail {
namespace {

// The paper gives no gain for its Gabor filters, but says that the enhancement peaks near 50.
// This gain, on an envelope that sums to 1, puts the median peak of real frames there.
constexpr double kGaborGain = 0.7;

float peak_of(In plane, Rows rows) { return USBONE_DISPATCH(PointwiseKernels, peak)(plane, rows); }

}  // namespace

void check(const FeatureParameters& parameters) {
  check_between("sigma_mm", parameters.sigma_mm, 0.001, 10);
  check_between("gabor_wavelength_mm", parameters.gabor_wavelength_mm, 0.001, 100);
  check_between("gabor_sigma_mm", parameters.gabor_sigma_mm, 0.001, 10);
  check_between("gabor_threshold", parameters.gabor_threshold, 0, 1e6);
  check_between("gabor_weight", parameters.gabor_weight, 0, 1e6);
  check_between("shadow_offset_mm", parameters.shadow_offset_mm, 0, kMaxSpanMm);
  check_between("depth_scale_mm", parameters.depth_scale_mm, 0.001, 1e6);
  check_between("weight_floor", parameters.weight_floor, 1e-6, 1e6);
}

void export_features(const Features& features, const FeatureViews<float>& out, Pool& pool) {
  const In first = features.planes[0];
  for (const Out view : out) check_shape("out", view, first.rows, first.columns);
  pool.bands(first.rows, 0, [&](Rows rows, float*) {
    for (int i = 0; i < kFeatureCount; ++i) {
      const float ceiling = i == kDepth ? std::numeric_limits<float>::max() : 1;
      const auto scale = USBONE_DISPATCH(PointwiseKernels, scale);
      scale(features.planes[i], out[i], rows, features.scales[i], ceiling);
    }
  });
}

AxisFilters::AxisFilters(const FeatureParameters& parameters, double step_mm) {
  const double sigma_px = parameters.sigma_mm / step_mm;
  blur = Taps(gaussian(sigma_px));
  // Negated, so that bright ridges are positive, and times sigma^2, so as to be in grey levels.
  curvature = Taps(gaussian_curvature(sigma_px, -sigma_px * sigma_px));

  // cos(kx +- ky) = cos kx cos ky -+ sin kx sin ky: two separable filters give both diagonals.
  const double k =
      std::numbers::pi * std::numbers::sqrt2 * step_mm / parameters.gabor_wavelength_mm;
  std::vector<double> even = gaussian(parameters.gabor_sigma_mm / step_mm, 3);
  std::vector<double> odd = even;
  const int radius = static_cast<int>(even.size() / 2);
  for (int x = -radius; x <= radius; ++x) {
    even[x + radius] *= std::sqrt(kGaborGain) * std::cos(k * x);
    odd[x + radius] *= std::sqrt(kGaborGain) * std::sin(k * x);
  }
  gabor_even = Taps(even);
  gabor_odd = Taps(odd);
}

void FeatureExtractor::plan(const FeatureParameters& parameters, Spacing spacing) {
  check(parameters);
  check_spacing(spacing);
  parameters_ = parameters;
  spacing_ = spacing;
  down_ = AxisFilters(parameters, spacing.row_mm);
  across_ = AxisFilters(parameters, spacing.column_mm);
}

std::size_t FeatureExtractor::scratch_floats(int columns) const {
  return filter_scratch(columns,
                        std::max(across_.blur.view().radius, across_.gabor_even.view().radius));
}

void FeatureExtractor::reserve(int rows, int columns, Pool& pool) {
  for (Plane<>& plane : planes_) plane.reshape(rows, columns);
  weights_.reshape(rows, columns);
  // Centrality's halves are split on a tile, so each may be up to a tile wider than a true half.
  const int half = std::min(columns / 2 + kTile + 1, columns);
  const std::array widths{columns, half, columns, half};
  for (std::size_t i = 0; i < solvers_.size(); ++i)
    solvers_[i].prepare(weights_, 0, widths[i], spacing_);
  pool.reserve(scratch_floats(columns));
}

Out FeatureExtractor::reshape(Feature feature, In like) {
  const Out plane = planes_[feature].reshape(like.rows, like.columns);
  features_.planes[feature] = plane;
  return plane;
}

// Baka et al. (2016): I_pre = I_sigma + delta F(g+ * I_sigma) + delta F(g- * I_sigma), where g are
// the two Gabor filters, and F thresholds and then blurs.
In FeatureExtractor::preprocess(In image, Pool& pool) {
  const Out intensity = reshape(kIntensity, image);
  const Separable blur{down_.blur.view(), across_.blur.view()};
  const std::size_t room = scratch_floats(image.columns);
  const bool enhance = parameters_.gabor_weight > 0;
  float peak = pool.bands_max(image.rows, room, [&](Rows rows, float* scratch) {
    USBONE_DISPATCH(FilterKernels, blur)(image, intensity, blur, rows, scratch);
    return enhance ? 0 : peak_of(intensity, rows);
  });
  if (enhance) {
    const Out response = reshape(kLog, image);  // Free until the LoG is made.
    const Separable even{down_.gabor_even.view(), across_.gabor_even.view()};
    const Separable odd{down_.gabor_odd.view(), across_.gabor_odd.view()};
    const auto threshold = static_cast<float>(parameters_.gabor_threshold);
    const auto weight = static_cast<float>(parameters_.gabor_weight);
    pool.bands(image.rows, room, [&](Rows rows, float* scratch) {
      const auto gabor = USBONE_DISPATCH(FeatureKernels, gabor);
      gabor(intensity, response, even, odd, threshold, rows, scratch);
    });
    peak = pool.bands_max(image.rows, room, [&](Rows rows, float* scratch) {
      USBONE_DISPATCH(FeatureKernels, add_blurred)(response, intensity, blur, weight, rows,
                                                   scratch);
      return peak_of(intensity, rows);
    });
  }
  intensity_peak_ = peak;
  features_.scales[kIntensity] = reciprocal(peak);
  return intensity;
}

void FeatureExtractor::find_ridges(Pool& pool) {
  const In intensity = features_.planes[kIntensity];
  const Out log = reshape(kLog, intensity);
  const Separable down{down_.curvature.view(), across_.blur.view()};
  const Separable across{down_.blur.view(), across_.curvature.view()};
  const float peak =
      pool.bands_max(log.rows, scratch_floats(log.columns), [&](Rows rows, float* scratch) {
        USBONE_DISPATCH(FeatureKernels, sum_filters)(intensity, log, down, across, rows, scratch);
        return peak_of(log, rows);
      });
  features_.ridge_peak = ridge_peak(peak, intensity_peak_);
  features_.scales[kLog] = reciprocal(features_.ridge_peak);
}

void FeatureExtractor::find_shadow_and_distances(Pool& pool) {
  const In log = features_.planes[kLog];
  const Out shadow = reshape(kShadow, log);
  const Out depth = reshape(kDepth, log);
  weights_.reshape(log.rows, log.columns);
  // Baka et al. (2016): both distances use the weight w = 1 / (max(0, LoG) + floor).
  const auto floor = static_cast<float>(parameters_.weight_floor);
  pool.bands(log.rows, 0, [&](Rows rows, float*) {
    const auto weight = USBONE_DISPATCH(FeatureKernels, weight);
    weight(log, weights_.upright, features_.scales[kLog], floor, rows);
    USBONE_DISPATCH(DistanceKernels, turn)(weights_.upright, weights_.turned, rows);
    for (int y = rows.begin; y < rows.end; ++y) {
      std::fill_n(depth[y], log.columns, static_cast<float>(y));
    }
  });
  features_.scales[kDepth] = static_cast<float>(spacing_.row_mm / parameters_.depth_scale_mm);

  // No path gains by crossing the centre column, so centrality is two independent halves.
  const int centre = log.columns / 2;
  const int split = centre / kTile * kTile;
  solvers_[0].prepare(weights_, 0, log.columns, spacing_);
  solvers_[1].prepare(weights_, 0, std::min(split + kTile, log.columns), spacing_);
  solvers_[2].prepare(weights_, 0, log.columns, spacing_);
  solvers_[3].prepare(weights_, split, log.columns - split, spacing_);
  const std::array seed_columns{0, centre, log.columns - 1, centre};
  pool.run(static_cast<int>(solvers_.size()) + 1, 0, [&](std::size_t task, float*) {
    if (task < solvers_.size()) {
      solvers_[task].clear();
      for (int y = 0; y < log.rows; ++y) solvers_[task].seed(y, seed_columns[task]);
      solvers_[task].solve();
    } else {
      const auto offset = std::lround(parameters_.shadow_offset_mm / spacing_.row_mm);
      const auto sum_below = USBONE_DISPATCH(FeatureKernels, shadow);
      sum_below(features_.planes[kIntensity], shadow, static_cast<int>(offset));
    }
  });
}

void FeatureExtractor::join_distances(Pool& pool) {
  const In like = features_.planes[kLog];
  const Out border = reshape(kBorderToBorder, like);
  const Out centrality = reshape(kCentrality, like);
  const int centre = like.columns / 2;
  constexpr std::array kPending{kShadow, kBorderToBorder, kCentrality};
  std::array<std::array<float, kMaxSide / kTile>, kPending.size()> peaks{};
  pool.bands(like.rows, 0, [&](Rows rows, float*) {
    const auto add = USBONE_DISPATCH(FeatureKernels, add);
    add(solvers_[0].distance(), solvers_[2].distance(), border, rows);
    for (int y = rows.begin; y < rows.end; ++y) {
      std::copy_n(solvers_[1].distance()[y], centre, centrality[y]);
      std::copy_n(solvers_[3].distance()[y] + centre % kTile, like.columns - centre,
                  centrality[y] + centre);
    }
    for (std::size_t i = 0; i < kPending.size(); ++i) {
      peaks[i][rows.begin / kTile] = peak_of(features_.planes[kPending[i]], rows);
    }
  });
  for (std::size_t i = 0; i < kPending.size(); ++i) {
    const auto* end = peaks[i].cbegin() + divide_up(like.rows, kTile);
    features_.scales[kPending[i]] = reciprocal(*std::max_element(peaks[i].cbegin(), end));
  }
}

const Features& FeatureExtractor::extract(In image, Pool& pool) {
  preprocess(image, pool);
  find_ridges(pool);
  find_shadow_and_distances(pool);
  join_distances(pool);
  return features_;
}

}  // namespace usbone::detail
