#pragma once
// A coarse map of where a picture has speckle.
//
// What a scanner draws around its field runs along the screen's axes: panels, bars, rulers and the
// spaces between letters repeat their grey level sideways or downward. Speckle repeats it in
// neither direction, and changes more gently than the strokes of letters do.
#include "portable/area.hpp"

namespace usbone::detail {

inline constexpr int kCells = 64;  ///< Along each side of the map.

/// Rows or columns of the map.
struct Span {
  int first;
  int end;

  [[nodiscard]] USBONE_SHARED int size() const { return end - first; }
  [[nodiscard]] USBONE_SHARED bool holds(int i) const { return i >= first && i < end; }
};

struct SpeckleMap {
  static constexpr int kReach = 2;  ///< A cell is judged by the samples within so many cells.
  static constexpr int kSamples = kCells + 2 * kReach + 1;  ///< Along each side.
  static constexpr int kPitch = round_up(kSamples + 1, 16);

  int sample_rows[kSamples];  ///< In the picture.
  int sample_columns[kSamples];
  unsigned char levels[kSamples][kPitch];
  unsigned char levels_nearby[kSamples][kPitch];  ///< Two pixels to the right.
  signed char votes[kSamples][kPitch];
  signed char column_votes[kCells][kPitch];
  unsigned char speckled[kCells][kCells];
  int weights[kCells];
};

/// The speckle that belongs to the field.
struct Body {
  int size;  ///< In cells.
  Span rows;
  Span columns;
  Span core_rows;  ///< Those with half as much speckle as the fullest.
  Span core_columns;
};

/// The pixels of an image that some cells cover.
template <class Image>
USBONE_SHARED Area area_of(Span rows, Span columns, Image image) {
  const int top = rows.first * image.rows / kCells;
  const int left = columns.first * image.columns / kCells;
  return {top, left, rows.end * image.rows / kCells - top,
          columns.end * image.columns / kCells - left};
}

/// Whether nothing flat touches any border, so that the picture is all field.
template <class Image, class Scanner>
USBONE_SHARED bool speckle_all_round(Image image, const Scanner& scan, SpeckleMap& map) {
  const auto repeats = [&](int border, int i) {
    const int rim = border % 2 * (kCells - 1);
    const auto level = [&](int cell) {
      return image[middle_of_part(border < 2 ? rim : cell, kCells, image.rows)]
                  [middle_of_part(border < 2 ? cell : rim, kCells, image.columns)];
    };
    return level(i) == level(i + 1) ? 1 : 0;
  };
  int* counts = map.weights;
  scan.totals(4, kCells - 1, repeats, counts);
  return max(max(counts[0], counts[1]), max(counts[2], counts[3])) < kCells / 4;
}

/// Reads the middle of each cell. Beyond the borders, the map is mirrored.
template <class Image, class Scanner>
USBONE_SHARED void sample_cells(Image image, const Scanner& scan, SpeckleMap& map) {
  constexpr int kSamples = SpeckleMap::kSamples;
  scan.each(kSamples, [&](int i) {
    const int unfolded = difference(i, SpeckleMap::kReach);
    const int cell = kCells - 1 - difference(unfolded, kCells - 1);
    map.sample_rows[i] = middle_of_part(cell, kCells, image.rows);
    map.sample_columns[i] = min(middle_of_part(cell, kCells, image.columns), image.columns - 3);
  });
  scan.each(kSamples, kSamples, [&map, image](int y, int x) {
    const auto* pixel = image[map.sample_rows[y]] + map.sample_columns[x];
    const unsigned char level = pixel[0];
    const unsigned char nearby = pixel[2];
    map.levels[y][x] = level;
    map.levels_nearby[y][x] = nearby;
  });
}

/// A sample counts for speckle if it differs from the next both ways, and doubly against if it
/// lies on the edge of a stroke.
struct SpeckleVote {
  static constexpr int kRounding = 1;  // Grey levels.
  static constexpr int kStroke = 48;

  USBONE_SHARED int operator()(const SpeckleMap& map, int y, int x) const {
    const auto apart = [level = map.levels[y][x]](unsigned char other) {
      return static_cast<unsigned char>(difference(level, other));
    };
    const unsigned char across = apart(map.levels[y][x + 1]);
    const unsigned char down = apart(map.levels[y + 1][x]);
    // Without branches, so that the compiler can use vectors.
    const int both_ways = min(across, down) > kRounding ? 1 : 0;
    const int clearly = max(across, down) > kBorderTolerance ? 1 : 0;
    const int stroke = apart(map.levels_nearby[y][x]) > kStroke ? 1 : 0;
    return (both_ways & clearly & ~stroke) - 2 * stroke;
  }
};

/// A drawn test pattern has no speckle. There, whatever is unlike the corner counts.
struct PatternVote {
  USBONE_SHARED int operator()(const SpeckleMap& map, int y, int x) const {
    constexpr int kCorner = SpeckleMap::kReach;
    return differs(map.levels[y][x], map.levels[kCorner][kCorner]) ? 1 : 0;
  }
};

/// From the first run of lines that has 1 / `first_share` of the heaviest run's weight, to the
/// last that has 1 / `last_share`.
USBONE_SHARED Span heavy_span(const int* weights, int first_share, int last_share) {
  int heaviest = 0;
  for (int i = 0, run = 0; i < kCells; ++i) {
    run = weights[i] > 0 ? run + weights[i] : 0;
    heaviest = max(heaviest, run);
  }
  Span span{kCells, 0};
  for (int i = 0, run = 0, start = 0; i < kCells; ++i) {
    run = weights[i] > 0 ? run + weights[i] : 0;
    start = run > 0 ? start : i + 1;
    if (first_share * run > heaviest) span.first = min(span.first, start);
    if (last_share * run > heaviest) span.end = i + 1;
  }
  return {min(span.first, span.end), span.end};
}

template <class Scanner>
USBONE_SHARED Span core_of(const int* weights, Span span, const Scanner& scan) {
  const int fullest = scan.greatest(span.size(), [&](int i) { return weights[span.first + i]; });
  while (span.first < span.end && 2 * weights[span.first] < fullest) ++span.first;
  while (span.first < span.end && 2 * weights[span.end - 1] < fullest) --span.end;
  return span;
}

/// Marks the cells around which about half the samples vote in favour.
template <class Scanner, class Vote>
USBONE_SHARED void mark_cells(Vote vote, const Scanner& scan, SpeckleMap& map) {
  constexpr int kWindow = 2 * SpeckleMap::kReach + 1;
  constexpr int kVoters = SpeckleMap::kSamples - 1;
  scan.each(kVoters, kVoters, [&map, vote](int y, int x) {
    map.votes[y][x] = static_cast<signed char>(vote(map, y, x));
  });
  scan.each(kCells, kVoters, [&map](int y, int x) {
    int sum = 0;
    USBONE_UNROLL
    for (int k = 0; k < kWindow; ++k) sum += map.votes[y + k][x];
    map.column_votes[y][x] = static_cast<signed char>(sum);
  });
  scan.each(kCells, kCells, [&map](int y, int x) {
    int sum = 0;
    USBONE_UNROLL
    for (int k = 0; k < kWindow; ++k) sum += map.column_votes[y][x + k];
    map.speckled[y][x] = static_cast<signed char>(sum) >= kWindow * kWindow / 2 ? 1 : 0;
  });
}

/// Marks the cells of a sampled map, and finds the heaviest block of them.
template <class Scanner, class Vote>
USBONE_SHARED Body find_body(Vote vote, const Scanner& scan, SpeckleMap& map) {
  mark_cells(vote, scan, map);
  // A shadow may split a field in two, but a thumbnail or a toolbar is much smaller than the
  // field. Above it, even a little speckle may be the near field, over water.
  constexpr int kPartOfField = 4;
  constexpr int kNearField = 64;
  int* weights = map.weights;
  scan.totals(kCells, kCells, [&](int x, int y) { return map.speckled[y][x]; }, weights);
  const Span columns = heavy_span(weights, kPartOfField, kPartOfField);
  const Span core_columns = core_of(weights, columns, scan);
  scan.totals(
      kCells, columns.size(), [&](int y, int i) { return map.speckled[y][columns.first + i]; },
      weights);
  const Span rows = heavy_span(weights, kNearField, kPartOfField);
  return {scan.total(rows.size(), [&](int i) { return weights[rows.first + i]; }), rows, columns,
          core_of(weights, rows, scan), core_columns};
}

}  // namespace usbone::detail
