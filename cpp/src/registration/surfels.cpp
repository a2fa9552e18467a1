#include "registration/surfels.hpp"

#include <numbers>

#include "registration/pose.hpp"
#include "sweep/coordinates.hpp"
#include "sweep/voxels.hpp"

namespace usbone::detail {
namespace {

constexpr double kSamplesPerSurfel = 6;

constexpr int kViewAxes = 32;      // Each is looked along from both ends.
constexpr double kPixelsWide = 2;  // In spacings, so that nothing shows between surfels.
constexpr double kMinViewCosine = 0.3;
constexpr double kTwoSidedShare = 0.35;  // Of the views of the better seen face.

/// Calls `visit(point, area)` for points spread evenly over a triangle, about `each_mm2` apart.
template <class Visit>
void sample_triangle(Triangle t, double area_mm2, double each_mm2, const Visit& visit) {
  // Rows run from the sharpest corner, which suits a sliver.
  const auto opposite = [&](int i) { return squared_length(t[(i + 1) % 3] - t[(i + 2) % 3]); };
  std::swap(t[0], t[std::ranges::min(std::array{0, 1, 2}, {}, opposite)]);
  const int count = static_cast<int>(area_mm2 / each_mm2) + 1;
  for (int i = 0; i < count; ++i) {
    const Vector3 on_base = t[1] + evenly(i, 0) * (t[2] - t[1]);
    visit(t[0] + std::sqrt((i + 0.5) / count) * (on_base - t[0]), area_mm2 / count);
  }
}

Vector3 view_axis(int index) {
  const double z = (index + 0.5) / kViewAxes;
  const double angle = 2 * std::numbers::pi * evenly(index, 0);
  const double radius = std::sqrt(1 - square(z));
  return {radius * std::cos(angle), radius * std::sin(angle), z};
}

/// The lowest and highest surface in each pixel of a parallel projection.
class DepthMap {
 public:
  DepthMap(double radius_mm, double pixel_mm)
      : pixel_mm_(pixel_mm), half_(static_cast<int>(radius_mm / pixel_mm) + 2) {}

  /// Adds to each surfel's views, from behind and from in front, those along `axis`.
  void look(const Vector3& axis, const std::vector<Surfel>& surfels,
            std::vector<Vector<2>>& views) {
    const Matrix<3> axes = (1 / pixel_mm_) * axes_around(axis);
    ranges_.assign(4 * static_cast<std::size_t>(half_) * half_, {HUGE_VALF, -HUGE_VALF});
    hits_.clear();
    for (const Surfel& surfel : surfels) {
      const Hit hit = hits_.emplace_back(project(axes * surfel.position, axes * surfel.normal));
      Range& range = ranges_[hit.pixel];
      range = {std::min(range.low, hit.height), std::max(range.high, hit.height)};
    }
    constexpr float kTolerance = 0.35F;  // In pixels.
    for (std::size_t i = 0; i < surfels.size(); ++i) {
      const auto [pixel, height, cosine] = hits_[i];
      const double view = std::abs(cosine) > kMinViewCosine ? std::abs(cosine) : 0;
      views[i][cosine > 0 ? 1 : 0] += height > ranges_[pixel].high - kTolerance ? view : 0;
      views[i][cosine > 0 ? 0 : 1] += height < ranges_[pixel].low + kTolerance ? view : 0;
    }
  }

 private:
  struct Range {
    float low, high;
  };
  struct Hit {
    int pixel;
    float height;  // Of the surfel's plane over the pixel's centre, so that a slope hides nothing.
    float cosine;
  };

  [[nodiscard]] Hit project(const Vector3& at, const Vector3& normal) const {
    const int x = floor_to_int(at[0]);
    const int y = floor_to_int(at[1]);
    const double cosine = normal[2] * pixel_mm_;
    const double fall = normal[0] * (x + 0.5 - at[0]) + normal[1] * (y + 0.5 - at[1]);
    const double height = at[2] - (std::abs(cosine) > kMinViewCosine ? fall / normal[2] : 0);
    return {(y + half_) * 2 * half_ + x + half_, static_cast<float>(height),
            static_cast<float>(cosine)};
  }

  double pixel_mm_;
  int half_;
  std::vector<Range> ranges_;
  std::vector<Hit> hits_;
};

}  // namespace

std::vector<Surfel> sample_surface(const Mesh& mesh, const Vector3& origin, double spacing_mm) {
  struct Sums {
    std::uint64_t order;
    double area = 0;
    Vector3 position{};
    Vector3 normal{};
  };
  std::vector<Sums> sums;
  VoxelMap voxels;
  for (const Face& face : mesh.faces()) {
    const Triangle triangle = corners(mesh.vertices(), face);
    const Vector3 normal = area_vector(triangle);
    const double face_area = length(normal);
    if (!(face_area > 1e-12)) continue;
    const double each_mm2 = square(spacing_mm) / kSamplesPerSurfel;
    sample_triangle(triangle, face_area, each_mm2, [&](const Vector3& point, double area) {
      const Voxel voxel = voxel_at(point - origin, spacing_mm);
      const std::size_t index = voxels.find_or_add(voxel);
      if (index == sums.size()) sums.push_back({curve_position(voxel)});
      Sums& sum = sums[index];
      sum.area += area;
      sum.position += area * (point - origin);
      sum.normal += (dot(sum.normal, normal) < 0 ? -area : area) / face_area * normal;
    });
  }
  if (sums.empty()) fail("the mesh has no area: its triangles are degenerate");
  std::ranges::sort(sums, {}, &Sums::order);
  std::vector<Surfel> surfels;
  surfels.reserve(sums.size());
  for (const Sums& sum : sums) {
    surfels.push_back({(1 / sum.area) * sum.position, unit(sum.normal), false});
  }
  return surfels;
}

void orient_outwards(std::vector<Surfel>& surfels, double spacing_mm) {
  double radius_mm = 0;
  for (const Surfel& surfel : surfels) radius_mm = std::max(radius_mm, length(surfel.position));
  DepthMap depths(radius_mm, kPixelsWide * spacing_mm);
  std::vector<Vector<2>> views(surfels.size());
  for (int axis = 0; axis < kViewAxes; ++axis) depths.look(view_axis(axis), surfels, views);

  std::size_t kept = 0;
  for (std::size_t i = 0; i < surfels.size(); ++i) {
    const auto [behind, in_front] = views[i];
    if (behind + in_front == 0) continue;
    surfels[kept++] = {
        .position = surfels[i].position,
        .normal = in_front >= behind ? surfels[i].normal : -surfels[i].normal,
        .two_sided = std::min(behind, in_front) > kTwoSidedShare * std::max(behind, in_front)};
  }
  if (kept == 0) fail("no part of the mesh is a surface that can be seen from outside");
  surfels.resize(kept);
}

}  // namespace usbone::detail
