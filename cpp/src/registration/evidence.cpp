#include "registration/fit.hpp"
#include "registration/uncertainty.hpp"
#include "registration/verdict.hpp"

namespace usbone::detail {
namespace {

constexpr int kFinalSamples = 2048;
constexpr int kContestSamples = 1024;

constexpr double kDistantMm = 5;  // RMS over the bone. A nearer pose is the same answer.
constexpr int kEnoughBeaten = 4;  // The finalists after these fit worse still.
// The pose is pushed this far along its freest motions, and then allowed to settle across them.
constexpr double kPushMm = 6;
constexpr int kPushedMotions = 2;
constexpr int kPushSamples = 384;
constexpr int kPushSteps = 3;

constexpr double kMinInlierMm = 1.5;
constexpr double kNearMm = 8;
// A patch's loss is uncertain by at least this, however exactly its points agree with each other.
constexpr double kLeastLossError = 0.04;

/// Compares poses patch by patch, since a patch's points err together.
class Contest {
 public:
  Contest(const Bone& bone, const Scan& scan, double scale_mm, const Pose& champion)
      : scan_(scan),
        fit_{bone, scan.samples(kContestSamples), scale_mm},
        champion_(fit_.rough_residuals(champion)) {}

  /// The champion's lead over `pose`, in standard errors.
  [[nodiscard]] double lead_on(const Pose& pose) const {
    struct Patch {
      double lead = 0;
      double weight = 0;
    };
    std::vector<Patch> patches(scan_.groups(kPatch));
    const std::vector<Residual> other = fit_.rough_residuals(pose);
    for (std::size_t i = 0; i < other.size(); ++i) {
      const Sample& sample = fit_.samples[i];
      Patch& patch = patches[scan_.group_of(sample, kPatch)];
      patch.lead += sample.weight * (champion_[i].closeness - other[i].closeness);
      patch.weight += sample.weight * std::max(champion_[i].closeness, other[i].closeness);
    }
    double lead = 0;
    double variance = 1e-12;
    for (const Patch& patch : patches) {
      lead += patch.lead;
      variance += square(patch.lead) + square(kLeastLossError * patch.weight);
    }
    return lead / std::sqrt(variance);
  }

 private:
  const Scan& scan_;
  Fit fit_;
  std::vector<Residual> champion_;
};

double apart_mm(const Bone& bone, const Pose& a, const Pose& b) {
  return std::sqrt(squared_gap(a.inverted(), b.inverted(), bone.covariance()));
}

/// The quadratic form that gives the mean squared displacement of the bone's surface by a Motion.
Matrix<6> bone_metric(const Bone& bone, const Pose& pose) {
  const Matrix<3, 6> at_centre = displacement_matrix(-pose.shift);
  Matrix<6> metric = transposed(at_centre) * at_centre;
  const Matrix<3> inertia = (trace(bone.covariance()) + 1) * identity<3>() - bone.covariance();
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 3; ++k) metric[i][k] += inertia[i][k];
  }
  return metric;
}

/// A roll turns the scan about an axis near it. A slide mostly shifts it, even on a curved shaft.
Verdict kind_of(const Motion& motion, const Scan& scan, const Pose& pose) {
  constexpr double kTurnPerShift = 0.25;
  const Vector3 turn = transposed(pose.rotation) * turn_of(motion);
  const double turned_mm2 =
      square(scan.radius_mm()) * squared_length(turn) - dot(turn, scan.covariance() * turn);
  const bool rolls = turned_mm2 > square(kTurnPerShift) * squared_length(shift_of(motion));
  return rolls ? Verdict::rolls : Verdict::slides;
}

/// A valley has no second minimum for the search to find, so its floor is sampled.
std::vector<std::pair<Pose, Verdict>> pushed_poses(const Fit& fit, const Scan& scan,
                                                   const Matrix<6>& stiffness, const Pose& pose) {
  std::vector<std::pair<Pose, Verdict>> poses;
  const Fit quick{fit.bone, scan.samples(kPushSamples), fit.scale_mm};
  const Matrix<6> metric = bone_metric(fit.bone, pose);
  const Matrix<6> white = whitening(metric);
  const Matrix<6> motions = eigensystem(white * stiffness * transposed(white)).vectors * white;
  for (int i = 0; i < kPushedMotions; ++i) {
    for (const double mm : {-kPushMm, kPushMm}) {
      const Pose pushed = pose.moved(mm * motions[i]);
      poses.emplace_back(quick.settled_across(pushed, metric * motions[i], kPushSteps),
                         kind_of(motions[i], scan, pose));
    }
  }
  return poses;
}

void measure_fit(const Fit& fit, const Scan& scan, const std::vector<Residual>& residuals,
                 Evidence& evidence) {
  struct Patch {
    double weight = 0;
    double sum = 0;
    double squares = 0;
    double squared_weights = 0;
  };
  std::vector<Patch> patches(scan.groups(kPatch));
  evidence.inlier_mm = std::max(fit.scale_mm, kMinInlierMm);
  double on_bone = 0;
  double near = 1e-9;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const Match& match = residuals[i].match;
    const double weight = fit.samples[i].weight;
    if ((match.two_sided ? std::abs(match.distance_mm) : match.distance_mm) < kNearMm)
      near += weight;
    if (std::abs(match.distance_mm) > evidence.inlier_mm || residuals[i].closeness == 0) continue;
    on_bone += weight;
    Patch& patch = patches[scan.group_of(fit.samples[i], kPatch)];
    patch.weight += weight;
    patch.sum += weight * match.distance_mm;
    patch.squares += weight * square(match.distance_mm);
    patch.squared_weights += square(weight);
  }
  evidence.share_on_bone = on_bone;
  evidence.share_of_near = on_bone / near;

  double between = 0;
  double total = 0;
  double freedom = 1e-9;
  for (const Patch& patch : patches) {
    if (patch.weight == 0) continue;
    between += square(patch.sum) / patch.weight;
    total += patch.squares;
    freedom += patch.weight - patch.squared_weights / patch.weight;
  }
  const double scatter = std::max(total - between, 0.0) / freedom;
  evidence.scatter_mm = std::sqrt(scatter);
  evidence.misfit_mm = std::sqrt(std::max(total / (on_bone + 1e-9) - scatter, 0.0));
}

/// One least-squares step in which the scan may also swell, as by a bias in depth, and grow.
double growth_to_fit(const std::vector<Residual>& residuals) {
  // Holds back the growth of a scan that says little about its size.
  constexpr double kGrowthStiffnessMm2 = 5;
  Matrix<8> stiffness = 1e-6 * identity<8>();
  stiffness[7][7] += kGrowthStiffnessMm2;
  Vector<8> force{};
  for (const Residual& residual : residuals) {
    Vector<8> gradient{};
    std::ranges::copy(residual.gradient(), gradient.begin());
    gradient[6] = 1;
    gradient[7] = dot(residual.arm, residual.match.normal);
    stiffness += outer(residual.pull * gradient, gradient);
    force += -residual.pull * residual.match.distance_mm * gradient;
  }
  return (inverse(stiffness) * force)[7];
}

Evidence evidence_for(const Pose& start, const Bone& bone, const Scan& scan,
                      const Finalists& finalists) {
  const Fit fit{bone, scan.samples(kFinalSamples), finalists.scale_mm};
  Evidence evidence{};
  evidence.pose = start;
  const std::vector<Residual> residuals = fit.finish(evidence.pose);
  measure_fit(fit, scan, residuals, evidence);
  evidence.growth = growth_to_fit(residuals);
  evidence.covariance = pose_covariance(scan, fit, evidence.pose, residuals);
  evidence.mean_error_mm = bone.mean_over_surface([&](const Vector3& point) {
    return error_bound_mm(evidence.covariance, point - evidence.pose.shift);
  });

  const Contest contest(bone, scan, finalists.scale_mm, evidence.pose);
  const auto challenge = [&](const Pose& pose, Verdict kind) -> const Rival& {
    return evidence.rivals.emplace_back(
        Rival{pose, apart_mm(bone, pose, evidence.pose), contest.lead_on(pose), kind});
  };
  for (const auto& [pose, kind] : pushed_poses(fit, scan, stiffness_of(residuals), evidence.pose)) {
    challenge(pose, kind);
  }
  int beaten = 0;
  for (const Pose& pose : finalists.poses) {
    if (beaten < kEnoughBeaten && apart_mm(bone, pose, evidence.pose) > kDistantMm) {
      beaten += static_cast<int>(is_beaten(challenge(pose, Verdict::ambiguous)));
    }
  }
  std::ranges::stable_sort(evidence.rivals, {}, &Rival::lead);
  evidence.lead_on_mirror = contest.lead_on(finalists.mirrored[0]);
  return evidence;
}

}  // namespace

Evidence examine(const Bone& bone, const Scan& scan, const Finalists& finalists,
                 const std::optional<Pose>& guess) {
  Evidence best = evidence_for(finalists.poses[0], bone, scan, finalists);
  if (!guess) return best;
  // Where the scan cannot choose, the guess does.
  const Pose* nearest = &best.pose;
  for (const Rival& rival : best.rivals) {
    if (rival.kind == Verdict::ambiguous && !is_beaten(rival) &&
        apart_mm(bone, rival.pose, *guess) < apart_mm(bone, *nearest, *guess)) {
      nearest = &rival.pose;
    }
  }
  if (nearest == &best.pose) return best;
  return evidence_for(*nearest, bone, scan, finalists);
}

}  // namespace usbone::detail
