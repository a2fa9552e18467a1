#include "registration/search.hpp"

#include <numbers>

#include "registration/fit.hpp"

namespace usbone::detail {
namespace {

constexpr int kBatch = PoseBatch::kSize;

// Starts grow with the bone's area. Fewer serve to check a guess, or the other side's bone.
constexpr double kMm2PerStart = 3;
constexpr double kMinStarts = 10'000;
constexpr double kMaxStarts = 300'000;
constexpr double kBriefPatches = 25;  // A scan of n times as many gets an nth of the starts.
constexpr double kMinBriefShare = 0.08;
constexpr double kShareMirrored = 0.4;

constexpr int kAnchors = 61;
constexpr int kAnchorSamples = 768;
constexpr double kAnchorRadiusMm = 12;

constexpr int kNearStarts = 64;
constexpr double kNearMm = 15;  // The most that such a start differs by, on each axis.
constexpr double kNearRadians = 0.35;

/// One round of the search.
struct Round {
  int samples;
  int steps;
  double first_scale_mm;
  double last_scale_mm;
  bool fine = false;
};

struct Candidate {
  Pose pose;
  float cost;
};

/// A place on the scan that each start lays onto the bone.
struct Anchor {
  Vector3 position;
  Matrix<3> axes;  // The last is the normal, towards the probe if that is known.
};

std::vector<Anchor> anchors_of(const Scan& scan) {
  const std::vector<Sample> samples = scan.samples(kAnchorSamples);
  std::vector<Anchor> anchors;
  for (const Sample& seed : scan.samples(kAnchors)) {
    const Vector3 centre = to_vector(seed.position);
    Moments around;
    around.add({}, 1e-9);
    for (const Sample& sample : samples) {
      const Vector3 offset = to_vector(sample.position) - centre;
      if (squared_length(offset) < square(kAnchorRadiusMm)) around.add(offset, sample.weight);
    }
    const Vector3 normal = eigensystem(around.covariance()).vectors[0];
    anchors.push_back({centre + dot(around.mean(), normal) * normal,
                       axes_around(dot(normal, to_vector(seed.beam)) > 0 ? -normal : normal)});
  }
  return anchors;
}

class Search {
 public:
  Search(const Bone& bone, const Scan& scan, Pool& pool)
      : bone_(bone), scan_(scan), pool_(pool), anchors_(anchors_of(scan)) {}

  /// The best poses from `count` starts all over the bone.
  std::vector<Candidate> from_anywhere(int count, bool mirrored) {
    const auto start = [&](int index) { return start_anywhere(index, mirrored); };
    const double wide = wide_scale_mm();
    auto best = best_of(run({32, 3, wide, 0.6 * wide}, count, start), count / 8, 0);
    best = best_of(run({64, 6, 0.8 * wide, 4}, best), std::max(count / 100, 32), 4);
    return best_of(run({160, 10, 5, 3}, best), mirrored ? 8 : kBatch, 3);
  }

  /// The best poses from starts at and around `guess`.
  std::vector<Candidate> from_near(const Pose& guess) { return from_around({guess}, kNearStarts); }

  /// The best poses from the reflections of `pose` in the bone's principal planes, or from its half
  /// turns about their normals. A nearly symmetric bone has a rival there, which must not be
  /// missed.
  std::vector<Candidate> from_opposite(const Pose& pose, bool mirrored) {
    std::vector<Pose> images;
    for (const Vector3& axis : eigensystem(bone_.covariance()).vectors) {
      const Matrix<3> flip = (mirrored ? 1.0 : -1.0) * (identity<3>() - 2 * outer(axis, axis));
      images.push_back({flip * pose.rotation, flip * pose.shift});
    }
    return from_around(images, kBatch);
  }

  std::vector<Candidate> settle(const std::vector<Candidate>& candidates, double scale_mm) {
    return best_of(run({512, 10, std::max(scale_mm, 2.0), scale_mm, true}, candidates), kBatch,
                   1.5);
  }

  /// Best first.
  [[nodiscard]] std::vector<Candidate> best_of(const std::vector<Candidate>& all, int count,
                                               double apart_mm) const {
    std::vector<std::pair<float, int>> ranks;
    ranks.reserve(all.size());
    for (const Candidate& c : all) ranks.emplace_back(c.cost, static_cast<int>(ranks.size()));
    if (apart_mm == 0 && count < std::ssize(ranks)) {
      std::ranges::nth_element(ranks, ranks.begin() + count);
      ranks.resize(count);
    }
    std::ranges::sort(ranks);
    std::vector<Candidate> best;
    for (const auto& [cost, index] : ranks) {
      const Pose& pose = all[index].pose;
      const auto same = [&](const Candidate& other) {
        return squared_length(pose.shift - other.pose.shift) < square(apart_mm) &&
               squared_gap(pose, other.pose, scan_.covariance()) < square(apart_mm);
      };
      if (apart_mm > 0 && std::ranges::any_of(best, same)) continue;
      best.push_back(all[index]);
      if (static_cast<int>(best.size()) == count) break;
    }
    return best;
  }

 private:
  /// The first starts are `poses` themselves.
  std::vector<Candidate> from_around(const std::vector<Pose>& poses, int count) {
    const auto start = [&](std::size_t index) {
      Motion motion{};
      for (int i = 0; i < 6; ++i) {
        motion[i] = (2 * evenly(index / poses.size(), i) - 1) * (i < 3 ? kNearRadians : kNearMm);
      }
      return poses[index % poses.size()].moved(motion);
    };
    return best_of(run({160, 16, wide_scale_mm(), 3}, count, start), kBatch, 3);
  }

  /// A wider scan starts farther from its place, for the same error of angle.
  [[nodiscard]] double wide_scale_mm() const {
    return std::clamp(0.2 * scan_.radius_mm(), 5.0, 16.0);
  }

  /// Lays an anchor flat on some surfel, at some roll.
  [[nodiscard]] Pose start_anywhere(int index, bool mirrored) const {
    const Anchor& anchor = anchors_[index % anchors_.size()];
    const Surfel& surfel = bone_.surfel_at(evenly(index, 0));
    __builtin_prefetch(&bone_.surfel_at(evenly(index + kBatch, 0)).normal);
    const bool flipped = (surfel.two_sided || !scan_.tracked()) && evenly(index, 2) < 0.5;
    const auto [first, second, normal] = axes_around(flipped ? -surfel.normal : surfel.normal);
    const auto roll = static_cast<float>(2 * std::numbers::pi * evenly(index, 1));
    const Vector3 along = std::cos(roll) * first + std::sin(roll) * second;
    const Matrix<3> axes{along, (mirrored ? -1 : 1) * cross(normal, along), normal};
    const Matrix<3> rotation = transposed(axes) * anchor.axes;
    return {rotation, surfel.position - rotation * anchor.position};
  }

  std::vector<Candidate> run(const Round& round, const std::vector<Candidate>& from) {
    return run(round, static_cast<int>(from.size()), [&](int index) { return from[index].pose; });
  }

  template <class Start>
  std::vector<Candidate> run(const Round& round, int count, const Start& start) {
    const std::vector<Sample> samples = scan_.samples(round.samples);
    const double shrink = std::pow(round.last_scale_mm / round.first_scale_mm, 1.0 / round.steps);
    const Descent descent{.grid = round.fine ? bone_.fine_planes() : bone_.coarse_planes(),
                          .samples = samples.data(),
                          .sample_count = static_cast<int>(samples.size()),
                          .steps = round.steps,
                          .scale_mm = static_cast<float>(round.first_scale_mm),
                          .shrink = static_cast<float>(shrink),
                          .damping = 0.2F / static_cast<float>(round.samples),
                          .radius_mm = static_cast<float>(scan_.radius_mm())};
    const auto descend = USBONE_DISPATCH(DescentKernels, descend);
    std::vector<Candidate> results(count);
    pool_.run(divide_up(count, kBatch), 0, [&](int number, float*) {
      const int first = number * kBatch;
      PoseBatch batch;
      for (int lane = 0; lane < kBatch; ++lane) {
        const Pose pose = start(std::min(first + lane, count - 1));
        for (int i = 0; i < 3; ++i) {
          for (int k = 0; k < 3; ++k)
            batch.rows[i][k][lane] = static_cast<float>(pose.rotation[i][k]);
          batch.rows[i][3][lane] = static_cast<float>(pose.shift[i]);
        }
      }
      descend(descent, batch);
      for (int lane = 0; lane < std::min(kBatch, count - first); ++lane) {
        auto& [pose, cost] = results[first + lane];
        for (int i = 0; i < 3; ++i) {
          for (int k = 0; k < 3; ++k) pose.rotation[i][k] = batch.rows[i][k][lane];
          pose.shift[i] = batch.rows[i][3][lane];
        }
        cost = batch.cost[lane];
      }
    });
    return results;
  }

  const Bone& bone_;
  const Scan& scan_;
  Pool& pool_;
  std::vector<Anchor> anchors_;
};

std::vector<Candidate> joined(std::vector<Candidate> first, const std::vector<Candidate>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Pose> poses_of(const std::vector<Candidate>& candidates) {
  std::vector<Pose> poses;
  poses.reserve(candidates.size());
  for (const Candidate& candidate : candidates) poses.push_back(candidate.pose);
  return poses;
}

}  // namespace

Finalists search(const Bone& bone, const Scan& scan, const std::optional<Pose>& guess, bool brief,
                 Pool& pool) {
  Search search(bone, scan, pool);
  const double starts =
      std::clamp(bone.area_mm2() / kMm2PerStart, kMinStarts, kMaxStarts) *
      (brief ? std::clamp(kBriefPatches / scan.groups(kPatch), kMinBriefShare, 1.0) : 1);
  std::vector<Candidate> found = search.from_anywhere(static_cast<int>(starts), false);
  found = search.best_of(joined(found, search.from_near(guess ? *guess : found[0].pose)),
                         2 * kBatch, 3);
  const Pose best = found[0].pose;
  found = search.best_of(joined(found, search.from_opposite(best, false)),
                         brief ? kBatch : 2 * kBatch, 3);
  const auto mirrored =
      search.best_of(joined(search.from_anywhere(static_cast<int>(kShareMirrored * starts), true),
                            search.from_opposite(best, true)),
                     kBatch, 3);

  const double scale_mm = noise_scale_mm(bone, scan.samples(512), found[0].pose);
  return {.poses = poses_of(search.settle(found, scale_mm)),
          .mirrored = poses_of(search.settle(mirrored, scale_mm)),
          .scale_mm = scale_mm};
}

}  // namespace usbone::detail
