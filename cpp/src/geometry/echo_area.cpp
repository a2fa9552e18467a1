#include "geometry/echo_area.hpp"

#include <cstdlib>
#include <numeric>

namespace usbone::detail {
namespace {

struct Scanner {
  template <class Body>
  static void each(int count, const Body& body) {
    for (int i = 0; i < count; ++i) body(i);
  }

  static int count_live(const std::uint8_t* pixels, int count, int level) {
    const auto low = static_cast<std::uint8_t>(std::max(0, level - kBorderTolerance));
    const auto span = static_cast<std::uint8_t>(std::min(255, level + kBorderTolerance) - low);
    std::uint16_t live = 0;
    for (int x = 0; x < count; ++x)
      live += static_cast<std::uint8_t>(pixels[x] - low) > span ? 1 : 0;
    return live;
  }

  static int blank_rows(Grey image) {
    int y = 0;
    while (y < image.rows && count_live(image[y], image.columns, image[0][0]) == 0) ++y;
    return y;
  }

  static int blank_columns(Grey image, bool right) {
    const int edge = right ? image.columns - 1 : 0;
    const int step = right ? -1 : 1;
    const int level = image[0][edge];
    int blank = image.columns;
    for (int y = 0; y < image.rows && blank > 0; ++y) {
      if (count_live(image[y] + (right ? image.columns - blank : 0), blank, level) == 0) continue;
      blank = 0;
      while (std::abs(image[y][edge + blank * step] - level) <= kBorderTolerance) ++blank;
    }
    return blank;
  }

  static double sum(Grey image) {
    double total = 0;
    for (int y = 0; y < image.rows; ++y)
      total += std::reduce(image[y], image[y] + image.columns, 0);
    return total;
  }
};

}  // namespace

Field find_field(Grey frame, const Pin& pin, Spacing spacing) {
  FinderNotes notes;
  return find_field(frame, pin, spacing.row_mm, spacing.column_mm, Scanner{}, notes);
}

}  // namespace usbone::detail
