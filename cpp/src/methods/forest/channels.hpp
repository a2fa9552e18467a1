#pragma once
#include <array>
#include <usbone/training.hpp>

#include "features/features.hpp"
#include "grid/resample.hpp"
#include "portable/forest.hpp"

namespace usbone::detail {

using training::kFeatureUnit;
using training::kPatchFeatures;

inline constexpr int kLightRadius = 1;
inline constexpr int kHeavyRadius = 4;
/// The light channels, the heavy channels and a plane of zeros.
inline constexpr int kPlanes = 2 * kFeatureCount + 1;

void check_scale(double scale);

/// Where each feature lies, if a row of channels is `kPlanes` planes of `width` values.
std::array<FeatureOffsets, kPatchFeatures> feature_offsets(int width);

/// What a forest sees of the features at one scale: each one shrunk by a further factor of two,
/// smoothed lightly and heavily, mirrored at the borders, and stored in fixed point.
/// There is one patch for each channel pixel.
class PatchChannels {
 public:
  void plan(int grid_rows, int grid_columns, double scale);
  [[nodiscard]] std::size_t scratch_floats() const;
  /// Fills one channel. Different channels may be built at the same time.
  void build(const Features& features, int channel, float* scratch);

  /// `patches()[y] + x` is the corner of the patch at (y, x). Whole blocks of 2 x 32 patches
  /// may be read, though those beyond the view's size are arbitrary.
  [[nodiscard]] ImageView<const std::int16_t> patches() const { return patches_; }
  [[nodiscard]] const FeatureOffsets* offsets() const { return offsets_.data(); }

 private:
  Taps light_{triangle(kLightRadius)};
  Taps heavy_{triangle(kHeavyRadius)};
  Resampler resampler_;
  std::array<Plane<>, kFeatureCount> shrunk_;
  // Each row holds that row of the light channels, of the heavy channels, and a row of zeros.
  Buffer<std::int16_t> storage_;
  ImageView<std::int16_t> patches_;
  int width_ = 0;
  std::array<FeatureOffsets, kPatchFeatures> offsets_{};
};

template <Isa>
struct ChannelKernels {
  /// Smooths a plane, multiplies it by `gain` and rounds it. Writes whole vectors.
  static void smooth(In from, ImageView<std::int16_t> to, Separable filter, float gain,
                     float* scratch);
};

}  // namespace usbone::detail
