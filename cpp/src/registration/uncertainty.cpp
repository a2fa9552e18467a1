#include "registration/uncertainty.hpp"

namespace usbone::detail {
namespace {

// Standard deviations of the errors that all points share, which no residual shows.
constexpr double kSharedShiftMm = 0.15;  // On each axis: the tracker's lag and bias.
constexpr double kSharedDepthMm = 0.2;   // Along each beam, or each normal if beams are unknown.

// With few groups, a fit can absorb their shifts by chance. The estimate then leans on a usual
// shift, which counts for this many groups.
constexpr double kPriorGroups = 2;
constexpr double kUsualShiftPerScale = 0.15;

/// The pose's covariance from an unknown shift of each group, by the method of moments.
Matrix<6> from_group_shifts(const Scan& scan, const Fit& fit,
                            const std::vector<Residual>& residuals, const Matrix<6>& compliance,
                            Grouping grouping) {
  struct Group {
    double pull = 0;
    Matrix<3, 6> coupling{};  // From its shift to the force on the pose.
    Vector3 left{};           // The force that its residuals still exert.
  };
  std::vector<Group> groups(scan.groups(grouping));
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const Residual& residual = residuals[i];
    Group& group = groups[scan.group_of(fit.samples[i], grouping)];
    group.pull += residual.pull;
    group.coupling += outer(residual.pull * residual.match.normal, residual.gradient());
    group.left += residual.pull * residual.match.distance_mm * residual.match.normal;
  }
  std::erase_if(groups, [](const Group& group) { return group.pull < 1e-9; });

  Matrix<6> forces{};
  double pull = 1e-9;
  double squared_pull = 0;
  for (const Group& group : groups) {
    forces += transposed(group.coupling) * group.coupling;
    pull += group.pull;
    squared_pull += square(group.pull);
  }
  const Matrix<6> per_unit_variance = compliance * forces * compliance;

  double observed = 0;
  double expected = 0;  // If each shift had unit variance, after the fit has absorbed its part.
  for (const Group& group : groups) {
    const Matrix<3, 6>& b = group.coupling;
    const Matrix<3> n{shift_of(b[0]), shift_of(b[1]), shift_of(b[2])};
    observed += squared_length(group.left) / group.pull;
    expected += trace(n * n - 2 * (n * (b * compliance * transposed(b))) +
                      b * per_unit_variance * transposed(b)) /
                group.pull;
  }
  const double prior = kPriorGroups * squared_pull / pull + 1e-9;
  const double variance = (observed + prior * square(kUsualShiftPerScale * fit.scale_mm)) /
                          (std::max(expected, 0.0) + prior);
  return variance * per_unit_variance;
}

}  // namespace

Matrix<6> pose_covariance(const Scan& scan, const Fit& fit,
                          const std::vector<Residual>& residuals) {
  const Matrix<6> compliance = inverse(stiffness_of(residuals));
  Matrix<6> covariance{};
  for (const Grouping grouping : {kPatch, kRegion, kFrame, kStretch}) {
    if (scan.tracked() || grouping < kFrame) {
      covariance += from_group_shifts(scan, fit, residuals, compliance, grouping);
    }
  }

  Motion depth_force{};
  for (const Residual& residual : residuals) {
    const double slant = scan.tracked() ? dot(residual.match.normal, residual.beam) : 1;
    depth_force += residual.pull * slant * residual.gradient();
  }
  const Motion from_depth = kSharedDepthMm * (compliance * depth_force);
  covariance += outer(from_depth, from_depth);
  for (int i = 3; i < 6; ++i) covariance[i][i] += square(kSharedShiftMm);
  return covariance;
}

double error_bound_mm(const Matrix<6>& covariance, const Vector3& arm) {
  const Matrix<3, 6> displacement = displacement_matrix(arm);
  const Matrix<3> spread = displacement * covariance * transposed(displacement);
  // The squared length is nearly a scaled chi-square (Satterthwaite), whose cube root is nearly
  // normal (Wilson and Hilferty).
  constexpr double kNormal95 = 1.645;
  const double mean = trace(spread);
  if (!(mean > 0)) return 0;
  const double variance_of_root = 2 * trace(spread * spread) / (9 * square(mean));
  const double root = 1 - variance_of_root + kNormal95 * std::sqrt(variance_of_root);
  return std::sqrt(mean * root * root * root);
}

}  // namespace usbone::detail
