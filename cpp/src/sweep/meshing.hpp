#pragma once
#include <usbone/sweep.hpp>
#include <vector>

// From a sweep's points to its surface, in two steps.
namespace usbone::detail {

/// Beams that meet at a larger angle may have seen the two faces of a thin bone.
inline constexpr double kSameFaceCosine = -0.3;

/// A piece of the tangent plane at one point of a sweep.
struct Disc {
  Vector3 position;
  Vector3 normal;    ///< Towards the probe.
  double radius_mm;  ///< Enough to reach the neighbouring frames.
  double weight;
  double confidence;
};

/// A disc for each point that, with other frames' points, lies on a sheet that faces the probe.
std::vector<Disc> fit_discs(const std::vector<SweepPoint>& points);

/// The surface that blends the discs, as far as their centres enclose it.
Mesh mesh_of(const std::vector<Disc>& discs);

}  // namespace usbone::detail
