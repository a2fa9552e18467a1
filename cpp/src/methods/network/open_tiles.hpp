#pragma once
#include "core/plane.hpp"
#include "methods/network/level.hpp"

namespace usbone::detail {

/// Where bone may still be, after the gates so far. A tile is a pixel of the last gate's level.
class OpenTiles {
 public:
  /// Makes room for any level up to this size.
  void reserve(const Level& largest);

  /// Opens the whole frame.
  void reset() { level_ = kNoGate; }
  [[nodiscard]] bool all() const { return level_ == kNoGate; }

  /// Keeps open only the tiles where a gate's `plane` is positive. It reads no closed tile.
  void narrow(const Level& level, int number, int plane);

  /// Calls `visit(rows, columns)` for rectangles of level `number` that cover the pixels within
  /// `margin` pixels of an open tile. That level must be no coarser than the last gate's.
  template <class Visit>
  void for_each_area(const Level& level, int number, int margin, const Visit& visit) const {
    const auto widened = [&, shift = level_ - number](int begin, int end, int size) {
      return Rows{max((begin << shift) - margin, 0), min((end << shift) + margin, size)};
    };
    for (const Run* run = runs_.data(); run != runs_.data() + run_count_; ++run) {
      visit(widened(run->y, run->y + 1, level.rows), widened(run->begin, run->end, level.columns));
    }
  }

  /// Marks the strips that have a pixel in those rectangles.
  void mark(const Level& level, int number, int margin);
  StripList marked(const Level& level);

  /// Whether row `y` has a word in a marked strip.
  [[nodiscard]] bool touches(const Level& level, int y) const;

  /// Calls `visit(begin, end)` for the open stretches of row `y` of an image of `columns` columns,
  /// which is `block` times as fine as level `number`.
  template <class Visit>
  void along_row(int number, int block, int y, int columns, const Visit& visit) const {
    if (all()) return visit(0, columns);
    const int side = block << (level_ - number);
    const Run* const end = runs_.data() + run_count_;
    for (const Run* run = first_run(y / side); run != end && run->y == y / side; ++run) {
      visit(run->begin * side, min(run->end * side, columns));
    }
  }

 private:
  static constexpr int kNoGate = -1;

  /// Open tiles side by side.
  struct Run {
    int y;
    int begin;
    int end;
  };
  [[nodiscard]] const Run* first_run(int y) const;

  int level_ = kNoGate;
  Buffer<Run> runs_;  // From top to bottom, and left to right.
  Buffer<Run> next_runs_;
  int run_count_ = 0;
  Buffer<std::uint8_t> marks_;  // For each strip.
  Buffer<int> starts_;
};

}  // namespace usbone::detail
