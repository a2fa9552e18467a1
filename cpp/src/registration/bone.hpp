#pragma once
#include "registration/descent.hpp"
#include "registration/surfels.hpp"

namespace usbone::detail {

/// How a point lies to the bone.
struct Match {
  double distance_mm;  ///< Negative inside.
  Vector3 normal;      ///< The direction in which the distance grows.
  bool two_sided;

  /// Whether a beam, or the zero vector for an unknown one, could have seen this face.
  [[nodiscard]] bool faces(const Vector3& beam) const {
    return two_sided || dot(normal, beam) <= kFacingAwayCosine;
  }
};

/// A bone's outer surface, centred on its own centroid and prepared for quick queries.
class Bone {
 public:
  explicit Bone(const Mesh& mesh);

  [[nodiscard]] const Vector3& centre() const { return centre_; }  ///< In the mesh's coordinates.
  [[nodiscard]] const Matrix<3>& covariance() const { return covariance_; }
  [[nodiscard]] double area_mm2() const { return area_mm2_; }

  /// The surfel a `share`, from 0 to below 1, of the way along a curve over the whole surface.
  [[nodiscard]] const Surfel& surfel_at(double share) const {
    return surfels_[static_cast<std::size_t>(share * static_cast<double>(surfels_.size()))];
  }

  /// The mean of `value(point)`.
  template <class Value>
  [[nodiscard]] double mean_over_surface(const Value& value) const {
    constexpr int kPoints = 128;
    double sum = 0;
    for (int i = 0; i < kPoints; ++i) sum += value(surfel_at((i + 0.5) / kPoints).position);
    return sum / kPoints;
  }

  /// To some hundredths of a millimetre.
  [[nodiscard]] Match match(const Vector3& point) const;
  /// To about a tenth, and several times as fast.
  [[nodiscard]] Match rough_match(const Vector3& point) const;

  /// Small enough to stay in the cache while poses land all over it.
  [[nodiscard]] PlaneGrid coarse_planes() const { return coarse_.planes(); }
  [[nodiscard]] PlaneGrid fine_planes() const { return fine_.planes(); }

 private:
  struct Grid {
    Vector3 origin{};
    double cell_mm = 0;
    std::array<int, 3> size{};
    std::vector<int> nearest;  // A surfel for each cell.
    std::vector<std::int32_t> packed;

    [[nodiscard]] std::size_t cell_at(const Vector3& point) const;
    [[nodiscard]] PlaneGrid planes() const;
  };

  void link_neighbours();
  [[nodiscard]] Grid grid_around(double least_cell_mm, double margin_mm, double cells) const;
  void spread_nearest(Grid& grid) const;
  /// The nearest surfel that a walk downhill from `surfel` reaches.
  [[nodiscard]] int walk(int surfel, const Vector3& point) const;
  /// @param radius_mm How far the surfel's plane stands for the surface.
  [[nodiscard]] Match match(int surfel, const Vector3& point, double radius_mm) const;

  Vector3 centre_{};
  Matrix<3> covariance_{};
  double area_mm2_;
  double spacing_mm_;
  std::vector<Surfel> surfels_;
  std::vector<int> neighbours_;
  std::vector<int> neighbour_starts_;
  Grid coarse_;
  Grid fine_;
};

}  // namespace usbone::detail
