#pragma once
#include <span>

#include "features/features.hpp"

namespace usbone::detail {

/// A stretch of one row that lies above the low threshold.
struct Run {
  std::int16_t begin;
  std::int16_t end;
  int parent;  ///< Another run of its region, or kStrong if that region passes the high threshold.
};

inline constexpr int kStrong = -1;

template <Isa>
struct LogisticKernels {
  /// Finds the runs of a row of a plane, with `parent` kStrong or 0. Returns their number.
  static int find_runs(const float* row, int columns, float low, float high, Run* runs);
  /// The sigmoid of `weights` times the features, plus `bias`, on the runs that survive;
  /// 0 on the rest of row `y`.
  static void score(const FeatureViews<const float>& planes, const float* weights, float bias,
                    int y, const Run* runs, int count, Out scores);
};

/// Keeps the pixels whose LoG is above a low threshold and 8-connected to one above a high one.
class Hysteresis {
 public:
  void reserve(int rows, int columns);
  void threshold(const Features& features, float low, float high, Pool& pool);

  /// The runs of a row. Those that survive have the parent kStrong.
  [[nodiscard]] std::span<Run> runs(int y) const {
    return {runs_.data() + static_cast<std::ptrdiff_t>(y) * capacity_,
            static_cast<std::size_t>(counts_.data()[y])};
  }

 private:
  [[nodiscard]] int root(int run) const;
  void join_rows(int y) const;

  int capacity_ = 0;
  Buffer<Run> runs_;
  Buffer<int> counts_;
};

}  // namespace usbone::detail
