#pragma once
#include "sweep/vectors.hpp"

namespace usbone::detail {

/// A small rigid motion: a rotation vector in radians, and then a shift in millimetres.
using Motion = Vector<6>;

inline Vector3 turn_of(const Motion& motion) { return {motion[0], motion[1], motion[2]}; }
inline Vector3 shift_of(const Motion& motion) { return {motion[3], motion[4], motion[5]}; }

/// The matrix that takes `b` to `cross(a, b)`.
inline Matrix<3> cross_matrix(const Vector3& a) {
  return {{{0, -a[2], a[1]}, {a[2], 0, -a[0]}, {-a[1], a[0], 0}}};
}

/// The matrix that takes a Motion to the displacement of a point at `arm` from its centre.
inline Matrix<3, 6> displacement_matrix(const Vector3& arm) {
  return {{{0, arm[2], -arm[1], 1, 0, 0},
           {-arm[2], 0, arm[0], 0, 1, 0},
           {arm[1], -arm[0], 0, 0, 0, 1}}};
}

/// Where a scan lies on the bone, with both centred. In a mirrored pose, `rotation` also reflects.
struct Pose {
  Matrix<3> rotation = identity<3>();
  Vector3 shift{};

  Vector3 operator()(const Vector3& point) const { return rotation * point + shift; }

  [[nodiscard]] Pose inverted() const {
    const Matrix<3> back = transposed(rotation);
    return {back, -(back * shift)};
  }

  /// After a screw motion about the scan's centre, so that a roll about a shaft stays on it.
  [[nodiscard]] Pose moved(const Motion& motion) const {
    const double angle = std::max(length(turn_of(motion)), 1e-4);
    const Matrix<3> once = cross_matrix(turn_of(motion));
    const Matrix<3> twice = once * once;
    const double a = std::sin(angle) / angle;
    const double b = (1 - std::cos(angle)) / square(angle);
    const double c = (1 - a) / square(angle);
    return {(identity<3>() + a * once + b * twice) * rotation,
            shift + (identity<3>() + b * once + c * twice) * shift_of(motion)};
  }
};

/// The mean squared distance between where two poses put centred points of this covariance.
inline double squared_gap(const Pose& a, const Pose& b, const Matrix<3>& covariance) {
  double sum = squared_length(a.shift - b.shift);
  for (int row = 0; row < 3; ++row) {
    const Vector3 difference = a.rotation[row] - b.rotation[row];
    sum += dot(difference, covariance * difference);
  }
  return sum;
}

/// Term `index` of a sequence that spreads evenly over [0, 1). Different `dimension`s, below 7,
/// spread evenly together. All "random" choices come from here, so results repeat everywhere.
inline double evenly(std::size_t index, int dimension) {
  constexpr std::array kSteps{0.6180339887498949, 0.4142135623730951, 0.7320508075688772,
                              0.6457513110645907, 0.3166247903553998, 0.6055512754639891,
                              0.1231056256176606};
  const double value = 0.5 + static_cast<double>(index) * kSteps[dimension];
  return value - static_cast<double>(static_cast<std::int64_t>(value));
}

}  // namespace usbone::detail
