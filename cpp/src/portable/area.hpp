#pragma once
// Cutting blank borders off a frame.
//
// The CPU and the GPU share the rules of the field finder, and each scans in its own way. A
// Scanner's calls may run on many threads, and only they write to shared notes. Everything between
// them is worked out by every thread alike.
//
//   each(count, body)                 calls body(i) for every i
//   each(rows, columns, body)         calls body(y, x)
//   total(count, term)                returns the sum of term(i)
//   greatest(count, term)             returns the greatest term(i), or 0 if that is more
//   totals(groups, count, term, out)  sets out[g] to the sum of term(g, i)
//   firsts(groups, count, test, out)  sets out[g] to the least i that passes test(g, i), or count
//   blank_rows(image)                 returns how many rows match the corner where they start
//   blank_columns(image, from_right)  likewise
//   kLinesAtOnce                      how many lines to judge before asking whether to go on
#include "portable/maths.hpp"

namespace usbone::detail {

/// The grey levels by which compression disturbs a flat border.
inline constexpr int kBorderTolerance = 3;

/// Anything flat that is brighter than this is drawn, and no shadow.
inline constexpr int kBrightestShadow = 32;

struct Area {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;

  [[nodiscard]] USBONE_SHARED int bottom() const { return top + height; }
  [[nodiscard]] USBONE_SHARED int right() const { return left + width; }
};

USBONE_SHARED constexpr int difference(int a, int b) { return a - b < 0 ? -(a - b) : a - b; }
USBONE_SHARED constexpr bool differs(int a, int b) { return difference(a, b) > kBorderTolerance; }

/// The middle of part `index` of `size` pixels cut into `parts` parts.
USBONE_SHARED constexpr int middle_of_part(int index, int parts, int size) {
  return (2 * index + 1) * size / (2 * parts);
}

/// The first of `count` items, at most 512, with the highest `score(i)`.
template <class Scanner, class Score>
USBONE_SHARED int best_of(int count, const Scanner& scan, Score score) {
  constexpr int kLast = 511;
  return kLast -
         (scan.greatest(count, [&](int i) { return max(score(i), 0) << 9 | (kLast - i); }) & kLast);
}

/// The mean grey level, from a lattice of samples.
template <class Image, class Scanner>
USBONE_SHARED float mean_level(Image image, const Scanner& scan) {
  constexpr int kSide = 32;
  const int sum = scan.total(kSide * kSide, [&](int i) {
    return image[middle_of_part(i / kSide, kSide, image.rows)]
                [middle_of_part(i % kSide, kSide, image.columns)];
  });
  return static_cast<float>(sum) / (kSide * kSide);
}

/// Whether the flat `level` below an image is padding. It may instead be a bone's shadow, which
/// the classifiers need: echoes fade into a shadow or end with a bright reflector, whereas padding
/// cuts straight through the tissue, over more than `least_width` pixels.
template <class Image, class Scanner>
USBONE_SHARED bool ends_abruptly(Image image, int level, int least_width, double row_mm,
                                 const Scanner& scan) {
  constexpr double kEndMm = 2;
  constexpr float kReflector = 1.5F;  // Times the mean.
  if (level > kBrightestShadow) return true;
  const auto* last = image[image.rows - 1];
  const int echoes =
      scan.total(image.columns, [&](int x) { return differs(last[x], level) ? 1 : 0; });
  if (echoes <= least_width) return false;
  const int end = clamp(static_cast<int>(kEndMm / row_mm), 1, image.rows);
  return mean_level(image.crop(image.rows - end, 0, end, image.columns), scan) <=
         kReflector * mean_level(image, scan);
}

/// How many rows at the bottom are padding.
template <class Image, class Scanner>
USBONE_SHARED int padding_below(Image image, double row_mm, const Scanner& scan) {
  const int blank =
      scan.blank_rows({image[image.rows - 1], image.rows, image.columns, -image.stride});
  if (blank == 0 || blank == image.rows) return blank;
  const Image above = image.crop(0, 0, image.rows - blank, image.columns);
  return ends_abruptly(above, image[image.rows - 1][0], image.columns / 8, row_mm, scan) ? blank
                                                                                         : 0;
}

/// What is left of a frame once blank borders of any one colour are cut off; empty if nothing is.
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
