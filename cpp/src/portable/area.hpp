#pragma once
// Finding the echo area. The CPU and the GPU share these rules, and each scans in its own way.
#include "portable/maths.hpp"

namespace usbone::detail {

/// The grey levels by which compression disturbs a flat border.
inline constexpr int kBorderTolerance = 3;

struct Area {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;
};

/// Whether the dark below an image is padding. It may instead be a bone's shadow, which the
/// classifiers need: echoes fade into a shadow or end with a bright reflector, whereas padding
/// cuts straight through the tissue.
template <class Image, class Scanner>
USBONE_SHARED bool ends_abruptly(Image image, int level, double row_mm, const Scanner& scan) {
  constexpr int kDark = 32;  // A brighter border cannot be a shadow.
  if (level > kDark) return true;
  if (scan.count_live(image[image.rows - 1], image.columns, level) <= image.columns / 8)
    return false;
  const int last = clamp(static_cast<int>(2 / row_mm), 1, image.rows);  // The last 2 mm.
  const double end = scan.sum(image.crop(image.rows - last, 0, last, image.columns)) / last;
  return end <= 1.5 * scan.sum(image) / image.rows;
}

/// How many rows at the bottom are padding.
template <class Image, class Scanner>
USBONE_SHARED int padding_below(Image image, double row_mm, const Scanner& scan) {
  const int blank =
      scan.blank_rows({image[image.rows - 1], image.rows, image.columns, -image.stride});
  if (blank == 0 || blank == image.rows) return blank;
  const Image above = image.crop(0, 0, image.rows - blank, image.columns);
  return ends_abruptly(above, image[image.rows - 1][0], row_mm, scan) ? blank : 0;
}

/// What is left of a frame once blank borders of any one colour are cut off; empty if nothing is.
///
/// A Scanner has `blank_rows(image)` and `blank_columns(image, from_right)`, which count the lines
/// that match the corner where they start; `count_live(pixels, count, level)`, which counts the
/// pixels that do not match `level`; and `sum(image)`.
template <class Image, class Scanner>
USBONE_SHARED Area find_area(Image frame, double row_mm, const Scanner& scan) {
  constexpr int kMaxNesting = 3;  // Such as black padding within a white margin.
  Area area{0, 0, frame.rows, frame.columns};
  const auto inside = [&] { return frame.crop(area.top, area.left, area.height, area.width); };
  for (int pass = 0; pass < kMaxNesting; ++pass) {
    const int before = area.height + area.width;
    const int top = scan.blank_rows(inside());
    area.top += top;
    area.height -= top;
    if (area.height == 0) return {};
    const int left = scan.blank_columns(inside(), false);
    area.left += left;
    area.width -= left;
    if (area.width > 0) area.width -= scan.blank_columns(inside(), true);
    if (area.width == 0) return {};
    area.height -= padding_below(inside(), row_mm, scan);
    if (area.height == 0) return {};
    if (area.height + area.width == before) break;
  }
  return area;
}

}  // namespace usbone::detail
