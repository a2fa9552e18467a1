#include "methods/network/open_tiles.hpp"

#include <algorithm>
#include <utility>

namespace usbone::detail {

void OpenTiles::reserve(const Level& largest) {
  // Every run is followed by a closed tile or by the zero between two rows.
  const std::size_t most_runs = static_cast<std::size_t>(largest.strips) * kStripWords / 2;
  runs_.reserve(most_runs);
  next_runs_.reserve(most_runs);
  marks_.reserve(largest.strips);
  starts_.reserve(largest.strips + 1);
}

const OpenTiles::Run* OpenTiles::first_run(int y) const {
  return std::partition_point(runs_.data(), runs_.data() + run_count_,
                              [y](const Run& run) { return run.y < y; });
}

void OpenTiles::narrow(const Level& level, int number, int plane) {
  Run* next = next_runs_.data();
  const auto is_open = [](float score) { return score > 0; };
  for (int y = 0; y < level.rows; ++y) {
    const float* const row = level.row(plane, y);
    along_row(number, 1, y, level.columns, [&](int begin, int end) {
      for (const float* at = std::find_if(row + begin, row + end, is_open); at != row + end;) {
        const float* const past = std::find_if_not(at, row + end, is_open);
        *next++ = {y, static_cast<int>(at - row), static_cast<int>(past - row)};
        at = std::find_if(past, row + end, is_open);
      }
    });
  }
  run_count_ = static_cast<int>(next - next_runs_.data());
  std::swap(runs_, next_runs_);
  level_ = number;
}

void OpenTiles::mark(const Level& level, int number, int margin) {
  std::uint8_t* marks = marks_.data();
  std::fill_n(marks, level.strips, 0);
  for_each_area(level, number, margin, [&](Rows down, Rows across) {
    for (int y = down.begin; y < down.end; ++y) {
      const int row = y * level.stride;
      std::fill(marks + (row + across.begin) / kStripWords,
                marks + divide_up(row + across.end, kStripWords), 1);
    }
  });
}

StripList OpenTiles::marked(const Level& level) {
  const std::uint8_t* marks = marks_.data();
  int* starts = starts_.data();
  int count = 0;
  for (int strip = 0; strip < level.strips; ++strip) {
    starts[count] = strip * kStripWords;
    count += marks[strip];
  }
  return {starts, count};
}

bool OpenTiles::touches(const Level& level, int y) const {
  const int row = y * level.stride;
  const std::uint8_t* first = marks_.data() + row / kStripWords;
  const std::uint8_t* last = marks_.data() + (row + level.columns - 1) / kStripWords + 1;
  return std::find(first, last, 1) != last;
}

}  // namespace usbone::detail
