#pragma once
// The slanted sides of a fan or a steered field: straight lines through the places where the
// echoes meet the background in a step. A shadow fades, so it gives none.
#include "portable/field.hpp"
#include "portable/sides.hpp"

namespace usbone::detail {

/// A line down the image, and how well the steps support it.
struct Slant {
  float offset;
  float slope;
  int inliers;
  int score;

  [[nodiscard]] USBONE_SHARED float column(float row) const { return offset + slope * row; }
};

struct Slants {
  enum Kind { kNone, kDiverging, kParallel };
  Kind kind = kNone;
  Slant left{};
  Slant right{};
};

/// An image with the grey level that surrounds its field.
template <class Image>
struct Backdrop {
  Image image;
  int level;

  /// 0 beside the image.
  [[nodiscard]] USBONE_SHARED int contrast(int y, int x) const {
    return x >= 0 && x < image.columns ? difference(image[y][x], level) : 0;
  }
};

struct SlantNotes {
  static constexpr int kRows = 64;  ///< On which steps are looked for.
  static constexpr int kProbes = 64;
  int probes[kProbes];
  int counts[kProbes];
  int margins[2 * kCells];
  float rows[kRows];
  float steps[2][kRows];
  Slant fits[2];
};

/// The commonest level in the upper corners of a box, which a fan leaves empty; or -1.
template <class Image, class Scanner>
USBONE_SHARED int corner_level(Image image, Area box, const Scanner& scan, SlantNotes& notes) {
  constexpr int kProbes = SlantNotes::kProbes;
  constexpr int kFewest = kProbes / 8;
  // Four rows in the top quarter, and eight columns in the outer fifth of each side.
  scan.each(kProbes, [&](int i) {
    const int inward = middle_of_part(i / 2 % 8, 5 * 8, box.width);
    notes.probes[i] = image[box.top + middle_of_part(i / 16, 4 * 4, box.height)]
                           [i % 2 == 0 ? box.left + inward : box.right() - 1 - inward];
  });
  const auto halves_alike = [&](int i, int k) {
    return max(0, 2 - difference(notes.probes[i], notes.probes[k]));
  };
  scan.totals(kProbes, kProbes, halves_alike, notes.counts);
  const int best = best_of(kProbes, scan, [&](int i) { return notes.counts[i]; });
  return notes.counts[best] >= 2 * kFewest ? notes.probes[best] : -1;
}

template <class Image, class Scanner>
class SlantFinder {
 public:
  USBONE_SHARED SlantFinder(Backdrop<Image> picture, const Scanner& scan, SlantNotes& notes)
      : picture_(picture), scan_(scan), notes_(notes) {}

  /// Looks on the `rows` of the image. `aspect` is a pixel's width over its height.
  USBONE_SHARED Slants find(const SpeckleMap& map, const Body& body, Span rows, float aspect) {
    find_margins(map, body);
    // Rows lie closest near the probe, where a dim fan has its only sharp edges.
    scan_.each(2, kRows, [&](int side, int i) {
      const int y = rows.first + (2 * i + 1) * (3 * i + kRows) * rows.size() / (8 * kRows * kRows);
      if (side == kLeft) notes_.rows[i] = static_cast<float>(y);
      notes_.steps[side][i] = find_step(static_cast<Side>(side), y, body.columns);
    });
    const int on_left = count_steps(kLeft);
    const int on_right = count_steps(kRight);
    if (max(on_left, on_right) < kStrongSteps || min(on_left, on_right) < kWeakSteps) return {};

    fit(kPairings * kRows, /*keep_slope=*/false,
        [&](int search, int i) { return through_two(static_cast<Side>(search), i, aspect); });
    const bool left_leads = notes_.fits[kLeft].score >= notes_.fits[kRight].score;
    const Side other = left_leads ? kRight : kLeft;
    const Slant strong = notes_.fits[1 - other];
    Slant weak = notes_.fits[other];
    const int steps = left_leads ? on_left : on_right;
    if (strong.inliers < max(kStrongSteps, steps / 5) || strong.score < 2 * kStrongSteps) return {};

    // A side that a shadow hides takes its slope from the other: mirrored, as in most fans, or
    // parallel, as where a linear probe's beams are steered.
    fit(kRows, /*keep_slope=*/true, [&](int search, int i) {
      return Guess{other, i, search == 0 ? -strong.slope : strong.slope};
    });
    const Slant mirrored = notes_.fits[0];
    const Slant parallel = notes_.fits[1];
    if (weak.inliers < kOwnSlopeSteps || weak.score < 2 * kStrongSteps ||
        3 * mirrored.score >= 2 * weak.score) {
      weak = mirrored;
    }
    const bool steered = parallel.score > weak.score;
    if (steered) weak = parallel;
    if (weak.inliers < (steered ? kStrongSteps : kWeakSteps) || weak.score < 2 * kWeakSteps)
      return {};
    return {steered ? Slants::kParallel : Slants::kDiverging, left_leads ? strong : weak,
            left_leads ? weak : strong};
  }

 private:
  static constexpr int kRows = SlantNotes::kRows;
  static constexpr float kNoStep = -1e9F;
  // The steps that make the clearer side, the other side, and a slope of the other side's own.
  static constexpr int kStrongSteps = 8;
  static constexpr int kWeakSteps = 3;
  static constexpr int kOwnSlopeSteps = 12;
  static constexpr int kPairings = 4;  // Lines are tried through steps 3, 6, 12 and 24 rows apart.

  /// A line through one of a side's steps; none if its slope is 0.
  struct Guess {
    Side side;
    int step;
    float slope;
  };

  /// For each side and row of the map: the cells from the body's bound to its speckle, in that
  /// row or the last above it that has any.
  USBONE_SHARED void find_margins(const SpeckleMap& map, const Body& body) {
    const Span columns = body.columns;
    const auto speckled = [&](int line, int i) {
      const int y = line % kCells;
      const int x = line < kCells ? columns.first + i : columns.end - 1 - i;
      return body.rows.holds(y) && map.speckled[y][x] != 0;
    };
    scan_.firsts(2 * kCells, columns.size(), speckled, notes_.margins);
    scan_.each(2, [&](int side) {
      for (int y = 0, last = columns.size() / 2; y < kCells; ++y) {
        int& margin = notes_.margins[side * kCells + y];
        margin = last = margin < columns.size() ? margin : last;
      }
    });
  }

  /// Where row `y` meets the background in a step; none if it fades or leaves the image.
  [[nodiscard]] USBONE_SHARED float find_step(Side side, int y, Span columns) const {
    constexpr int kLeastStep = 5;
    constexpr int kFaint = 8;  // A pixel with 1 / kFaint of the strongest contrast is ringing.
    const int width = picture_.image.columns;
    const int out = side == kLeft ? -1 : 1;
    const int hop = max(3, width / (2 * kCells));
    const auto at = [&](int x) { return picture_.contrast(y, x); };
    const auto live = [&](int x) { return at(x) > kBorderTolerance; };
    const int margin = notes_.margins[side * kCells + y * kCells / picture_.image.rows] + 1;
    int x = middle_of_part(side == kLeft ? columns.first + margin : columns.end - 1 - margin,
                           kCells, width);
    for (int k = 0; k < 8 && !live(x); ++k) x -= hop * out;
    for (int advance = 1; advance > 0; x += advance * out) {
      const auto near = [&] { return max(at(x + out), max(at(x + 2 * out), at(x + 3 * out))); };
      advance = live(x + hop * out) ? hop : static_cast<int>(near() > kBorderTolerance);
    }
    if (x + 2 * out < 0 || x + 2 * out >= width) return kNoStep;
    int strongest = 0;
    for (int k = 0; k < kRinging + 2; ++k) strongest = max(strongest, at(x - k * out));
    for (int k = 0; k < kRinging && kFaint * at(x) < strongest; ++k) x -= out;
    const int step = max(at(x), at(x - out)) - max(at(x + 2 * out), at(x + 3 * out));
    if (step < kLeastStep || 4 * step < strongest) return kNoStep;
    return static_cast<float>(x) + 0.5F * static_cast<float>(out);
  }

  [[nodiscard]] USBONE_SHARED int count_steps(Side side) const {
    return scan_.total(kRows, [&](int i) { return notes_.steps[side][i] >= 0 ? 1 : 0; });
  }

  /// Of the line through two steps, if it leans outward as a fan's side may.
  [[nodiscard]] USBONE_SHARED Guess through_two(Side side, int index, float aspect) const {
    constexpr float kSteepest = 0.07F;  // The tangents of 4 and 85 degrees.
    constexpr float kFlattest = 12;
    const int i = index % kRows;
    const int j = min(i + (3 << index / kRows), kRows - 1);
    const float slope = (notes_.steps[side][j] - notes_.steps[side][i]) /
                        max(notes_.rows[j] - notes_.rows[i], 1.0F);
    const float outward = (side == kLeft ? -slope : slope) * aspect;
    return {side, i, outward > kSteepest && outward < kFlattest ? slope : 0};
  }

  /// How far along a row a step may lie from a line.
  static USBONE_SHARED float tolerance(float slope) { return 1.5F * sqrtf(1 + slope * slope); }

  /// Steps on the line count for it, the upper ones most, and steps outside it against. Near
  /// the probe no shadow hides a fan's side, so a line must start there.
  [[nodiscard]] USBONE_SHARED Slant scored(Side side, float offset, float slope) const {
    const float near = tolerance(slope);
    const float outward = side == kLeft ? -1 : 1;
    int upper = 0;
    int inliers = 0;
    int outside = 0;
    for (int i = 0; i < kRows; ++i) {
      const float step = notes_.steps[side][i];
      const float gap = outward * (step - offset - slope * notes_.rows[i]);
      const int on = fabsf(gap) <= near ? 1 : 0;
      inliers += on;
      upper += i < kRows / 2 ? on : 0;
      outside += (gap > 3 * near ? 1 : 0) & (step >= 0 ? 1 : 0);
    }
    return {offset, slope, inliers, upper >= 2 ? inliers + 2 * upper - 2 * outside : 0};
  }

  [[nodiscard]] USBONE_SHARED Slant scored(Guess guess) const {
    const float step = notes_.steps[guess.side][guess.step];
    if (guess.slope == 0 || step < 0) return {};
    return scored(guess.side, step - guess.slope * notes_.rows[guess.step], guess.slope);
  }

  /// The least-squares line through the steps that lie on `line`.
  [[nodiscard]] USBONE_SHARED Slant refitted(Side side, Slant line, bool keep_slope) const {
    const float near = tolerance(line.slope);
    float count = 0;
    float rows = 0;
    float gaps = 0;
    float squares = 0;
    float products = 0;
    for (int i = 0; i < kRows; ++i) {
      const float gap = notes_.steps[side][i] - line.column(notes_.rows[i]);
      if (fabsf(gap) > near) continue;
      const float row = notes_.rows[i] - notes_.rows[0];
      count += 1;
      rows += row;
      gaps += gap;
      squares += row * row;
      products += row * gap;
    }
    const float spread = count * squares - rows * rows;
    const float tilt = keep_slope || spread <= 0 ? 0 : (count * products - rows * gaps) / spread;
    line.offset += (gaps - tilt * rows) / max(count, 1.0F) - tilt * notes_.rows[0];
    line.slope += tilt;
    return line;
  }

  /// For each of two searches, notes the best of `count` guesses, fitted to its steps.
  template <class Guesses>
  USBONE_SHARED void fit(int count, bool keep_slope, Guesses guess) {
    const int first = best_of(count, scan_, [&](int i) { return scored(guess(0, i)).score; });
    const int second = best_of(count, scan_, [&](int i) { return scored(guess(1, i)).score; });
    scan_.each(2, [&](int search) {
      const Guess best = guess(search, search == 0 ? first : second);
      Slant line = scored(best);
      if (line.inliers >= kWeakSteps) {
        for (int round = 0; round < 2; ++round) line = refitted(best.side, line, keep_slope);
        line = scored(best.side, line.offset, line.slope);
      }
      notes_.fits[search] = line;
    });
  }

  Backdrop<Image> picture_;
  const Scanner& scan_;
  SlantNotes& notes_;
};

}  // namespace usbone::detail
