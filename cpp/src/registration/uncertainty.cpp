#include "registration/uncertainty.hpp"

namespace usbone::detail {
namespace {

// Standard deviations of the errors that all points share, which residuals may not show.
constexpr double kSharedShiftMm = 0.08;  // On each axis: the tracker's bias.
constexpr double kLagMm = 0.5;           // Along the probe's travel: 25 ms at 20 mm/s.
constexpr double kSharedDepthMm = 0.2;   // Along each beam, or each normal if beams are unknown.
// Holds back the estimate of an offset that the fit absorbs almost whole.
constexpr double kOffsetStiffness = 0.02;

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

/// The pose's covariance from one offset that moves each sample `effect(i)` times as far off the
/// bone. Its size is `usual_mm`, and more if the part that the fit cannot absorb shows it.
template <class Effect>
Matrix<6> from_shared_offset(const std::vector<Residual>& residuals, const Matrix<6>& compliance,
                             double usual_mm, const Effect& effect) {
  Motion force{};
  double stiffness = kOffsetStiffness;
  double left = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const Residual& residual = residuals[i];
    const double slope = effect(i);
    force += residual.pull * slope * residual.gradient();
    stiffness += residual.pull * square(slope);
    left += residual.pull * slope * residual.match.distance_mm;
  }
  const Motion motion = compliance * force;
  const double shown_mm = left / (stiffness - dot(force, motion));
  return (square(usual_mm) + square(shown_mm)) * outer(motion, motion);
}

}  // namespace

Matrix<6> pose_covariance(const Scan& scan, const Fit& fit, const Pose& pose,
                          const std::vector<Residual>& residuals) {
  const Matrix<6> compliance = inverse(stiffness_of(residuals));
  Matrix<6> covariance{};
  for (const Grouping grouping : {kPatch, kRegion, kFrame, kStretch}) {
    if (scan.tracked() || grouping < kFrame) {
      covariance += from_group_shifts(scan, fit, residuals, compliance, grouping);
    }
  }

  covariance += from_shared_offset(residuals, compliance, kSharedDepthMm, [&](std::size_t i) {
    return scan.tracked() ? dot(residuals[i].match.normal, residuals[i].beam) : 1;
  });
  if (scan.tracked()) {
    covariance += from_shared_offset(residuals, compliance, kLagMm, [&](std::size_t i) {
      return dot(residuals[i].match.normal, pose.rotation * scan.travel_of(fit.samples[i]));
    });
  }
  // Bare points do not tell which way the probe moved, so the lag may lie along any axis.
  const double shift_variance = square(kSharedShiftMm) + (scan.tracked() ? 0 : square(kLagMm) / 3);
  for (int i = 3; i < 6; ++i) covariance[i][i] += shift_variance;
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
