#pragma once
#include <vector>

#include "sweep/vectors.hpp"

namespace usbone::detail {

/// A small flat piece of the bone's surface.
struct Surfel {
  Vector3 position;
  Vector3 normal;  ///< Outwards.
  bool two_sided;  ///< Both faces can be seen, as on a thin plate or an open mesh.
};

/// One surfel for each cube of side `spacing_mm` that the mesh passes through, relative to
/// `origin`, with neighbours near each other in the list. Their normals point either way.
std::vector<Surfel> sample_surface(const Mesh& mesh, const Vector3& origin, double spacing_mm);

/// Turns each normal to the side from which the surfel can be seen, and drops those that cannot be
/// seen from outside at all, such as a marrow cavity's. The mesh's winding plays no part.
void orient_outwards(std::vector<Surfel>& surfels, double spacing_mm);

}  // namespace usbone::detail
