#pragma once
#include "core/check.hpp"
#include "sweep/vectors.hpp"

namespace usbone::detail {

/// No bone, and no scan of one, is smaller. Any in metres is.
inline constexpr double kMinSpanMm = 3;

/// Requires finite coordinates within the limit, of the item that `name` and `index` identify.
inline void check_position(const char* name, std::size_t index, const Vector3& position) {
  for (const double value : position) {
    if (std::abs(value) <= kMaxCoordinateMm) continue;
    if (!std::isfinite(value)) fail(name, " ", index, " is NaN or infinite");
    fail(name, " ", index, " has the coordinate ", value, "; the limit is ", kMaxCoordinateMm,
         " mm from the origin");
  }
}

inline void check_millimetres(const char* name, const Box& box) {
  if (box.longest_side() < kMinSpanMm) {
    fail(name, " spans only ", box.longest_side(),
         " mm. If it is in metres, multiply its coordinates by 1000");
  }
}

/// Requires the last row 0 0 0 1, to the rounding of a file.
inline void check_affine(const char* name, const Matrix4& m) {
  if (!(std::abs(m[12]) + std::abs(m[13]) + std::abs(m[14]) + std::abs(m[15] - 1) <= 4e-4)) {
    fail(name, " must end with the row 0 0 0 1, got ", m[12], " ", m[13], " ", m[14], " ", m[15],
         "; is it transposed?");
  }
}

inline Vector3 column(const Matrix4& m, int index) {
  return {m[index], m[index + 4], m[index + 8]};
}

using Triangle = std::array<Vector3, 3>;

inline Triangle corners(const std::vector<Vector3>& vertices, const Face& face) {
  return {vertices[face[0]], vertices[face[1]], vertices[face[2]]};
}

/// The normal, with the triangle's area as its length.
inline Vector3 area_vector(const Triangle& t) { return 0.5 * cross(t[1] - t[0], t[2] - t[0]); }

/// Around the vertices that faces use.
inline Box bounds(const Mesh& mesh) {
  Box box;
  for (const Face& face : mesh.faces()) {
    for (const std::int32_t index : face) box.add(mesh.vertices()[index]);
  }
  return box;
}

}  // namespace usbone::detail
