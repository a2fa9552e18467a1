#pragma once
#include "registration/bone.hpp"
#include "registration/pose.hpp"
#include "registration/scan.hpp"

// One pose, in double precision: how it fits, and the steps that finish it.
namespace usbone::detail {

/// How one sample lies on the bone.
struct Residual {
  Vector3 arm;   ///< From the scan's centre, in the bone's axes.
  Vector3 beam;  ///< In the bone's axes.
  Match match;
  double closeness;  ///< One minus the loss: 1 on the bone, and 0 far off or on a hidden face.
  double pull;       ///< Its weight in a least-squares step.

  /// How the distance changes with each part of a Motion.
  [[nodiscard]] Motion gradient() const {
    const Vector3 torque = cross(arm, match.normal);
    return {torque[0], torque[1], torque[2], match.normal[0], match.normal[1], match.normal[2]};
  }
};

/// A set of samples against a bone, under the Geman-McClure loss of one scale.
struct Fit {
  const Bone& bone;
  std::vector<Sample> samples;
  double scale_mm;

  /// From the grid of planes.
  [[nodiscard]] std::vector<Residual> rough_residuals(const Pose& pose) const;

  /// Takes Gauss-Newton steps on the grid of planes, none of which has a product with `held`.
  [[nodiscard]] Pose settled_across(Pose pose, const Motion& held, int steps) const;

  /// Moves `pose` to the nearest minimum on the surface itself, and returns the residuals there.
  std::vector<Residual> finish(Pose& pose) const;
};

/// The Gauss-Newton Hessian, with enough on its diagonal that a free motion can be inverted.
Matrix<6> stiffness_of(const std::vector<Residual>& residuals);

/// The scale of the loss that suits the scatter of the samples around the bone at `pose`.
double noise_scale_mm(const Bone& bone, const std::vector<Sample>& samples, const Pose& pose);

}  // namespace usbone::detail
