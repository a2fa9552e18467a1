#pragma once
#include <usbone/export.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace usbone {

using Vector3 = std::array<double, 3>;
using Matrix4 = std::array<double, 16>;  ///< Row-major, for column vectors.
using Face = std::array<std::int32_t, 3>;

/// The limits on geometry. Past one, a call throws std::invalid_argument and names it.
inline constexpr std::size_t kMaxFaces = 10'000'000;
inline constexpr double kMaxMeshSpanMm = 2000.0;
inline constexpr double kMaxCoordinateMm = 100'000.0;

/// Triangles in millimetres. They need not be closed, joined or consistently wound.
class Mesh {
 public:
  /// The empty mesh.
  Mesh() = default;

  /// Triangles without area are harmless among others, as most real meshes have a few.
  /// @throws std::invalid_argument for a vertex that is not finite, an index that names no
  ///         vertex, faces of which none has an area, or a size past a limit.
  USBONE_API Mesh(std::vector<Vector3> vertices, std::vector<Face> faces);

  [[nodiscard]] const std::vector<Vector3>& vertices() const { return vertices_; }
  [[nodiscard]] const std::vector<Face>& faces() const { return faces_; }
  [[nodiscard]] double area_mm2() const { return area_mm2_; }

 private:
  std::vector<Vector3> vertices_;
  std::vector<Face> faces_;
  double area_mm2_ = 0;
};

/// Lets a reader refuse a mesh from its header.
/// @throws std::invalid_argument past the limit.
USBONE_API void check_face_count(std::size_t faces);

/// @throws std::invalid_argument unless the mesh has faces and is large enough to be a bone in
///         millimetres. One in metres is not.
USBONE_API void check_bone(const Mesh& bone);

}  // namespace usbone
