#pragma once
#include <usbone/registration.hpp>

#include "registration/search.hpp"

namespace usbone::detail {

/// Another pose, beside the chosen one.
struct Rival {
  Pose pose;
  double apart_mm;  ///< RMS over the bone.
  double lead;      ///< The chosen pose's, in standard errors. Negative if this one fits better.
  Verdict kind;     ///< What the scan suffers from if the lead is too small.
};

/// The finished pose, and all that speaks for or against it.
struct Evidence {
  Pose pose;
  Matrix<6> covariance;
  double inlier_mm;
  double share_on_bone;   ///< Of the whole scan, which may take in other bones.
  double share_of_near;   ///< The same, of the part in or near this bone.
  double misfit_mm;       ///< The RMS of each patch's mean distance: shape, and not noise.
  double scatter_mm;      ///< Of the points within a patch.
  double growth;          ///< The share by which the scan would have to grow, to fit best.
  double lead_on_mirror;  ///< As Rival::lead.
  double mean_error_mm;
  std::vector<Rival> rivals;  ///< The closest contest first.
};

Evidence examine(const Bone& bone, const Scan& scan, const Finalists& finalists,
                 const std::optional<Pose>& guess);

/// Whether the scan can tell the chosen pose from this one.
bool is_beaten(const Rival& rival);

struct Judgement {
  Verdict verdict;
  std::string reason;
};

Judgement judge(const Evidence& evidence);

}  // namespace usbone::detail
