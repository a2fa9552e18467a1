#include "features/distance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.hpp"
#include "core/interrupt.hpp"

namespace usbone::detail {
namespace {

constexpr float kFar = std::numeric_limits<float>::infinity();

Out ringed(Plane<>& storage, int rows, int columns) {
  const int height = round_up(rows, kTile);
  const int width = round_up(columns, kTile);
  // One tile of margin serves as the right of one row and the left of the next.
  const Out all = storage.reshape(height + 3, width + kTile);
  std::fill_n(all[0], all.stride, kFar);
  std::fill_n(all[height + 1], all.stride + kTile, kFar);
  for (int y = 1; y <= height; ++y) {
    std::fill_n(all[y], kTile, kFar);
    std::fill_n(all[y] + kTile + width, kTile, kFar);
  }
  return all.crop(1, kTile, rows, columns);
}

}  // namespace

void check_step_lengths(Spacing spacing) {
  check_between("spacing", spacing.row_mm, 1e-9, 1e9);
  check_between("spacing", spacing.column_mm, 1e-9, 1e9);
}

void TransposedPlanes::reshape(int rows, int columns) {
  if (rows == upright.rows && columns == upright.columns) return;
  upright = {};
  turned = ringed(turned_storage_, columns, rows);
  upright = ringed(upright_storage_, rows, columns);
}

void DistanceSolver::prepare(const TransposedPlanes& weights, int left, int columns,
                             Spacing spacing) {
  const int rows = weights.upright.rows;
  weight_ = weights.upright.crop(0, left, rows, columns);
  turned_weight_ = weights.turned.crop(left, 0, columns, rows);
  left_ = left;
  spacing_ = spacing;
  if (stop_requested()) throw Interrupted();  // Fresh planes of the largest size take a while.
  distance_.reshape(rows, columns);

  // The flags have a ring too, so that a tile can mark its neighbours without tests.
  flags_.rows = divide_up(rows, kTile) + 2;
  flags_.stride = flags_.columns = divide_up(columns, kTile) + 2;
  flags_.data = flag_storage_.reserve(flags_.rows * flags_.stride);
  scratch_.reserve(std::max(flags_.rows, flags_.columns));
  search_.reserve(rows, columns);
}

void DistanceSolver::clear() {
  USBONE_DISPATCH(DistanceKernels, fill_infinity)(distance_.upright);
  USBONE_DISPATCH(DistanceKernels, fill_infinity)(distance_.turned);
  std::fill_n(flags_.data, flags_.rows * flags_.stride, 0);
}

void DistanceSolver::seed(int row, int column) {
  column -= left_;
  distance_.upright[row][column] = 0;
  distance_.turned[column][row] = 0;
  for (int y = 0; y < 3; ++y) {
    std::fill_n(flags_[row / kTile + y] + column / kTile, 3, kDown | kUp | kRight | kLeft);
  }
}

void DistanceSolver::solve() {
  const auto half = [](double length) { return static_cast<float>(length / 2); };
  const SweepSide upright{.distance = distance_.upright,
                          .weight = weight_,
                          .half_step = half(spacing_.row_mm),
                          .flag_row_step = flags_.stride,
                          .flag_tile_step = 1};
  const SweepSide turned{.distance = distance_.turned,
                         .weight = turned_weight_,
                         .half_step = half(spacing_.column_mm),
                         .flag_row_step = 1,
                         .flag_tile_step = flags_.stride};
  const float half_diagonal = half(std::hypot(spacing_.row_mm, spacing_.column_mm));
  const auto sweep = USBONE_DISPATCH(DistanceKernels, sweep);
  if (!sweep(upright, turned, half_diagonal, flags_[1] + 1, scratch_.data()) && !stop_requested()) {
    search_.solve(weight_, turned_weight_, spacing_, distance_.upright);
  }
}

}  // namespace usbone::detail
