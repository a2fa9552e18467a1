#include "registration/verdict.hpp"

#include <iomanip>
#include <locale>
#include <sstream>

namespace usbone::detail {
namespace {

constexpr double kMinLead = 3;
constexpr double kMirrorLead = 2;
constexpr double kFarCloserContest = 2;
constexpr double kMinShareOnBone = 0.3;
constexpr double kMinShareOfNear = 0.7;
// Tracking and the CT's outline leave some misfit, and more in a scan whose passes disagree.
constexpr double kMisfitMm = 0.55;
constexpr double kMisfitPerScatter = 0.7;
constexpr double kMaxGrowth = 0.05;  // Real scans of femurs ask for up to 3%.
constexpr double kMaxErrorMm = 5;

template <class... Parts>
Judgement because(Verdict verdict, const Parts&... parts) {
  std::ostringstream reason;
  reason.imbue(std::locale::classic());
  ((reason << std::fixed << std::setprecision(1)) << ... << parts);
  return {verdict, reason.str()};
}

long percent(double share) { return std::lround(100 * share); }

/// The slide or roll that the scan leaves free, unless a distant pose is far more of a rival.
std::optional<Judgement> free_motion(const std::vector<Rival>& rivals) {
  for (const Rival& rival : rivals) {
    if (is_beaten(rival) || rival.lead > rivals[0].lead + kFarCloserContest) break;
    if (rival.kind == Verdict::slides) {
      return because(rival.kind, "the scan can slide along the bone: scan an end of the bone");
    }
    if (rival.kind == Verdict::rolls) {
      return because(rival.kind, "the scan can roll around the bone: scan an end of the bone, ",
                     "and farther around it");
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_beaten(const Rival& rival) { return rival.lead >= kMinLead; }

Judgement judge(const Evidence& evidence) {
  constexpr const char* kCheckBone = ": check that the CT is of this bone, side and patient";
  if (evidence.lead_on_mirror < -kMirrorLead) {
    return because(Verdict::wrong_side, "the CT's mirror image fits better", kCheckBone);
  }
  if (evidence.share_on_bone < kMinShareOnBone || evidence.share_of_near < kMinShareOfNear) {
    return because(Verdict::poor_fit, "only ", percent(evidence.share_on_bone),
                   "% of the scan lies on the CT's surface", kCheckBone);
  }
  const std::optional<Judgement> loose = free_motion(evidence.rivals);
  if (evidence.misfit_mm > std::hypot(kMisfitMm, kMisfitPerScatter * evidence.scatter_mm) ||
      std::abs(evidence.growth) > kMaxGrowth) {
    // A stretch of shaft says little about its size, so it can end up here on the right bone.
    return because(Verdict::poor_fit, "the scan's shape or size differs from the CT's", kCheckBone,
                   ", that the probe is calibrated, and that the bone did not move",
                   loose ? ". Also, " + loose->reason : "");
  }
  if (loose) return *loose;
  if (const Rival& rival = evidence.rivals[0]; !is_beaten(rival)) {
    return because(
        Verdict::ambiguous, "a pose ", std::lround(rival.apart_mm),
        " mm away fits nearly as well: scan more of the bone, such as an end or a ridge");
  }
  if (!(evidence.mean_error_mm <= kMaxErrorMm)) {
    return because(Verdict::imprecise, "the error may reach ", evidence.mean_error_mm,
                   " mm: scan more of the bone, at places far apart");
  }
  return {Verdict::trusted, ""};
}

}  // namespace usbone::detail
