#include "registration/fit.hpp"

namespace usbone::detail {
namespace {

constexpr double kMinScaleMm = 1.0;
constexpr double kMaxScaleMm = 3.5;
constexpr double kNearMm = 5;          // Samples beyond this say nothing of the noise.
constexpr double kScalePerMedian = 4;  // About 2.7 standard deviations.

constexpr double kLeastStiffness = 1e-7;
constexpr double kSettledMm = 0.005;

}  // namespace

std::vector<Residual> Fit::residuals(const Pose& pose) const {
  std::vector<Residual> residuals;
  residuals.reserve(samples.size());
  for (const Sample& sample : samples) {
    const Vector3 arm = pose.rotation * to_vector(sample.position);
    const Vector3 beam = pose.rotation * to_vector(sample.beam);
    const Match match = precision == Precision::exact ? bone.match(arm + pose.shift)
                                                      : bone.rough_match(arm + pose.shift);
    const double closeness = match.faces(beam) ? 1 / (1 + square(match.distance_mm / scale_mm)) : 0;
    residuals.push_back({arm, beam, match, closeness, sample.weight * square(closeness)});
  }
  return residuals;
}

Matrix<6> stiffness_of(const std::vector<Residual>& residuals) {
  Matrix<6> stiffness = kLeastStiffness * identity<6>();
  for (const Residual& residual : residuals) {
    const Motion gradient = residual.gradient();
    for (int i = 0; i < 6; ++i) stiffness[i] += residual.pull * gradient[i] * gradient;
  }
  return stiffness;
}

Pose Fit::refined(Pose pose, int steps, const Motion& held) const {
  for (int step = 0; step < steps; ++step) {
    const std::vector<Residual> now = residuals(pose);
    Motion force{};
    double squared_arm = 0;
    for (std::size_t i = 0; i < now.size(); ++i) {
      force += -now[i].pull * now[i].match.distance_mm * now[i].gradient();
      squared_arm += samples[i].weight * squared_length(now[i].arm);
    }
    // A little damping keeps a free slide or roll from running away.
    constexpr double kDamping = 1e-4;
    Matrix<6> stiffness = stiffness_of(now);
    for (int i = 0; i < 6; ++i) stiffness[i][i] += kDamping * (i < 3 ? squared_arm : 1);
    const Matrix<6> compliance = inverse(stiffness);
    Motion motion = compliance * force;
    if (const Motion yield = compliance * held; dot(held, yield) > 0) {
      motion = motion - dot(held, motion) / dot(held, yield) * yield;
    }
    pose = pose.moved(motion);
    const double moved =
        squared_length(turn_of(motion)) * squared_arm + squared_length(shift_of(motion));
    if (moved < square(kSettledMm)) break;
  }
  return pose;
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
