#include <algorithm>
#include <cmath>
#include <usbone/training.hpp>

namespace usbone::training {

void mark_near_contour(const double* contour, Spacing spacing, double radius,
                       ImageView<std::uint8_t> out) {
  radius *= 1 + 1e-9;  // So that a pixel at exactly the radius is inside, whatever the rounding.
  const auto within = [](double index, int size) {
    return static_cast<int>(std::clamp<double>(index, 0, size));
  };
  for (int y = 0; y < out.rows; ++y) std::fill_n(out[y], out.columns, 0);
  for (int x = 0; x < out.columns; ++x) {
    if (std::isnan(contour[x])) continue;
    const int top = within(std::ceil(contour[x] - radius / spacing.row_mm), out.rows);
    const int bottom = within(std::floor(contour[x] + radius / spacing.row_mm) + 1, out.rows);
    for (int y = top; y < bottom; ++y) {
      const double rise = (y - contour[x]) * spacing.row_mm;
      const double run = std::sqrt(std::max(0.0, radius * radius - rise * rise));
      const int reach = within(run / spacing.column_mm, out.columns);
      std::fill(out[y] + std::max(0, x - reach), out[y] + std::min(out.columns, x + reach + 1), 1);
    }
  }
}

}  // namespace usbone::training
