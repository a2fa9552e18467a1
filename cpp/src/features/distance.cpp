#include "features/distance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/check.hpp"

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

void TwinPlanes::reshape(int rows, int columns) {
  if (rows == upright.rows && columns == upright.columns) return;
  upright = {};
  turned = ringed(turned_storage_, columns, rows);
  upright = ringed(upright_storage_, rows, columns);
}

void DistanceSolver::prepare(const TwinPlanes& weights, int left, int columns, Spacing spacing) {
  const int rows = weights.upright.rows;
  weight_ = weights.upright.crop(0, left, rows, columns);
  turned_weight_ = weights.turned.crop(left, 0, columns, rows);
  left_ = left;
  spacing_ = spacing;
  distance_.reshape(rows, columns);

  // The flags have a ring too, so that a tile can mark its neighbours without tests.
  flags_.rows = divide_up(rows, kTile) + 2;
  flags_.stride = flags_.columns = divide_up(columns, kTile) + 2;
  flags_.data = flag_storage_.reserve(flags_.rows * flags_.stride);
  scratch_.reserve(std::max(flags_.rows, flags_.columns));
  heap_.reserve(static_cast<std::size_t>(rows) * columns);
  places_.reserve(static_cast<std::size_t>(rows) * columns);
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
  const SweepSide upright{distance_.upright, weight_, half(spacing_.row_mm), flags_.stride, 1};
  const SweepSide turned{distance_.turned, turned_weight_, half(spacing_.column_mm), 1,
                         flags_.stride};
  const float half_diagonal = half(std::hypot(spacing_.row_mm, spacing_.column_mm));
  const auto sweep = USBONE_DISPATCH(DistanceKernels, sweep);
  if (!sweep(upright, turned, half_diagonal, flags_[1] + 1, scratch_.data())) solve_by_queue();
}

// Starts again from the pixels at distance 0, and sums in double precision: paths that defeat
// the sweeps are long enough for single precision to drift.
void DistanceSolver::solve_by_queue() {
  constexpr int kUnseen = -1;
  constexpr int kSettled = -2;
  const Out distance = distance_.upright;
  const int columns = distance.columns;
  Entry* heap = heap_.data();
  int* places = places_.data();  // Where each pixel is in the heap.
  int size = 0;

  const auto put = [&](int place, Entry entry) {
    heap[place] = entry;
    places[entry.pixel] = place;
  };
  const auto raise = [&](int place, Entry entry) {
    for (; place > 0 && entry.cost < heap[(place - 1) / 2].cost; place = (place - 1) / 2) {
      put(place, heap[(place - 1) / 2]);
    }
    put(place, entry);
  };
  const auto pop = [&] {
    const Entry top = heap[0];
    const Entry last = heap[--size];
    int place = 0;
    for (int child = 1; child < size; place = child, child = 2 * child + 1) {
      child += heap[child + 1].cost < heap[child].cost && child + 1 < size ? 1 : 0;
      put(place, heap[child]);
    }
    raise(place, last);
    places[top.pixel] = kSettled;
    return top;
  };

  for (int y = 0; y < distance.rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      places[y * columns + x] = kUnseen;
      if (distance[y][x] == 0) put(size++, {0, y * columns + x});
    }
  }
  const double diagonal = std::hypot(spacing_.row_mm, spacing_.column_mm);
  const double lengths[2][2] = {{0, spacing_.column_mm}, {spacing_.row_mm, diagonal}};
  while (size > 0) {
    const Entry from = pop();
    const int row = from.pixel / columns;
    const int column = from.pixel % columns;
    const double weight = weight_[row][column];
    distance[row][column] = static_cast<float>(from.cost);
    for (int y = std::max(row - 1, 0); y < std::min(row + 2, distance.rows); ++y) {
      for (int x = std::max(column - 1, 0); x < std::min(column + 2, columns); ++x) {
        const int pixel = y * columns + x;
        const int place = places[pixel];
        if (place == kSettled) continue;
        const double length = lengths[std::abs(y - row)][std::abs(x - column)];
        const Entry reached{from.cost + length / 2 * (weight + weight_[y][x]), pixel};
        if (place == kUnseen) {
          if (std::isfinite(reached.cost)) raise(size++, reached);
        } else if (reached.cost < heap[place].cost) {
          raise(place, reached);
        }
      }
    }
  }
}

}  // namespace usbone::detail
