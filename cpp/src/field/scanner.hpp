#pragma once
// Scans for the field finder with one CPU thread. portable/area.hpp describes the calls.
#include "field/grey.hpp"
#include "portable/area.hpp"

namespace usbone::detail {

struct Scanner {
  static constexpr int kLinesAtOnce = 1;

  template <class Body>
  static void each(int count, const Body& body) {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  static void each(int rows, int columns, const Body& body) {
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) body(y, x);
    }
  }

  template <class Term>
  static int total(int count, const Term& term) {
    int sum = 0;
    for (int i = 0; i < count; ++i) sum += term(i);
    return sum;
  }

  template <class Term>
  static int greatest(int count, const Term& term) {
    int most = 0;
    for (int i = 0; i < count; ++i) most = max(most, term(i));
    return most;
  }

  template <class Term>
  static void totals(int groups, int count, const Term& term, int* out) {
    for (int group = 0; group < groups; ++group) {
      out[group] = total(count, [&](int i) { return term(group, i); });
    }
  }

  template <class Test>
  static void firsts(int groups, int count, const Test& test, int* out) {
    for (int group = 0; group < groups; ++group) {
      int i = 0;
      while (i < count && !test(group, i)) ++i;
      out[group] = i;
    }
  }

  static int blank_rows(Grey image) {
    int y = 0;
    while (y < image.rows && is_blank(image[y], image.columns, image[0][0])) ++y;
    return y;
  }

  static int blank_columns(Grey image, bool from_right) {
    const int edge = from_right ? image.columns - 1 : 0;
    const int step = from_right ? -1 : 1;
    const int level = image[0][edge];
    int blank = image.columns;
    // A fan widens with every row. A coarse pass spares looking for its side in each of them.
    for (const int stride : {32, 1}) {
      for (int y = 0; y < image.rows && blank > 0; y += stride) {
        if (is_blank(image[y] + (from_right ? image.columns - blank : 0), blank, level)) continue;
        blank = 0;
        while (!differs(image[y][edge + blank * step], level)) ++blank;
      }
    }
    return blank;
  }

 private:
  static bool is_blank(const std::uint8_t* pixels, int count, int level) {
    const auto low = static_cast<std::uint8_t>(max(0, level - kBorderTolerance));
    std::uint8_t highest = 0;  // Above `low`. What lies below it wraps round.
    for (int x = 0; x < count; ++x)
      highest = max(highest, static_cast<std::uint8_t>(pixels[x] - low));
    return low + highest <= min(255, level + kBorderTolerance);
  }
};

}  // namespace usbone::detail
