#pragma once

namespace usbone {

/// Pre-processing and features. The defaults are those of Baka et al. (2016).
struct FeatureParameters {
  double sigma_mm = 0.3;           ///< Gaussian blur, and the scale of the LoG.
  double gabor_wavelength_mm = 2;  ///< Of the pair of Gabor filters at +-45 degrees.
  double gabor_sigma_mm = 1;       ///< Their Gaussian envelope.
  double gabor_threshold = 2;      ///< Weaker responses are dropped.
  double gabor_weight = 10;        ///< The paper's delta; 0 skips the Gabor step.
  double shadow_offset_mm = 1;     ///< The shadow is summed from this far below a pixel.
  double depth_scale_mm = 30;      ///< The depth at which the depth feature is 1.
  double weight_floor = 0.01;      ///< Distances use the weight 1 / (max(0, LoG) + floor).
};

/// The order of the features.
enum Feature { kIntensity, kLog, kShadow, kDepth, kBorderToBorder, kCentrality, kFeatureCount };

/// Phase symmetry. The defaults are Kovesi's, but for looking for bright ridges only.
struct SymmetryParameters {
  int scales = 5;
  int orientations = 6;       ///< 0 for the monogenic form.
  double min_wavelength = 3;  ///< In pixels.
  double multiplier = 2.1;    ///< From one scale's wavelength to the next.
  double sigma_on_f = 0.55;   ///< The log-Gabor filters' bandwidth; smaller is wider.
  double noise_sigmas = 2;    ///< How far above the noise's mean energy the threshold lies.
  int polarity = 1;           ///< 1 for bright features, -1 for dark ones, 0 for both.
};

/// The two log-Gabor filters of the local phase image.
struct LocalPhaseParameters {
  double fine_wavelength_mm = 2;
  double coarse_wavelength_mm = 4;
  double sigma_on_f = 0.55;
};

/// The costs of a path across a probability map, on which a pixel costs 1 - P.
/// The defaults are those of Baka et al. (2016).
struct TraceParameters {
  double no_bone_cost = 0.6;  ///< Of a column without bone.
  double switch_cost = 1;     ///< Of starting or ending a stretch of bone.
  double step_cost = 0.1;     ///< Times the square of the rows moved between two columns.
  int max_step = 3;           ///< The most rows moved between two columns.
};

}  // namespace usbone
