#pragma once
#include "features/features.hpp"
#include "grid/resample.hpp"

namespace usbone::detail {

class ModelFile;

/// How a model that uses the six features wants them made.
struct FeatureRecipe {
  explicit FeatureRecipe(const ModelFile& file);

  double pitch_mm;
  FeatureParameters parameters;
  float min_contrast;  ///< How much darker the darkest 3 mm block must be than the brightest.
  float min_ridge;     ///< The least strength of the strongest ridge, in grey levels.
};

/// The features of a frame that could show bone. They are divided by their peaks, which would make
/// bone out of mere noise, so a frame too even for a shadow or too faint for an echo has none.
class GatedFeatures {
 public:
  explicit GatedFeatures(const FeatureRecipe& recipe);

  void reserve(int rows, int columns, Pool& pool);

  /// Null for a frame that cannot show bone.
  const Features* extract(In image, Pool& pool);

 private:
  Out plan_blocks(int rows, int columns);
  float contrast(In image, Pool& pool);

  const FeatureRecipe& recipe_;
  Resampler resampler_;
  Plane<> blocks_;
  FeatureExtractor extractor_;
};

}  // namespace usbone::detail
