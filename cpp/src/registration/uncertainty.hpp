#pragma once
#include "registration/fit.hpp"

namespace usbone::detail {

/// The covariance of the Motion that separates a fitted pose from the truth.
///
/// Points are not independent: a frame shares its tracking error, a pass its lag, and a patch the
/// error of the CT's outline. Each such group is given a random shift, whose size is estimated from
/// what the fit leaves of it. Shifts that the fit absorbs whole leave no trace, and are assumed.
Matrix<6> pose_covariance(const Scan& scan, const Fit& fit, const Pose& pose,
                          const std::vector<Residual>& residuals);

/// The radius that holds 95% of the displacements, by Motions of this covariance, of a point at
/// `arm` from their centre.
double error_bound_mm(const Matrix<6>& covariance, const Vector3& arm);

}  // namespace usbone::detail
