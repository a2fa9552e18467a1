#include <optional>

#include "sweep/meshing.hpp"
#include "sweep/voxels.hpp"

namespace usbone::detail {
namespace {

constexpr double kMinConfidence = 0.3;
constexpr std::int64_t kMaxViews = 16;  // A probe at rest adds nothing new.
// A disc takes the first of these radii within which other frames lie beside its own.
constexpr std::array kRadiiMm{3.0, 4.5, 6.5};
// Seen along the beam, one frame's points form a line. This RMS width, per radius, is a sheet's.
constexpr double kMinWidth = 0.17;
constexpr double kMaxThickness = 0.25;  // RMS, per radius.
constexpr double kMaxOffsetMm = 1.2;    // Of a point from its neighbours' plane.
constexpr double kMinFacingCosine = 0.2;

double weight_of(const SweepPoint& point) {
  return point.confidence * static_cast<double>(std::min(point.views, kMaxViews));
}

/// The least variance in any direction across `beam`.
double least_variance_across(const Matrix<3>& covariance, const Vector3& beam) {
  const Matrix<3> axes = axes_around(beam);
  const Matrix<3> c = axes * covariance * transposed(axes);
  return (c[0][0] + c[1][1]) / 2 - std::sqrt(square((c[0][0] - c[1][1]) / 2) + square(c[0][1]));
}

std::optional<Disc> disc_at(const SweepPoint& point, const Buckets<SweepPoint>& points) {
  for (const double radius : kRadiiMm) {
    Moments around;
    points.for_each_near(point.position, radius, [&](const SweepPoint& other, const Vector3& to) {
      if (dot(other.direction, point.direction) < kSameFaceCosine) return;
      around.add(to, weight_of(other) * square(1 - squared_length(to) / square(radius)));
    });
    const Matrix<3> covariance = around.covariance();
    if (least_variance_across(covariance, point.direction) < square(kMinWidth * radius)) continue;

    const auto [variances, axes] = eigensystem(covariance);
    const double facing = dot(axes[0], point.direction);
    const Vector3 normal = facing < 0 ? axes[0] : -axes[0];
    const double offset = dot(normal, around.mean());
    if (variances[0] > square(kMaxThickness * radius) || std::abs(offset) > kMaxOffsetMm ||
        std::abs(facing) < kMinFacingCosine) {
      break;
    }
    return Disc{point.position + offset * normal, normal, radius, weight_of(point),
                point.confidence};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Disc> fit_discs(const std::vector<SweepPoint>& points) {
  std::vector<SweepPoint> confident;
  std::ranges::copy_if(points, std::back_inserter(confident),
                       [](const SweepPoint& point) { return point.confidence >= kMinConfidence; });
  const Buckets<SweepPoint> buckets(confident, kRadiiMm[1]);
  std::vector<Disc> discs;
  for (const SweepPoint& point : buckets.items()) {
    if (const std::optional<Disc> disc = disc_at(point, buckets)) discs.push_back(*disc);
  }
  return discs;
}

}  // namespace usbone::detail
