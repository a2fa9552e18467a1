#include <usbone/mesh.hpp>

#include "sweep/coordinates.hpp"

namespace usbone {

using namespace detail;

Mesh::Mesh(std::vector<Vector3> vertices, std::vector<Face> faces)
    : vertices_(std::move(vertices)), faces_(std::move(faces)) {
  check_face_count(faces_.size());
  for (std::size_t i = 0; i < vertices_.size(); ++i) check_position("vertex", i, vertices_[i]);
  for (std::size_t i = 0; i < faces_.size(); ++i) {
    for (const std::int32_t index : faces_[i]) {
      if (index < 0 || static_cast<std::size_t>(index) >= vertices_.size()) {
        fail("face ", i, " names vertex ", index, ", but the mesh has ", vertices_.size(),
             " vertices, counted from 0");
      }
    }
    area_mm2_ += length(area_vector(corners(vertices_, faces_[i])));
  }
  if (faces_.empty()) return;
  const double span = bounds(*this).longest_side();
  if (span > kMaxMeshSpanMm) {
    fail("the mesh spans ", span, " mm; the limit is ", kMaxMeshSpanMm, " mm (2 m)");
  }
  constexpr double kRounding = 1e-6;  // What single precision leaves of a line's width.
  if (area_mm2_ <= kRounding * square(span)) {
    fail("the mesh has no area: its triangles are degenerate");
  }
}

void check_face_count(std::size_t faces) {
  if (faces > kMaxFaces) {
    fail("the mesh has ", faces, " faces; the limit is ", kMaxFaces, " (10 million)");
  }
}

void check_bone(const Mesh& bone) {
  if (bone.faces().empty()) fail("the bone's mesh is empty: it has no faces");
  check_millimetres("the bone's mesh", bounds(bone));
}

}  // namespace usbone
