#pragma once
#include <array>
#include <usbone/kernels.hpp>

#include "core/pool.hpp"
#include "features/distance.hpp"
#include "features/filter.hpp"

namespace usbone::detail {

/// The six features of a frame. Normalising is left to whoever reads them next: feature i is
/// `planes[i]` times `scales[i]`.
struct Features {
  FeatureViews<const float> planes;
  std::array<float, kFeatureCount> scales{};
  /// The LoG's peak before normalising, in grey levels: how strong the strongest ridge is.
  float ridge_peak = 0;
};

void check(const FeatureParameters& parameters);

/// Writes normalised features to the caller's images.
void export_features(const Features& features, const FeatureViews<float>& out, Pool& pool);

/// The 1-D filters along one axis.
struct AxisFilters {
  AxisFilters() = default;
  AxisFilters(const FeatureParameters& parameters, double step_mm);
  Taps blur, curvature, gabor_even, gabor_odd;
};

/// Baka's pre-processing and features. Inputs are planes; results last until the next call.
class FeatureExtractor {
 public:
  /// Checks the parameters and makes the filters.
  void plan(const FeatureParameters& parameters, Spacing spacing);

  /// Makes room for any image up to this size.
  void reserve(int rows, int columns, Pool& pool);

  In preprocess(In image, Pool& pool);
  const Features& extract(In image, Pool& pool);

 private:
  [[nodiscard]] std::size_t scratch_floats(int columns) const;
  Out reshape(Feature feature, In like);
  void find_ridges(Pool& pool);
  void find_shadow_and_distances(Pool& pool);
  void join_distances(Pool& pool);

  FeatureParameters parameters_;
  Spacing spacing_;
  AxisFilters down_;
  AxisFilters across_;
  std::array<Plane<>, kFeatureCount> planes_;
  TransposedPlanes weights_;
  // From the left border, to the left of the centre, from the right border, to the right of it.
  std::array<DistanceSolver, 4> solvers_;
  float intensity_peak_ = 0;
  Features features_;
};

template <Isa>
struct FeatureKernels {
  /// The sum of the two Gabor responses, each kept only above `threshold`.
  static void gabor(In from, Out to, Separable even, Separable odd, float threshold, Rows rows,
                    float* scratch);
  /// `to += weight * blur(from)`.
  static void add_blurred(In from, Out to, Separable blur, float weight, Rows rows, float* scratch);
  /// The sum of two symmetric filters.
  static void sum_filters(In from, Out to, Separable first, Separable second, Rows rows,
                          float* scratch);
  /// `to = 1 / (max(0, log * scale) + floor)`.
  static void weight(In log, Out to, float scale, float floor, Rows rows);
  /// The sum of all that lies `offset` or more rows below each pixel.
  static void shadow(In from, Out to, int offset);
  static void add(In a, In b, Out to, Rows rows);
};

}  // namespace usbone::detail
