#pragma once
#include "registration/descent.hpp"
#include "registration/surfels.hpp"
#include "sweep/voxels.hpp"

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
  [[nodiscard]] std::vector<Match> exact_matches(const std::vector<Vector3>& points) const;

  /// To about a tenth, from one read of memory.
  [[nodiscard]] Match rough_match(const Vector3& point) const {
    const Voxel voxel = fine_.voxel_at(point);
    const auto cell = static_cast<std::uint32_t>(fine_.packed[fine_.index_of(voxel)]);
    const auto field = [&](int skip, int bits) {
      return static_cast<std::int32_t>(cell << skip) >> (32 - bits);
    };
    Vector3 normal;
    for (int i = 0; i < 3; ++i) {
      const int skip = PlaneGrid::kDistanceBits + i * PlaneGrid::kNormalBits;
      normal[i] = field(skip, PlaneGrid::kNormalBits) * (1.0 / PlaneGrid::kNormalSteps);
    }
    const double at_centre = field(0, PlaneGrid::kDistanceBits) * (1.0 / PlaneGrid::kStepsPerMm);
    return {at_centre + dot(normal, point - fine_.centre_of(voxel)), normal, (cell & 1) == 0};
  }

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

    /// The nearest cell.
    [[nodiscard]] Voxel voxel_at(const Vector3& point) const {
      const Vector3 at = (1 / cell_mm) * (point - origin);
      Voxel voxel;
      for (int i = 0; i < 3; ++i) {
        voxel[i] = static_cast<int>(std::min(std::max(0.0, at[i] + 0.5), size[i] - 1.0));
      }
      return voxel;
    }
    [[nodiscard]] int index_of(const Voxel& v) const {
      return (v[2] * size[1] + v[1]) * size[0] + v[0];
    }
    [[nodiscard]] Vector3 centre_of(const Voxel& v) const {
      return origin + cell_mm * to_vector(v);
    }
    [[nodiscard]] PlaneGrid planes() const;
  };

  void link_neighbours();
  [[nodiscard]] Grid grid_around(double least_cell_mm, double margin_mm, double cells) const;
  void spread_nearest(Grid& grid) const;
  /// The nearest surfel that a walk downhill from `surfel` reaches.
  [[nodiscard]] int walk(int surfel, const Vector3& point) const;
  [[nodiscard]] Match match(int surfel, const Vector3& point) const;

  Vector3 centre_{};
  Matrix<3> covariance_{};
  double area_mm2_;
  double spacing_mm_;
  std::vector<Surfel> surfels_;
  std::vector<std::array<float, 3>> places_;  // The surfels' positions again, packed for walks.
  std::vector<int> neighbours_;
  std::vector<int> neighbour_starts_;
  Grid coarse_;
  Grid fine_;
};

}  // namespace usbone::detail
