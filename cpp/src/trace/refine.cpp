#include "trace/refine.hpp"

#include <algorithm>
#include <cstdlib>

namespace usbone::detail {
namespace {

/// The centroid of what stands above half the height of the ridge at (row, x). Unlike a parabola
/// through three values, this also finds the middle of a ridge with a flat top.
double ridge_centre(In probability, int row, int x, int reach) {
  const float half = probability[row][x] / 2;
  double mass = 0;
  double moment = 0;
  const auto gather = [&](int first, int last, int step) {
    for (int y = first; y != last + step && probability[y][x] > half; y += step) {
      const double weight = probability[y][x] - half;
      mass += weight;
      moment += weight * y;
    }
  };
  gather(row, std::max(0, row - reach), -1);
  gather(row + 1, std::min(probability.rows - 1, row + reach), 1);
  return half > 0 ? moment / mass : row;
}

}  // namespace

void find_run_centres(In probability, std::int32_t* path, float* scratch) {
  const int columns = probability.columns;
  float* sum = scratch;
  float* length = sum + columns;
  float* best = length + columns;
  std::fill_n(scratch, 3 * columns, 0.0F);
  std::fill_n(path, columns, -1);
  for (int y = 0; y < probability.rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      const bool inside = probability[y][x] >= 0.5F;
      sum[x] = inside ? sum[x] + probability[y][x] : 0;
      length[x] = inside ? length[x] + 1 : 0;
      if (sum[x] <= best[x]) continue;
      best[x] = sum[x];
      path[x] = y - static_cast<int>(length[x]) / 2;
    }
  }
}

void refine(const std::int32_t* path, int reach, int max_step, Surface& surface) {
  const Grid& grid = surface.grid;
  surface.points.reserve(grid.columns);
  surface.segment_starts.reserve(grid.columns);
  for (int x = 0; x < grid.columns; ++x) {
    if (path[x] < 0) continue;
    if (x == 0 || path[x - 1] < 0 || std::abs(path[x] - path[x - 1]) > max_step) {
      surface.segment_starts.push_back(static_cast<int>(surface.points.size()));
    }
    // A grid finer than the frame reaches a little past the centres of its outer pixels.
    const auto inside = [](double at, int first, int count) {
      return static_cast<float>(std::clamp<double>(at, first, first + count - 1));
    };
    const double row = ridge_centre(surface.probability, path[x], x, reach);
    surface.points.push_back({inside(grid.frame_row(row), grid.top, grid.height),
                              inside(grid.frame_column(x), grid.left, grid.width),
                              surface.probability[path[x]][x]});
  }
}

}  // namespace usbone::detail
