#include "methods/logistic/hysteresis.hpp"

namespace usbone::detail {

// Regions are a union-find forest over the runs, in which all strong regions share the root
// kStrong. A parent always has a smaller index than its child.
int Hysteresis::root(int run) const {
  Run* all = runs_.data();
  while (run != kStrong && all[run].parent != run) {
    const int parent = all[run].parent;
    if (parent != kStrong) all[run].parent = all[parent].parent;
    run = parent;
  }
  return run;
}

void Hysteresis::join_rows(int y) const {
  const std::span<Run> upper = runs(y - 1);
  const std::span<Run> lower = runs(y);
  for (int a = 0, b = 0; a < std::ssize(upper) && b < std::ssize(lower);) {
    if (upper[a].begin <= lower[b].end && lower[b].begin <= upper[a].end) {
      const int first = root((y - 1) * capacity_ + a);
      const int second = root(y * capacity_ + b);
      if (first != second) runs_.data()[std::max(first, second)].parent = std::min(first, second);
    }
    ++(upper[a].end < lower[b].end ? a : b);
  }
}

void Hysteresis::reserve(int rows, int columns) {
  capacity_ = columns / 2 + 1;
  runs_.reserve(static_cast<std::size_t>(rows) * capacity_);
  counts_.reserve(rows);
}

void Hysteresis::threshold(const Features& features, float low, float high, Pool& pool) {
  const In log = features.planes[kLog];
  const float peak = features.ridge_peak;
  reserve(log.rows, log.columns);
  Run* all = runs_.data();
  int* counts = counts_.data();
  pool.bands(log.rows, 0, [&](Rows rows, float*) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const int first = y * capacity_;
      const auto find_runs = USBONE_DISPATCH(LogisticKernels, find_runs);
      counts[y] =
          peak > 0 ? find_runs(log[y], log.columns, low * peak, high * peak, all + first) : 0;
      for (int run = first; run < first + counts[y]; ++run) {
        if (all[run].parent != kStrong) all[run].parent = run;
      }
    }
  });
  for (int y = 1; y < log.rows; ++y) join_rows(y);
  for (int y = 0; y < log.rows; ++y) {
    for (Run& run : runs(y)) run.parent = root(run.parent);
  }
}

}  // namespace usbone::detail
