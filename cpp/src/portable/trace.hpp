#pragma once
// From a path over a probability map to points.
#include "portable/maths.hpp"

namespace usbone::detail {

/// Follows one column down, and keeps the middle of its run above 0.5 with the largest sum.
struct RunCentre {
  float sum = 0;
  float best = 0;
  int length = 0;
  int row = -1;

  USBONE_SHARED void add(int y, float probability) {
    sum = probability >= 0.5F ? sum + probability : 0;
    length = probability >= 0.5F ? length + 1 : 0;
    if (sum <= best) return;
    best = sum;
    row = y - length / 2;
  }
};

/// The centroid of what stands above half the height of the ridge at (row, x). Unlike a parabola
/// through three values, this also finds the middle of a ridge with a flat top.
template <class Image>
USBONE_SHARED double ridge_centre(const Image& probability, int row, int x, int reach) {
  const float half = probability[row][x] / 2;
  float mass = 0;
  float moment = 0;
  for (int step = -1; step <= 1; step += 2) {
    for (int k = max(step, 0); k * step <= reach; k += step) {
      if (row + k < 0 || row + k >= probability.rows || probability[row + k][x] <= half) break;
      mass += probability[row + k][x] - half;
      moment += (probability[row + k][x] - half) * static_cast<float>(k);
    }
  }
  return row + static_cast<double>(mass > 0 ? moment / mass : 0);
}

/// How a path becomes points.
struct Refinement {
  static constexpr int kMaxKnots = 16;
  int reach;              ///< The most grid rows by which a point moves to the centre of its ridge.
  float min_probability;  ///< Below it, the path gives no point.
  float min_peak;         ///< A segment that nowhere reaches it gives no points.
  int knots;              ///< Of the calibration, whose probabilities rise; 0 if there is none.
  float probabilities[kMaxKnots];
  float confidences[kMaxKnots];

  /// Linear between the knots, and constant beyond them.
  [[nodiscard]] USBONE_SHARED float confidence(float probability) const {
    if (knots == 0) return probability;
    int k = 1;
    while (k + 1 < knots && probabilities[k] < probability) ++k;
    const float share =
        (probability - probabilities[k - 1]) / (probabilities[k] - probabilities[k - 1]);
    return clamp(confidences[k - 1] + share * (confidences[k] - confidences[k - 1]),
                 confidences[k - 1], confidences[k]);
  }
};

/// A path without its pixels below `min_probability`, and then without the segments that nowhere
/// reach `min_peak`. The first keeps a short gap between two bones empty, which the cheapest path
/// crosses. The second drops scraps, and leaves a clear bone its faint ends.
template <class Image>
struct PathOnBone {
  const int* path;
  Image probability;
  int max_step;  ///< A segment ends where the path moves by more rows.
  float min_probability;
  float min_peak;

  /// Calls `visit(x, starts_segment)` for each column in [first, last) that has a point.
  template <class Visit>
  USBONE_SHARED void for_each_point(int first, int last, const Visit& visit) const {
    bool kept = false;
    for (int x = first; x < last; ++x) {
      if (!reaches(x, min_probability)) continue;
      const bool starts = !joins_previous(x);
      if (starts || x == first) kept = segment_has_peak(x);
      if (kept) visit(x, starts);
    }
  }

  [[nodiscard]] USBONE_SHARED bool reaches(int x, float least) const {
    return path[x] >= 0 && probability[path[x]][x] >= least;
  }

  [[nodiscard]] USBONE_SHARED bool joins_previous(int x) const {
    return x > 0 && x < probability.columns && reaches(x, min_probability) &&
           reaches(x - 1, min_probability) &&
           max(path[x] - path[x - 1], path[x - 1] - path[x]) <= max_step;
  }

  /// Searches outward from column `x`, since a peak is mostly near.
  [[nodiscard]] USBONE_SHARED bool segment_has_peak(int x) const {
    int right = x;
    while (!reaches(right, min_peak) && joins_previous(right + 1)) ++right;
    if (reaches(right, min_peak)) return true;
    while (!reaches(x, min_peak) && joins_previous(x)) --x;
    return reaches(x, min_peak);
  }
};

}  // namespace usbone::detail
