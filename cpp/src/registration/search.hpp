#pragma once
#include <optional>

#include "core/pool.hpp"
#include "registration/bone.hpp"
#include "registration/pose.hpp"
#include "registration/scan.hpp"

namespace usbone::detail {

/// The poses at which a scan settles on a bone, best first and each unlike the others.
struct Finalists {
  std::vector<Pose> poses;
  std::vector<Pose> mirrored;  ///< The same for the scan's mirror image.
  double scale_mm;             ///< Of the robust loss, to suit the scan's noise.
};

/// Descends from thousands of starts on a few points, and from ever fewer on ever more.
/// @param brief Takes fewer starts away from the guess, the larger the scan is.
Finalists search(const Bone& bone, const Scan& scan, const std::optional<Pose>& guess, bool brief,
                 Pool& pool);

}  // namespace usbone::detail
