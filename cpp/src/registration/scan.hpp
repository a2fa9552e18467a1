#pragma once
#include <usbone/sweep.hpp>
#include <vector>

#include "registration/descent.hpp"
#include "sweep/vectors.hpp"

namespace usbone::detail {

/// A caller's points: those of a sweep, or bare ones.
struct Cloud {
  const SweepPoint* swept = nullptr;
  const Vector3* bare = nullptr;
  std::size_t size = 0;

  [[nodiscard]] const Vector3& position(std::size_t i) const {
    return swept != nullptr ? swept[i].position : bare[i];
  }
};

inline Vector3 to_vector(const float (&v)[3]) { return {v[0], v[1], v[2]}; }

/// The ways in which points are grouped, because a group's points may share an error.
enum Grouping : std::uint8_t { kPatch, kRegion, kFrame, kStretch, kGroupings };

/// A cloud, centred, and weighted so that each part of the surface counts by its area and not by
/// the time that the probe spent on it.
class Scan {
 public:
  /// @param bone_mm2 The area of the bone, which if it is small is divided into smaller patches.
  /// @throws std::invalid_argument for too few points, or one that is not finite.
  Scan(const Cloud& cloud, double bone_mm2);

  [[nodiscard]] const Vector3& centre() const { return centre_; }  ///< In the cloud's coordinates.
  [[nodiscard]] const Matrix<3>& covariance() const { return covariance_; }
  [[nodiscard]] double radius_mm() const { return std::sqrt(trace(covariance_)); }  ///< RMS.
  [[nodiscard]] bool tracked() const { return tracked_; }  ///< Whether it has beams and frames.

  /// At most `count` samples, spread over the whole scan.
  [[nodiscard]] std::vector<Sample> samples(int count) const;

  /// Groups are numbered from 0. An untracked scan has one frame and one stretch of time.
  [[nodiscard]] int groups(Grouping grouping) const { return group_counts_[grouping]; }
  [[nodiscard]] int group_of(const Sample& sample, Grouping grouping) const {
    return points_[sample.source].groups[grouping];
  }

  /// As SweepPoint::travel, in a tracked scan.
  [[nodiscard]] const Vector3& travel_of(const Sample& sample) const {
    return cloud_.swept[points_[sample.source].source].travel;
  }

 private:
  struct Point {
    Vector3 position;
    std::size_t source;
    double weight;
    std::array<int, kGroupings> groups;
  };

  void choose_points();
  void even_out_weights();
  void group_by_place(double patch_mm);
  void group_by_time();

  Cloud cloud_;
  bool tracked_;
  Vector3 centre_{};
  Matrix<3> covariance_{};
  std::vector<Point> points_;  // Patch by patch.
  std::vector<double> running_weights_;
  std::array<int, kGroupings> group_counts_{1, 1, 1, 1};
};

}  // namespace usbone::detail
