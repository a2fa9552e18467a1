#include <optional>
#include <usbone/sweep.hpp>

#include "sweep/coordinates.hpp"
#include "sweep/meshing.hpp"
#include "sweep/voxels.hpp"

namespace usbone {

using namespace detail;

namespace {

constexpr double kVoxelMm = 1.0;
// A beam meets bone once, so echoes this close along it are one surface seen with noise.
constexpr double kMergeDepthMm = 1.5;

// A point seen at most kStrayViews times is a stray if, within kStrayReachMm along its beam, lies
// one that like beams saw kOutvoted times as often.
constexpr std::int64_t kStrayViews = 8;
constexpr std::int64_t kOutvoted = 24;
constexpr int kStrayReachMm = 40;
constexpr double kSameBeamCosine = 0.8;
// Each frame does this much of the search for strays, which bounds its time.
constexpr int kPointsLookedAt = 256;
constexpr int kBeamsFollowed = 12;

/// The direction in which the probe is moving across its own plane. Its frames drag a point behind
/// them on a tether, which smooths out the tracker's jitter whatever the frame rate.
class Heading {
 public:
  /// Takes the two ends of a frame's bone, which with the beam span the frame's plane.
  void move_to(const Echo& first, const Echo& last) {
    const Vector3 across = cross(unit(first.direction), last.position - first.position);
    if (length(across) < kVoxelMm) return;
    const Vector3 middle = 0.5 * (first.position + last.position);
    const double step_mm = dot(middle - last_middle_.value_or(middle), unit(across));
    const Vector3 tether = direction_ + step_mm / kTetherMm * unit(across);
    direction_ = (1 / std::max(length(tether), 1.0)) * tether;
    last_middle_ = middle;
  }

  /// Shorter than 1 while the tether is slack.
  [[nodiscard]] const Vector3& direction() const { return direction_; }

 private:
  static constexpr double kTetherMm = 3;
  std::optional<Vector3> last_middle_;
  Vector3 direction_{};
};

void check_echo(std::size_t index, const Echo& echo) {
  check_position("point", index, echo.position);
  check_between("confidence", echo.confidence, 0, 1);
  const double size = length(echo.direction);
  if (!(size > 0 && std::isfinite(size))) {
    fail("the beam direction of point ", index, " must be finite and not zero");
  }
}

}  // namespace

Echo to_echo(const Point& point, const Fan& fan, const Matrix4& image_to_world) {
  const Vector3 down = column(image_to_world, 1);
  const Vector3 from_apex = (point.column - fan.apex_column) * column(image_to_world, 0) +
                            (point.row - fan.apex_row) * down;
  const bool in_fan = fan.outer_mm > 0 && squared_length(from_apex) > 0;
  return {to_world(point, image_to_world), unit(in_fan ? from_apex : down), point.confidence};
}

struct Sweep::Impl {
  std::vector<SweepPoint> points;
  std::vector<Voxel> homes;  // Where each point was first seen, and is filed.
  VoxelMap index;
  std::int64_t frames = 0;
  std::int64_t skipped = 0;
  std::size_t next_suspect = 0;
  Heading heading;

  /// Adds a frame whose echoes are `echo_at(0)` to `echo_at(count - 1)`.
  template <class EchoAt>
  void add_frame(std::size_t count, const EchoAt& echo_at) {
    for (std::size_t i = 0; i < count; ++i) check_echo(i, echo_at(i));
    if (count > 0) heading.move_to(echo_at(0), echo_at(count - 1));
    // Neighbours in one voxel make one view, so that finer pixels do not count for more.
    for (std::size_t i = 0; i < count;) {
      Echo sum = echo_at(i);
      sum.direction = unit(sum.direction);
      const Voxel voxel = voxel_at(sum.position, kVoxelMm);
      double members = 1;
      for (++i; i < count; ++i, ++members) {
        const Echo echo = echo_at(i);
        if (voxel_at(echo.position, kVoxelMm) != voxel) break;
        sum.position += echo.position;
        sum.confidence += echo.confidence;
      }
      add_view({(1 / members) * sum.position, sum.direction, sum.confidence / members}, voxel);
    }
    ++frames;
    drop_some_strays();
  }

  void add_view(const Echo& echo, const Voxel& voxel) {
    const int known = point_seen_by(echo, voxel);
    if (known == VoxelMap::kNone) {
      append({.position = echo.position,
              .direction = echo.direction,
              .travel = heading.direction(),
              .confidence = echo.confidence,
              .views = 1,
              .frame = frames + skipped},
             voxel);
      return;
    }
    SweepPoint& point = points[known];
    const double share = 1 / static_cast<double>(++point.views);
    point.position += share * (echo.position - point.position);
    point.travel += share * (heading.direction() - point.travel);
    point.confidence += share * (echo.confidence - point.confidence);
    const Vector3 direction = point.direction + share * (echo.direction - point.direction);
    if (squared_length(direction) > 0) point.direction = unit(direction);
  }

  void append(const SweepPoint& point, const Voxel& voxel) {
    if (points.size() == points.capacity()) reserve(2 * points.size() + 1);
    index.set(voxel, static_cast<int>(points.size()));
    points.push_back(point);
    homes.push_back(voxel);
  }

  void reserve(std::size_t count) {
    index.reserve(count);
    homes.reserve(count);
    points.reserve(count);
  }

  [[nodiscard]] int point_along(const Vector3& from, const Vector3& beam, double mm) const {
    return index.find(voxel_at(from + mm * beam, kVoxelMm));
  }

  /// The point in the echo's own voxel or, failing that, one just before or behind it.
  [[nodiscard]] int point_seen_by(const Echo& echo, const Voxel& voxel) const {
    if (const int here = index.find(voxel); here != VoxelMap::kNone) return here;
    for (const double mm : {-kVoxelMm, kVoxelMm}) {
      const int near = point_along(echo.position, echo.direction, mm);
      if (near != VoxelMap::kNone &&
          dot(points[near].direction, echo.direction) > kSameFaceCosine &&
          length(points[near].position - echo.position) < kMergeDepthMm) {
        return near;
      }
    }
    return VoxelMap::kNone;
  }

  [[nodiscard]] bool outvoted(const SweepPoint& point) const {
    for (int mm = -kStrayReachMm; mm <= kStrayReachMm; ++mm) {
      const int other = point_along(point.position, point.direction, mm);
      if (other != VoxelMap::kNone && points[other].views >= kOutvoted * point.views &&
          dot(points[other].direction, point.direction) > kSameBeamCosine) {
        return true;
      }
    }
    return false;
  }

  void drop_some_strays() {
    int followed = 0;
    for (int i = 0; i < kPointsLookedAt && followed < kBeamsFollowed && !points.empty(); ++i) {
      const std::size_t at = next_suspect = (next_suspect + 1) % points.size();
      if (points[at].views > kStrayViews) continue;
      ++followed;
      if (!outvoted(points[at])) continue;
      index.set(homes.back(), static_cast<int>(at));
      index.erase(homes[at]);
      points[at] = points.back();
      homes[at] = homes.back();
      points.pop_back();
      homes.pop_back();
    }
  }
};

Sweep::Sweep() : impl_(std::make_unique<Impl>()) {}
Sweep::Sweep(const Sweep& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}
Sweep& Sweep::operator=(const Sweep& other) { return *this = Sweep(other); }
Sweep::Sweep(Sweep&&) noexcept = default;
Sweep& Sweep::operator=(Sweep&&) noexcept = default;
Sweep::~Sweep() = default;

Sweep::Sweep(const std::vector<SweepPoint>& points, std::int64_t frames, std::int64_t skipped)
    : Sweep() {
  constexpr double kMaxCount = 1e15;
  check_between("frames", static_cast<double>(frames), 0, kMaxCount);
  check_between("skipped", static_cast<double>(skipped), 0, kMaxCount);
  impl_->frames = frames;
  impl_->skipped = skipped;
  reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const SweepPoint& point = points[i];
    check_echo(i, {point.position, point.direction, point.confidence});
    check_between("a direction's length", length(point.direction), 0.999, 1.001);
    check_between("a travel's length", length(point.travel), 0, 1.001);
    check_between("views", static_cast<double>(point.views), 1, kMaxCount);
    // A mean may have drifted into another point's voxel. It is then filed in the next free one.
    Voxel voxel = voxel_at(point.position, kVoxelMm);
    for (int step = 0; impl_->index.find(voxel) != VoxelMap::kNone; ++step) {
      if (step == 64) fail("point ", i, " lies among more points than a sweep can hold");
      ++voxel[step % 3];
    }
    impl_->append(point, voxel);
  }
}

void Sweep::reserve(std::size_t points) {
  constexpr double kMaxPoints = 1e8;
  check_between("points", static_cast<double>(points), 0, kMaxPoints);
  impl_->reserve(points);
}

void Sweep::add(const Surface& surface, const Matrix4& image_to_world) {
  if (!std::ranges::all_of(image_to_world, [](double value) { return std::isfinite(value); })) {
    ++impl_->skipped;
    return;
  }
  check_affine("image_to_world", image_to_world);
  if (length(cross(column(image_to_world, 0), column(image_to_world, 1))) == 0) {
    fail("image_to_world is singular: it puts the whole frame on one line");
  }
  impl_->add_frame(surface.points.size(), [&](std::size_t i) {
    return to_echo(surface.points[i], surface.grid.fan, image_to_world);
  });
}

void Sweep::add(const Echo* echoes, std::size_t count) {
  if (echoes == nullptr && count > 0) fail("echoes is a null pointer");
  impl_->add_frame(count, [&](std::size_t i) { return echoes[i]; });
}

void Sweep::clear() {
  impl_->points.clear();
  impl_->homes.clear();
  impl_->index.clear();
  impl_->frames = impl_->skipped = 0;
  impl_->next_suspect = 0;
  impl_->heading = {};
}

const std::vector<SweepPoint>& Sweep::points() const { return impl_->points; }
std::int64_t Sweep::frames() const { return impl_->frames; }
std::int64_t Sweep::skipped() const { return impl_->skipped; }
Mesh Sweep::mesh() const { return mesh_of(fit_discs(impl_->points)); }

}  // namespace usbone
