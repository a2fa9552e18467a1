#pragma once
#include "features/filter.hpp"
#include "methods/method.hpp"

namespace usbone::detail {

/// The reflection and shadow model of Foroughi et al. (2007), with its lengths in millimetres.
struct Foroughi final : Method {
  explicit Foroughi(const ModelFile& file);
  [[nodiscard]] std::unique_ptr<Classifier> make_classifier() const override;
  void plan(device::Planner& planner, const device::Image<float>& image,
            const device::Image<float>& to) const override;

  Taps blur;
  /// What the shadow's weights lack of 1, for each row below a pixel.
  std::vector<float> near_weights;
  float ridge_gain;  ///< On the five-point Laplacian.
  float bone_threshold;
  int margin_rows;
  float min_brightness;  ///< A frame whose blurred peak is lower, in grey levels, has no bone.
  float peak_floor;      ///< The peak is scaled to 1, but a lower one as if it were this.
};

struct ForoughiPass {
  In blurred;
  float gain;  ///< Takes the blurred image to a peak of 1.
  Out reflection;
  Out shadow;
  float ridge_gain;
  float bone_threshold;
  int margin_rows;
  const float* near_weights;
  int near_count;
};

template <Isa>
struct ForoughiKernels {
  /// Fills the reflection, and turns `shadow` from the sum below each pixel into the weighted mean.
  static void measure(const ForoughiPass& pass, Rows rows);
  /// Turns the reflection into the `bone_score`.
  static void combine(const ForoughiPass& pass, float gain, float below_gain, Rows rows);
};

}  // namespace usbone::detail
