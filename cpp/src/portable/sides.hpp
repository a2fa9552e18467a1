#pragma once
// The level and upright sides of a field, to the pixel.
#include "portable/speckle.hpp"

namespace usbone::detail {

enum Side { kLeft, kRight, kAbove, kBelow };

/// Compression rings for up to a block's width outside a bright edge.
inline constexpr int kRinging = 8;

/// The rows or columns of an image that run along one side of a box, over the box's extent. They
/// are numbered outward, from the image's opposite border.
class Lines {
 public:
  static constexpr int kSamples = 64;

  template <class Image>
  USBONE_SHARED Lines(Image image, Side side, Area box) : side_(side) {
    const bool rows = side >= kAbove;
    count_ = rows ? image.rows : image.columns;
    length_ = rows ? box.width : box.height;
    const int start = reversed() ? count_ - 1 : 0;
    origin_ = rows ? image[start] + box.left : image[box.top] + start;
    along_ = rows ? 1 : image.stride;
    outward_ = (reversed() ? -1 : 1) * (rows ? image.stride : 1);
  }

  [[nodiscard]] USBONE_SHARED Side side() const { return side_; }
  [[nodiscard]] USBONE_SHARED int count() const { return count_; }
  [[nodiscard]] USBONE_SHARED int length() const { return length_; }
  [[nodiscard]] USBONE_SHARED bool upright() const { return side_ < kAbove; }
  /// Past the image's border, its last line repeats.
  [[nodiscard]] USBONE_SHARED int pixel(int line, int i) const {
    return origin_[clamp(line, 0, count_ - 1) * outward_ + i * along_];
  }
  [[nodiscard]] USBONE_SHARED int sample(int line, int k) const {
    return pixel(line, middle_of_part(k, kSamples, length_));
  }
  /// The row or column that follows the boundary before `line`; and the other way round.
  [[nodiscard]] USBONE_SHARED int boundary(int line) const {
    return reversed() ? count_ - line : line;
  }
  [[nodiscard]] USBONE_SHARED int first_outside(Area area) const {
    if (!upright()) return boundary(reversed() ? area.top : area.bottom());
    return boundary(reversed() ? area.left : area.right());
  }

 private:
  [[nodiscard]] USBONE_SHARED bool reversed() const { return side_ == kLeft || side_ == kAbove; }

  Side side_;
  int count_;
  int length_;
  const unsigned char* origin_;
  long long along_;
  long long outward_;
};

struct Edge {
  int at = 0;          ///< The row or column that follows it.
  int level = 0;       ///< The mean outside it.
  bool sharp = false;  ///< Whether the echoes are cut off there, and do not fade or taper.
};

/// The samples of the lines that a walk has last passed, so that each line is read only once.
/// Neighbouring samples lie half a line apart here, which lets the compiler use vectors.
struct SampledLines {
  static constexpr int kStride = 2;  ///< Between lines.
  static constexpr int kKept = 32;
  static constexpr int kPairs = Lines::kSamples / 2;
  unsigned char levels[kKept][Lines::kSamples];

  [[nodiscard]] USBONE_SHARED const unsigned char* of(int line) const { return levels[slot(line)]; }

  template <class Scanner>
  USBONE_SHARED void read(const Lines& lines, int first, int count, const Scanner& scan) {
    scan.each(count, kPairs, [this, lines, first](int i, int pair) {
      const int line = first + kStride * i;
      levels[slot(line)][pair] = static_cast<unsigned char>(lines.sample(line, 2 * pair));
      levels[slot(line)][kPairs + pair] =
          static_cast<unsigned char>(lines.sample(line, 2 * pair + 1));
    });
  }

 private:
  static USBONE_SHARED int slot(int line) { return (line + kStride * kKept) / kStride % kKept; }
};

struct SideNotes {
  int totals[16];  ///< Of the lines that are judged at once.
  int first_mark;
  SampledLines sampled;
};

/// How the samples of a line vote on whether the field has ended. The three counts share one
/// number, so that a line takes a single sum.
struct LineVotes {
  static constexpr int kStops = 1;         ///< Flat here, and different a little further in.
  static constexpr int kGoesOn = 1 << 8;   ///< Not flat.
  static constexpr int kMarked = 1 << 16;  ///< Unlike the start of the line.
  int sum;

  /// Of two neighbouring samples. The lines from kRinging before to the next must have been read.
  static USBONE_SHARED int of_pair(const SampledLines& sampled, int line, int pair) {
    constexpr int kSaturated = 250;  // A near field may be flat white.
    constexpr int kLeastJump = 8;
    const unsigned char* here = sampled.of(line);
    const unsigned char* inward = sampled.of(line - kRinging);
    const unsigned char* next = sampled.of(line + SampledLines::kStride);
    const int other = SampledLines::kPairs + pair;
    const auto apart = [](unsigned char a, unsigned char b) {
      return static_cast<unsigned char>(difference(a, b));
    };
    const auto vote = [&](int k) {
      const unsigned char jump = apart(here[k], inward[k]);
      const unsigned char ripple = max(apart(here[pair], here[other]), apart(here[k], next[k]));
      // Compression ripples in proportion to the jump. Speckle would defeat a branch predictor.
      const int allowed = clamp<unsigned char>(jump, 10, 45);
      const int flat = (5 * ripple <= allowed ? 1 : 0) & (here[k] < kSaturated ? 1 : 0);
      const int jumps = jump >= kLeastJump ? 1 : 0;
      const int marked = apart(here[k], here[0]) > kBorderTolerance ? 1 : 0;
      return (flat & jumps) * kStops + (1 - flat) * kGoesOn + marked * kMarked;
    };
    return vote(pair) + vote(other);
  }
  [[nodiscard]] USBONE_SHARED int going_on() const { return sum % kMarked / kGoesOn; }
  /// Whether `ratio` times as many samples stop as go on.
  [[nodiscard]] USBONE_SHARED bool stop_by(int ratio) const {
    constexpr int kFewest = Lines::kSamples * 3 / 16;
    return sum % kGoesOn >= max(kFewest, ratio * going_on());
  }
  [[nodiscard]] USBONE_SHARED bool unmarked() const { return sum < kMarked; }
};

template <class Scanner>
USBONE_SHARED bool is_blank(const Lines& lines, int line, const Scanner& scan, SideNotes& notes) {
  const int level = lines.sample(line, 0);
  const auto marked = [&](int /*group*/, int i) { return differs(lines.pixel(line, i), level); };
  scan.firsts(1, lines.length(), marked, &notes.first_mark);
  return notes.first_mark == lines.length();
}

/// Whether a column starts with unbroken echoes. Then what is flat below them is the shadow of a
/// shallow bone. A label would let the background through, and a panel would not vary.
USBONE_SHARED bool has_near_field(const Lines& lines, int line) {
  constexpr int kNear = 4;   // Samples.
  constexpr int kClear = 8;  // Of ringing, in grey levels.
  const int middle = lines.sample(line, Lines::kSamples / 2);
  const int low = lines.sample(line, Lines::kSamples * 7 / 8);
  int contrast = 255;
  int variation = 0;
  for (int k = 0; k < kNear; ++k) {
    const int level = lines.sample(line, k);
    contrast = min(contrast, min(difference(level, middle), difference(level, low)));
    variation = max(variation, difference(level, lines.sample(line, 0)));
  }
  return lines.upright() && min(contrast, variation) > kClear;
}

/// Whether a row lies in a thin, bright band above a shadow. That is a level bone whose echo is
/// saturated. A panel would go on, and a toolbar would lie in the lowest eighth.
USBONE_SHARED bool is_saturated_echo(const Lines& lines, int line) {
  constexpr int kBright = 200;
  constexpr int kMiddle = Lines::kSamples / 2;
  return lines.side() == kBelow && 8 * line < 7 * lines.count() &&
         lines.sample(line, kMiddle) >= kBright &&
         lines.sample(line + lines.count() / 16, kMiddle) <= kBrightestShadow;
}

/// The edge that lies at line `flat`, or before it by as much as compression rings.
template <class Scanner>
USBONE_SHARED Edge edge_before(const Lines& lines, int flat, const Scanner& scan,
                               SideNotes& notes) {
  constexpr int kDepth = kRinging + 3;
  constexpr int kFaint = 6;  // A line with 1 / kFaint of the strongest contrast is ringing.
  const auto contrast = [&](int depth, int k) {
    return difference(lines.sample(flat - 1 - depth, k), lines.sample(flat, k));
  };
  int* contrasts = notes.totals;
  scan.totals(kDepth, Lines::kSamples, contrast, contrasts);
  int strongest = 0;
  for (int depth = 0; depth < kDepth; ++depth) strongest = max(strongest, contrasts[depth]);
  int depth = 0;
  while (kFaint * contrasts[depth] < strongest) ++depth;
  const bool sharp = 2 * contrasts[min(depth + 1, kDepth - 1)] > strongest;
  const int sum = scan.total(Lines::kSamples, [&](int k) { return lines.sample(flat, k); });
  return {lines.boundary(flat - depth), sum / Lines::kSamples, sharp};
}

/// Walks outward to the first line that is blank, or at which much more of the picture stops than
/// goes on. So a label may touch the field, and a shadow may reach its side. The walk starts in
/// the `core` of the `body`, since the map may have joined a label or a thumbnail to the field.
template <class Scanner>
USBONE_SHARED Edge find_edge(const Lines& lines, Area body, Area core, const Scanner& scan,
                             SideNotes& notes) {
  constexpr int kStride = SampledLines::kStride;
  constexpr int kBehind = kRinging / kStride + 1;  // The lines up to the one that is judged.
  constexpr int kAtOnce = Scanner::kLinesAtOnce;
  constexpr int kWidestLabel = 8;  // In cells.
  // How many times as many samples must stop as go on. Where speckle lies beyond, nearly all.
  constexpr int kAtRim = 2;
  constexpr int kWithinBody = 6;
  const int blur = SpeckleMap::kReach * lines.count() / kCells;
  const int rim = lines.first_outside(body) - blur;
  const int start =
      max(lines.first_outside(core) - blur, rim - kWidestLabel * lines.count() / kCells);
  SampledLines& sampled = notes.sampled;
  sampled.read(lines, max(start, kRinging) - kRinging, kBehind, scan);
  for (int first = max(start, kRinging); first < lines.count(); first += kStride * kAtOnce) {
    sampled.read(lines, first + kStride, kAtOnce, scan);
    const auto vote = [&](int i, int pair) {
      return LineVotes::of_pair(sampled, first + kStride * i, pair);
    };
    scan.totals(kAtOnce, SampledLines::kPairs, vote, notes.totals);
    for (int i = 0, line = first; i < kAtOnce && line < lines.count(); ++i, line += kStride) {
      const LineVotes votes{notes.totals[i]};
      if ((votes.stop_by(line < rim ? kWithinBody : kAtRim) && !has_near_field(lines, line)) ||
          (line >= rim && votes.unmarked() && is_blank(lines, line, scan, notes))) {
        if (!is_saturated_echo(lines, line)) return edge_before(lines, line, scan, notes);
      }
    }
  }
  const int last = lines.count() - 1;
  sampled.read(lines, last - kRinging, kBehind + 1, scan);
  const auto at_border = [&](int pair) { return LineVotes::of_pair(sampled, last, pair); };
  const LineVotes votes{scan.total(SampledLines::kPairs, at_border)};
  return {lines.boundary(lines.count()), 0, votes.going_on() >= Lines::kSamples / 4};
}

/// The row at which a panel or a toolbar starts below the `last_echo`, or the image's height. Its
/// top is wide and level, and unlike a bone in water it has no shadow beneath: it keeps its grey
/// level to the bottom, or lies in the lowest eighth.
template <class Scanner>
USBONE_SHARED int find_floor(const Lines& rows, Edge last_echo, const Scanner& scan,
                             SideNotes& notes) {
  constexpr int kWide = Lines::kSamples * 3 / 8;
  constexpr int kRise = 3;  // The rows that its top may take.
  constexpr int kAtOnce = Scanner::kLinesAtOnce;
  const int last = rows.count() - 1;
  const int lowest_eighth = rows.count() * 7 / 8;
  const auto lit = [&](int row, int k) {
    return rows.sample(row, k) > last_echo.level + 2 * kBorderTolerance;
  };
  const int at_bottom = scan.total(Lines::kSamples, [&](int k) { return lit(last, k) ? 1 : 0; });
  const int start = max(last_echo.at + kRise, at_bottom >= kWide ? 0 : lowest_eighth);
  for (int first = start; first <= last; first += 2 * kAtOnce) {
    const auto rises = [&](int i, int k) {
      const int row = first + 2 * i;
      const bool stays =
          row >= lowest_eighth || !differs(rows.sample(row, k), rows.sample(last, k));
      return row <= last && lit(row, k) && !lit(row - kRise, k) && stays ? 1 : 0;
    };
    scan.totals(kAtOnce, Lines::kSamples, rises, notes.totals);
    for (int i = 0; i < kAtOnce; ++i) {
      if (notes.totals[i] >= kWide) return first + 2 * i - kRise;
    }
  }
  return rows.count();
}

}  // namespace usbone::detail
