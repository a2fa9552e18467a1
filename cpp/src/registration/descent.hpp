#pragma once
#include <cstdint>

#include "core/isa.hpp"

// The inner loop of the search: robust point-to-plane ICP, with one pose in each vector lane.
namespace usbone::detail {

/// A point of the scan, relative to the scan's centre.
struct Sample {
  float position[3];
  float beam[3];  ///< Zero if it is not known.
  float weight;   ///< A set's weights add up to 1.
  int source;     ///< Which of the scan's points it is.
};

/// A surface whose normal has a larger cosine with the beam faces away, and cannot be seen.
inline constexpr float kFacingAwayCosine = 0.25F;

/// For each cell of a grid, the plane of the nearest bone, in 32 bits so that one gather reads it.
/// From the top down: the signed distance at the cell's centre, the normal's x, y and z, and
/// whether only one face can be seen.
struct PlaneGrid {
  static constexpr int kDistanceBits = 13;
  static constexpr int kNormalBits = 6;
  static constexpr float kStepsPerMm = 32;
  static constexpr float kNormalSteps = 31;

  const std::int32_t* cells;  ///< x runs fastest.
  int size[3];
  float origin[3];  ///< The first cell's centre.
  float cell_mm;
};

/// Poses side by side, each as three rows of a rotation and a shift.
struct PoseBatch {
  static constexpr int kSize = 16;
  float rows[3][4][kSize];
  float cost[kSize];  ///< From 0, where all samples lie on the bone, to 1.
};

/// What a batch is fitted to, and how.
struct Descent {
  PlaneGrid grid;
  const Sample* samples;
  int sample_count;
  int steps;
  float scale_mm;   ///< A sample this far from the bone costs half as much as a lost one.
  float shrink;     ///< Multiplies the scale after each step.
  float damping;    ///< Per unit of squared displacement, beside the fit's own stiffness of 1.
  float radius_mm;  ///< The scan's, which relates a turn to a displacement.
};

template <Isa>
struct DescentKernels {
  /// Takes Gauss-Newton steps on the Geman-McClure loss, and then sets the costs.
  static void descend(const Descent& descent, PoseBatch& batch);
};

}  // namespace usbone::detail
