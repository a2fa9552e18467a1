#pragma once
#include <memory>
#include <optional>
#include <string>
#include <usbone/sweep.hpp>
#include <vector>

namespace usbone {

inline constexpr std::size_t kMinScanPoints = 20;

/// Whether a registration may be used and, if not, why.
enum class Verdict : std::uint8_t {
  trusted,
  poor_fit,    ///< Too little of the scan lies on the CT, as with the wrong bone.
  wrong_side,  ///< The CT's mirror image fits better.
  slides,      ///< The scan leaves a slide free.
  rolls,       ///< The scan leaves a roll free.
  ambiguous,   ///< A distant pose fits nearly as well.
  imprecise,   ///< The pose is unique, but the scan is too small or too noisy to fix it.
};

/// The best rigid fit of a scan to a bone. It is given whatever the verdict.
struct Registration {
  Matrix4 matrix{};  ///< From the scan's millimetres to the CT's.
  Verdict verdict = Verdict::poor_fit;
  std::string reason;  ///< What is wrong and what to do about it; empty if trusted.

  std::vector<float> distances_mm;    ///< From each point of the scan to the bone's outer surface.
  std::vector<std::uint8_t> inliers;  ///< 1 for each point that lies on the bone, and otherwise 0.
  double residual_mm = 0;             ///< The inliers' RMS distance. It is no measure of error.
  double mean_error_mm = 0;           ///< The mean of `error_mm` over the bone's surface.

  /// The pose's uncertainty, for a small motion of the registered scan in the CT's space: a
  /// rotation vector in radians about `centre`, and then a shift in millimetres. Row-major, 6x6.
  std::array<double, 36> covariance{};
  Vector3 centre{};
  /// Other values of `matrix` that fit nearly as well. Empty if trusted.
  std::vector<Matrix4> rivals;

  [[nodiscard]] bool trusted() const { return verdict == Verdict::trusted; }

  /// A 95% bound on the error at a point of the CT. It reaches to the rivals, and is infinite if
  /// the scan does not fit. It cannot see a constant error in the probe's calibration.
  [[nodiscard]] USBONE_API double error_mm(const Vector3& target) const;
};

/// Finds where a scan lies on a bone, with no landmarks and from any start.
///
/// A registrar serves one calling thread at a time. The same input gives the same result, whatever
/// the thread count.
class Registrar {
 public:
  /// Prepares the bone, which is not needed afterwards.
  /// @param threads How many threads search, the caller's included; 0 for all cores.
  /// @throws std::invalid_argument as `check_bone` does.
  USBONE_API explicit Registrar(const Mesh& bone, int threads = 0);
  USBONE_API Registrar(Registrar&&) noexcept;
  USBONE_API Registrar& operator=(Registrar&&) noexcept;
  USBONE_API ~Registrar();

  /// With `start`, a guess at the matrix, it searches near the guess and only briefly elsewhere.
  /// @throws std::invalid_argument for too few points, or a start that is not rigid.
  USBONE_API Registration operator()(const Sweep& sweep,
                                     const std::optional<Matrix4>& start = std::nullopt);

  /// The same for bare points, in millimetres.
  /// @throws std::invalid_argument also for a point that is not finite.
  USBONE_API Registration operator()(const Vector3* points, std::size_t count,
                                     const std::optional<Matrix4>& start = std::nullopt);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace usbone
