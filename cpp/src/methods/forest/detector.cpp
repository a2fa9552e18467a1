#include "methods/forest/detector.hpp"

#include "core/check.hpp"
#include "core/pointwise.hpp"

namespace usbone::detail {
namespace {

constexpr std::size_t kMaxScales = 8;
constexpr int kReach = kPatch / 2;  // From a label's corner to its centre.
static_assert(2 * kStrip == kTile, "a strip of patches covers one band of their level");

}  // namespace

void check_scales(std::span<const double> scales) {
  check_between("the number of scales", static_cast<double>(scales.size()), 1, kMaxScales);
  for (const double scale : scales) check_scale(scale);
}

Taps vote_smoothing() {
  const std::vector<double> first = triangle(1);
  const std::vector<double> second = gaussian(1);
  std::vector<double> both(first.size() + second.size() - 1);
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size(); ++j) both[i + j] += first[i] * second[j];
  }
  return Taps(both);
}

void ForestDetector::Level::plan(int grid_rows, int grid_columns, double scale) {
  channels.plan(grid_rows, grid_columns, scale);
  const int rows = 2 * channels.patches().rows;
  const int columns = 2 * channels.patches().columns;
  ballots.reshape(strips() * kBallotRows, columns + kPatch);
  shares.reshape(rows, columns);
  smoothed.reshape(rows, columns);
  to_grid.plan(rows, columns, grid_rows, grid_columns);
  float* weights = column_weights.reserve(columns);
  for (int x = 0; x < columns; ++x) weights[x] = coverage_weight(x, columns / 2);
}

ImageView<std::uint16_t> ForestDetector::Level::ballot(int strip) const {
  return ballots.view().crop(strip * kBallotRows, 0, kBallotRows, ballots.view().columns);
}

void ForestDetector::Level::vote(const TreesView& trees, int strip) const {
  const auto patches = channels.patches();
  const int top = strip * kStrip;
  const auto own = patches.crop(top, 0, std::min(kStrip, patches.rows - top), patches.columns);
  std::fill_n(ballot(strip).data, kBallotRows * ballot(strip).stride, 0);
  USBONE_DISPATCH(TreeKernels, vote)(trees, own, channels.offsets(), ballot(strip));
}

void ForestDetector::Level::count(Rows rows, float gain) const {
  const Out to = shares.view();
  const int strip = rows.begin / kTile;
  const std::uint16_t* empty = ballot(strip)[kBallotRows - 1];  // No label reaches the last row.
  for (int y = rows.begin; y < rows.end; ++y) {
    // A row's votes lie in its own strip's ballot and in that of the nearer neighbour.
    const int neighbour = y - rows.begin < kReach ? strip - 1 : strip + 1;
    const auto row_in = [&](int other) { return ballot(other)[y + kReach - other * kTile]; };
    const std::uint16_t* more = neighbour >= 0 && neighbour < strips() ? row_in(neighbour) : empty;
    const auto count_row = USBONE_DISPATCH(TreeKernels, count);
    count_row(row_in(strip) + kReach, more + kReach, column_weights.data(),
              gain * coverage_weight(y, to.rows / 2), to.columns, to[y]);
  }
}

template <class Task>
void ForestDetector::for_strips(std::span<Level> levels, Pool& pool, std::size_t scratch_floats,
                                const Task& task) {
  // The levels are interleaved, top to bottom, so that a thread keeps to one part of the frame.
  const int count = static_cast<int>(levels.size());
  int steps = 0;
  for (const Level& level : levels) steps = std::max(steps, level.strips());
  pool.run(steps * count, scratch_floats, [&](int index, float* scratch) {
    Level& level = levels[index % count];
    const int step = index / count;
    const int strip = step * level.strips() / steps;
    if (strip != (step + 1) * level.strips() / steps) task(level, strip, scratch);
  });
}

std::size_t ForestDetector::plan(int rows, int columns, std::span<const double> scales) {
  if (levels_.size() < scales.size()) levels_.resize(scales.size());
  std::size_t room = 0;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    Level& level = levels_[i];
    level.plan(rows, columns, scales[i]);
    room = std::max({room, level.channels.scratch_floats(), level.to_grid.scratch_floats(),
                     filter_scratch(level.shares.view().columns, smoothing_.view().radius)});
  }
  return room;
}

float ForestDetector::detect(const Trees& trees, std::span<const double> scales,
                             const Features& features, Out shares, Pool& pool) {
  const std::size_t room = plan(shares.rows, shares.columns, scales);
  const std::span levels(levels_.data(), scales.size());
  const Separable smoothing{smoothing_.view(), smoothing_.view()};

  const int count = static_cast<int>(levels.size());
  pool.run(kFeatureCount * count, room, [&](int task, float* scratch) {
    levels[task % count].channels.build(features, task / count, scratch);
  });
  const TreesView view = trees.view();
  for_strips(levels, pool, 0, [&](Level& level, int strip, float*) { level.vote(view, strip); });

  const auto band = [](const Level& level, int strip) {
    return Rows{strip * kTile, std::min((strip + 1) * kTile, level.shares.view().rows)};
  };
  const float gain = 1.0F / static_cast<float>(view.tree_count * count);
  for_strips(levels, pool, 0,
             [&](Level& level, int strip, float*) { level.count(band(level, strip), gain); });
  for_strips(levels, pool, room, [&](Level& level, int strip, float* scratch) {
    const auto blur = USBONE_DISPATCH(FilterKernels, blur);
    blur(level.shares.view(), level.smoothed.view(), smoothing, band(level, strip), scratch);
  });
  return pool.bands_max(shares.rows, room, [&](Rows rows, float* scratch) {
    for (int i = 0; i < count; ++i) {
      levels[i].to_grid.run(levels[i].smoothed.view(), shares, rows, scratch, i > 0);
    }
    return USBONE_DISPATCH(PointwiseKernels, peak)(shares, rows);
  });
}

}  // namespace usbone::detail
