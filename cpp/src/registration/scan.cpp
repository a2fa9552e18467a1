#include "registration/scan.hpp"

#include <usbone/registration.hpp>
#include <utility>

#include "registration/pose.hpp"
#include "sweep/coordinates.hpp"
#include "sweep/voxels.hpp"

namespace usbone::detail {
namespace {

constexpr std::size_t kMaxPoints = 10'000;  // More add nothing, since neighbours share errors.
constexpr double kDensityCellMm = 4;
constexpr std::int64_t kMaxViews = 4;
constexpr double kLeastConfidence = 0.01;  // So that a scan always has some weight.
constexpr int kStretches = 6;

// Each patch is one witness to the pose, and a bone as small as a scaphoid would have too few.
constexpr double kPatchMm = 10;
constexpr double kMinPatchMm = 4;
constexpr double kMinPatchesOnBone = 60;
constexpr double kPatchesAcrossRegion = 3;

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<int>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

/// A point of the cloud near the middle of its bulk, however far its outliers lie.
Vector3 middle_of(const Cloud& cloud) {
  constexpr std::size_t kVoters = 101;
  std::vector<Vector3> voters(kVoters);
  for (std::size_t i = 0; i < kVoters; ++i) voters[i] = cloud.position(i * cloud.size / kVoters);
  Vector3 middle;
  std::vector<double> values(kVoters);
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < kVoters; ++i) values[i] = voters[i][axis];
    middle[axis] = quantile(values, 0.5);
  }
  return std::ranges::min(voters, {}, [&](const Vector3& v) { return squared_length(v - middle); });
}

}  // namespace

Scan::Scan(const Cloud& cloud, double bone_mm2) : cloud_(cloud), tracked_(cloud.swept != nullptr) {
  if (cloud.size < kMinScanPoints) {
    fail("the scan has too few points to register: ", cloud.size, ", and at least ", kMinScanPoints,
         " are needed");
  }
  Box box;
  for (std::size_t i = 0; i < cloud.size; ++i) {
    check_position("point", i, cloud.position(i));
    box.add(cloud.position(i));
  }
  check_millimetres("the scan", box);

  choose_points();
  even_out_weights();
  Moments moments;
  for (const Point& point : points_) moments.add(point.position, point.weight);
  const Vector3 mean = moments.mean();
  centre_ += mean;
  covariance_ = moments.covariance() + 1e-2 * identity<3>();  // Even a line has some width.
  for (Point& point : points_) point.position = point.position - mean;

  group_by_place(std::clamp(std::sqrt(bone_mm2 / kMinPatchesOnBone), kMinPatchMm, kPatchMm));
  if (tracked_) group_by_time();
  double total = 0;
  for (const Point& point : points_) running_weights_.push_back(total += point.weight);
}

void Scan::choose_points() {
  centre_ = middle_of(cloud_);
  const std::size_t count = std::min(cloud_.size, kMaxPoints);
  points_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    // One from each run, at a changing place, so that rows of equal length make no stripes.
    const std::size_t first = i * cloud_.size / count;
    const std::size_t run = (i + 1) * cloud_.size / count - first;
    const std::size_t source =
        first + static_cast<std::size_t>(evenly(i, 0) * static_cast<double>(run));
    const Vector3 position = cloud_.position(source) - centre_;
    if (squared_length(position) > square(kMaxMeshSpanMm)) continue;
    double weight = 1;
    if (tracked_) weight = static_cast<double>(std::min(cloud_.swept[source].views, kMaxViews));
    points_.push_back({position, source, weight, {}});
  }
  if (points_.size() < kMinScanPoints) {
    fail("the scan's points lie too far apart: a bone spans at most ", kMaxMeshSpanMm, " mm");
  }
}

/// A cell's weight grows with its points at first, so that lone strays count for little, and then
/// levels off.
void Scan::even_out_weights() {
  VoxelMap cells;
  cells.reserve(points_.size() / 2);
  std::vector<int> homes;
  std::vector<double> totals;
  for (const Point& point : points_) {
    homes.push_back(cells.find_or_add(voxel_at(point.position, kDensityCellMm)));
    totals.resize(cells.size());
    totals[homes.back()] += point.weight;
  }
  // What is usual on the bone is judged by points: among many strays, most cells hold one.
  std::vector<double> around;
  around.reserve(homes.size());
  for (const int home : homes) around.push_back(totals[home]);
  const double usual = quantile(std::move(around), 0.75);
  for (std::size_t i = 0; i < points_.size(); ++i) {
    Point& point = points_[i];
    point.weight /= totals[homes[i]] + usual;
    if (tracked_) point.weight *= std::max(cloud_.swept[point.source].confidence, kLeastConfidence);
  }
}

void Scan::group_by_place(double patch_mm) {
  struct Patch {
    std::uint64_t order;
    int region;
    std::size_t size = 0;
    std::size_t next = 0;
  };
  std::vector<Patch> patches;
  VoxelMap patch_index;
  VoxelMap region_index;
  for (Point& point : points_) {
    const Voxel voxel = voxel_at(point.position, patch_mm);
    const int index = patch_index.find_or_add(voxel);
    if (index == static_cast<int>(patches.size())) {
      const int region =
          region_index.find_or_add(voxel_at(point.position, kPatchesAcrossRegion * patch_mm));
      patches.push_back({curve_position(voxel), region});
    }
    ++patches[index].size;
    point.groups[kPatch] = index;
    point.groups[kRegion] = patches[index].region;
  }
  group_counts_[kPatch] = patch_index.size();
  group_counts_[kRegion] = region_index.size();

  // In this order, evenly spaced picks are spread evenly in space.
  std::vector<Patch*> in_order;
  in_order.reserve(patches.size());
  for (Patch& patch : patches) in_order.push_back(&patch);
  std::ranges::sort(in_order, {}, &Patch::order);
  std::size_t placed = 0;
  for (Patch* patch : in_order) patch->next = std::exchange(placed, placed + patch->size);
  std::vector<Point> sorted(points_.size());
  for (const Point& point : points_) sorted[patches[point.groups[kPatch]].next++] = point;
  points_ = std::move(sorted);
}

void Scan::group_by_time() {
  std::vector<std::int64_t> frames;
  frames.reserve(points_.size());
  for (const Point& point : points_) frames.push_back(cloud_.swept[point.source].frame);
  std::ranges::sort(frames);
  frames.erase(std::unique(frames.begin(), frames.end()), frames.end());
  const int count = static_cast<int>(frames.size());
  for (Point& point : points_) {
    const auto found = std::ranges::lower_bound(frames, cloud_.swept[point.source].frame);
    point.groups[kFrame] = static_cast<int>(found - frames.begin());
    point.groups[kStretch] = point.groups[kFrame] * kStretches / count;
  }
  group_counts_[kFrame] = count;
  group_counts_[kStretch] = kStretches;
}

std::vector<Sample> Scan::samples(int count) const {
  std::vector<Sample> samples;
  const auto take = [&](std::size_t index, double weight) {
    if (samples.empty() || samples.back().source != static_cast<int>(index)) {
      Sample& sample = samples.emplace_back();
      const Point& point = points_[index];
      for (int axis = 0; axis < 3; ++axis) {
        sample.position[axis] = static_cast<float>(point.position[axis]);
        if (tracked_)
          sample.beam[axis] = static_cast<float>(cloud_.swept[point.source].direction[axis]);
      }
      sample.source = static_cast<int>(index);
    }
    samples.back().weight += static_cast<float>(weight);
  };
  const double total = running_weights_.back();
  if (points_.size() <= static_cast<std::size_t>(count)) {
    for (std::size_t i = 0; i < points_.size(); ++i) take(i, points_[i].weight / total);
    return samples;
  }
  auto at = running_weights_.begin();
  for (int i = 0; i < count; ++i) {
    while (*at < (i + 0.5) / count * total) ++at;
    take(at - running_weights_.begin(), 1.0 / count);
  }
  return samples;
}

}  // namespace usbone::detail
