#include <usbone/registration.hpp>

#include "registration/uncertainty.hpp"
#include "registration/verdict.hpp"
#include "sweep/coordinates.hpp"

namespace usbone {

using namespace detail;

namespace {

constexpr double kRigidTolerance = 0.02;  // Allows for a matrix that was printed and typed back.

Pose pose_of(const Matrix4& m) {
  return {transposed(Matrix<3>{column(m, 0), column(m, 1), column(m, 2)}), column(m, 3)};
}

/// The nearby true rotation, without the rounding of a file or of single precision.
Matrix<3> squared_up(const Matrix<3>& rotation) {
  const Vector3 first = unit(rotation[0]);
  const Vector3 third = unit(cross(first, rotation[1]));
  return {first, cross(third, first), third};
}

void check_rigid(const Matrix4& start) {
  if (!std::ranges::all_of(start, [](double value) { return std::isfinite(value); })) {
    fail("start contains NaN or infinite values");
  }
  check_affine("start", start);
  check_position("start's column", 3, column(start, 3));
  const Matrix<3> rotation = pose_of(start).rotation;
  const Matrix<3> difference = rotation - squared_up(rotation);
  if (!(trace(difference * transposed(difference)) < square(kRigidTolerance)) ||
      length(cross(rotation[0], rotation[1])) < 0.5) {
    fail("start must be rigid: a rotation and a shift, with no scale, shear or mirror");
  }
}

}  // namespace

double Registration::error_mm(const Vector3& target) const {
  if (!std::isfinite(length(target))) fail("a target is NaN or infinite");
  if (verdict == Verdict::poor_fit || verdict == Verdict::wrong_side) return HUGE_VAL;
  Matrix<6> spread;
  for (std::size_t i = 0; i < covariance.size(); ++i) spread[i / 6][i % 6] = covariance[i];
  double farthest = 0;
  const Pose chosen = pose_of(matrix);
  for (const Matrix4& rival : rivals) {
    farthest = std::max(farthest, length(chosen(pose_of(rival).inverted()(target)) - target));
  }
  return farthest + error_bound_mm(spread, target - centre);
}

struct Registrar::Impl {
  Pool pool;
  Bone bone;

  Impl(const Mesh& mesh, int threads) : pool(threads), bone(mesh) {}

  [[nodiscard]] Matrix4 matrix_of(const Pose& pose, const Scan& scan) const {
    const Matrix<3> r = squared_up(pose.rotation);
    const Vector3 t = pose.shift + bone.centre() - r * scan.centre();
    return {r[0][0], r[0][1], r[0][2], t[0], r[1][0], r[1][1], r[1][2], t[1],
            r[2][0], r[2][1], r[2][2], t[2], 0,       0,       0,       1};
  }

  void measure_points(const Cloud& cloud, double inlier_mm, Registration& result) const {
    Pose to_bone = pose_of(result.matrix);
    to_bone.shift = to_bone.shift - bone.centre();
    result.distances_mm.resize(cloud.size);
    result.inliers.resize(cloud.size);
    double squares = 0;
    double inliers = 0;
    for (std::size_t i = 0; i < cloud.size; ++i) {
      const Match match = bone.rough_match(to_bone(cloud.position(i)));
      const bool seen =
          cloud.swept == nullptr || match.faces(to_bone.rotation * cloud.swept[i].direction);
      const bool inlier = seen && std::abs(match.distance_mm) <= inlier_mm;
      result.distances_mm[i] = static_cast<float>(std::abs(match.distance_mm));
      result.inliers[i] = static_cast<std::uint8_t>(inlier);
      squares += inlier ? square(match.distance_mm) : 0;
      inliers += static_cast<double>(inlier);
    }
    result.residual_mm = std::sqrt(squares / std::max(inliers, 1.0));
  }

  Registration operator()(const Cloud& cloud, const std::optional<Matrix4>& start) {
    if (start) check_rigid(*start);
    const Scan scan(cloud, bone.area_mm2());
    std::optional<Pose> guess;
    if (start) {
      const Pose given = pose_of(*start);
      guess = {squared_up(given.rotation), given(scan.centre()) - bone.centre()};
    }
    const auto attempt = [&](bool brief) {
      return examine(bone, scan, search(bone, scan, guess, brief, pool), guess);
    };
    Evidence evidence = attempt(guess.has_value());
    // The guess may have been wrong.
    if (guess && judge(evidence).verdict != Verdict::trusted) evidence = attempt(false);
    auto [verdict, reason] = judge(evidence);

    Registration result;
    result.matrix = matrix_of(evidence.pose, scan);
    result.verdict = verdict;
    result.reason = std::move(reason);
    result.centre = evidence.pose.shift + bone.centre();
    for (std::size_t i = 0; i < result.covariance.size(); ++i) {
      result.covariance[i] = evidence.covariance[i / 6][i % 6];
    }
    for (const Rival& rival : evidence.rivals) {
      if (!is_beaten(rival)) result.rivals.push_back(matrix_of(rival.pose, scan));
    }
    result.mean_error_mm = bone.mean_over_surface(
        [&](const Vector3& point) { return result.error_mm(point + bone.centre()); });
    measure_points(cloud, evidence.inlier_mm, result);
    return result;
  }
};

Registrar::Registrar(const Mesh& bone, int threads) {
  check_bone(bone);
  impl_ = std::make_unique<Impl>(bone, threads);
}

Registrar::Registrar(Registrar&&) noexcept = default;
Registrar& Registrar::operator=(Registrar&&) noexcept = default;
Registrar::~Registrar() = default;

Registration Registrar::operator()(const Sweep& sweep, const std::optional<Matrix4>& start) {
  return (*impl_)({.swept = sweep.points().data(), .size = sweep.points().size()}, start);
}

Registration Registrar::operator()(const Vector3* points, std::size_t count,
                                   const std::optional<Matrix4>& start) {
  if (points == nullptr && count > 0) fail("points is a null pointer");
  return (*impl_)({.bare = points, .size = count}, start);
}

}  // namespace usbone
