#include "registration/fit.hpp"

namespace usbone::detail {
namespace {

constexpr double kMinScaleMm = 1.0;
constexpr double kMaxScaleMm = 3.5;
constexpr double kNearMm = 5;          // Samples beyond this say nothing of the noise.
constexpr double kScalePerMedian = 4;  // About 2.7 standard deviations.

constexpr double kLeastStiffness = 1e-7;
constexpr double kDamping = 1e-4;  // Keeps a free slide or roll from running away.

// Finding each sample's plane costs more than a step, so several steps share the planes.
constexpr int kMaxMatchings = 5;
constexpr int kStepsPerMatching = 6;
constexpr double kSamePlanesMm = 0.3;
constexpr double kSettledPerScale = 0.004;

void weigh(Residual& residual, const Sample& sample, double scale_mm) {
  const double closeness =
      square(scale_mm) / (square(scale_mm) + square(residual.match.distance_mm));
  residual.closeness = residual.match.faces(residual.beam) ? closeness : 0;
  residual.pull = sample.weight * square(residual.closeness);
}

/// @param match_of Takes a sample's index and its place on the bone.
template <class MatchOf>
std::vector<Residual> residuals_of(const Fit& fit, const Pose& pose, const MatchOf& match_of) {
  std::vector<Residual> residuals(fit.samples.size());
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    Residual& residual = residuals[i];
    residual.arm = pose.rotation * to_vector(fit.samples[i].position);
    residual.beam = pose.rotation * to_vector(fit.samples[i].beam);
    residual.match = match_of(i, residual.arm + pose.shift);
  }
  for (std::size_t i = 0; i < residuals.size(); ++i)
    weigh(residuals[i], fit.samples[i], fit.scale_mm);
  return residuals;
}

Motion force_of(const std::vector<Residual>& residuals) {
  Motion force{};
  for (const Residual& r : residuals) force += -r.pull * r.match.distance_mm * r.gradient();
  return force;
}

double squared_radius_of(const std::vector<Sample>& samples) {
  double sum = 0;
  for (const Sample& sample : samples)
    sum += sample.weight * squared_length(to_vector(sample.position));
  return sum;
}

Matrix<6> damped_compliance(const std::vector<Residual>& residuals, double squared_radius) {
  Matrix<6> stiffness = stiffness_of(residuals);
  for (int i = 0; i < 6; ++i) stiffness[i][i] += kDamping * (i < 3 ? squared_radius : 1);
  return inverse(stiffness);
}

}  // namespace

Matrix<6> stiffness_of(const std::vector<Residual>& residuals) {
  Matrix<6> stiffness = kLeastStiffness * identity<6>();
  for (const Residual& residual : residuals) {
    const Motion gradient = residual.gradient();
    for (int i = 0; i < 6; ++i) stiffness[i] += residual.pull * gradient[i] * gradient;
  }
  return stiffness;
}

std::vector<Residual> Fit::rough_residuals(const Pose& pose) const {
  return residuals_of(*this, pose,
                      [&](std::size_t, const Vector3& at) { return bone.rough_match(at); });
}

Pose Fit::settled_across(Pose pose, const Motion& held, int steps) const {
  const double squared_radius = squared_radius_of(samples);
  for (int step = 0; step < steps; ++step) {
    const std::vector<Residual> residuals = rough_residuals(pose);
    const Matrix<6> compliance = damped_compliance(residuals, squared_radius);
    const Motion free = compliance * force_of(residuals);
    const Motion yield = compliance * held;
    pose = pose.moved(free - dot(held, free) / dot(held, yield) * yield);
  }
  return pose;
}

std::vector<Residual> Fit::finish(Pose& pose) const {
  const double squared_radius = squared_radius_of(samples);
  const auto size_mm = [&](const Motion& motion) {
    return std::sqrt(squared_length(turn_of(motion)) * squared_radius +
                     squared_length(shift_of(motion)));
  };
  std::vector<Residual> residuals;
  std::vector<Vector3> places(samples.size());
  for (int matching = 0; matching < kMaxMatchings; ++matching) {
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] = pose(to_vector(samples[i].position));
    const std::vector<Match> matches = bone.exact_matches(places);
    residuals =
        residuals_of(*this, pose, [&](std::size_t i, const Vector3&) { return matches[i]; });
    const Matrix<6> compliance = damped_compliance(residuals, squared_radius);
    Motion total{};
    for (int step = 0; step < kStepsPerMatching; ++step) {
      const Motion motion = compliance * force_of(residuals);
      total += motion;
      for (std::size_t i = 0; i < residuals.size(); ++i) {
        residuals[i].match.distance_mm += dot(residuals[i].gradient(), motion);
        weigh(residuals[i], samples[i], scale_mm);
      }
      if (size_mm(motion) < kSettledPerScale * scale_mm) break;
    }
    pose = pose.moved(total);
    if (size_mm(total) < kSamePlanesMm) break;
  }
  return residuals;
}

double noise_scale_mm(const Bone& bone, const std::vector<Sample>& samples, const Pose& pose) {
  std::vector<double> distances;
  for (const Sample& sample : samples) {
    const double distance =
        std::abs(bone.rough_match(pose(to_vector(sample.position))).distance_mm);
    if (distance < kNearMm) distances.push_back(distance);
  }
  if (distances.empty()) return kMaxScaleMm;
  const auto middle = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, middle);
  return std::clamp(kScalePerMedian * *middle, kMinScaleMm, kMaxScaleMm);
}

}  // namespace usbone::detail
