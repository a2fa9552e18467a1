#include "geometry/echo_area.hpp"

#include <cstdlib>
#include <numeric>

namespace usbone::detail {
namespace {

constexpr int kTolerance = 3;   // Grey levels by which compression disturbs a flat border.
constexpr int kMaxNesting = 3;  // Borders within borders, such as black padding in a white margin.
constexpr int kDark = 32;       // A brighter border cannot be a shadow.

/// How many of `count` pixels differ from `level`.
int count_live(const std::uint8_t* pixels, int count, int level) {
  const auto low = static_cast<std::uint8_t>(std::max(0, level - kTolerance));
  const auto span = static_cast<std::uint8_t>(std::min(255, level + kTolerance) - low);
  std::uint16_t live = 0;
  for (int x = 0; x < count; ++x) live += static_cast<std::uint8_t>(pixels[x] - low) > span ? 1 : 0;
  return live;
}

/// How many rows are blank, from the first on.
int blank_rows(Grey image) {
  int y = 0;
  while (y < image.rows && count_live(image[y], image.columns, image[0][0]) == 0) ++y;
  return y;
}

/// How many columns are blank on the left or on the right.
int blank_columns(Grey image, bool right) {
  const int edge = right ? image.columns - 1 : 0;
  const int step = right ? -1 : 1;
  const int level = image[0][edge];
  int blank = image.columns;
  for (int y = 0; y < image.rows && blank > 0; ++y) {
    if (count_live(image[y] + (right ? image.columns - blank : 0), blank, level) == 0) continue;
    blank = 0;
    while (std::abs(image[y][edge + blank * step] - level) <= kTolerance) ++blank;
  }
  return blank;
}

double mean(Grey image) {
  double sum = 0;
  for (int y = 0; y < image.rows; ++y) sum += std::reduce(image[y], image[y] + image.columns, 0);
  return sum / image.rows / image.columns;
}

/// How many rows at the bottom are padding. Dark rows may instead be a bone's shadow, which the
/// classifiers need: echoes fade into a shadow or end with a bright reflector, whereas padding
/// cuts straight through the tissue.
int padding_below(Grey image, double row_mm) {
  const int blank = blank_rows({image[image.rows - 1], image.rows, image.columns, -image.stride});
  const int level = image[image.rows - 1][0];
  const int live = image.rows - blank;
  if (blank == 0 || live == 0 || level > kDark) return blank;

  const bool cut = count_live(image[live - 1], image.columns, level) > image.columns / 8;
  if (!cut) return 0;
  const int last = std::clamp(static_cast<int>(2 / row_mm), 1, live);  // The last 2 mm.
  const bool reflector = mean(image.crop(live - last, 0, last, image.columns)) >
                         1.5 * mean(image.crop(0, 0, live, image.columns));
  return reflector ? 0 : blank;
}

}  // namespace

Grid find_echo_area(Grey frame, Spacing spacing) {
  Grid area{0, 0, frame.rows, frame.columns};
  const auto inside = [&] { return frame.crop(area.top, area.left, area.height, area.width); };
  for (int pass = 0; pass < kMaxNesting; ++pass) {
    const int before = area.height + area.width;
    const int top = blank_rows(inside());
    area.top += top;
    area.height -= top;
    if (area.height == 0) return {};
    const int left = blank_columns(inside(), false);
    area.left += left;
    area.width -= left;
    if (area.width > 0) area.width -= blank_columns(inside(), true);
    if (area.width == 0) return {};
    area.height -= padding_below(inside(), spacing.row_mm);
    if (area.height == 0) return {};
    if (area.height + area.width == before) break;
  }
  return area;
}

}  // namespace usbone::detail
