#include "methods/network/squares.hpp"

#include <algorithm>

namespace usbone::detail {

void Squares::reserve(const Level& largest) {
  const std::size_t rows = largest.rows / 2 + 1;
  const std::size_t columns = largest.columns / 2 + 1;
  marks_.reserve(rows * columns);
  runs_.reserve(rows * (columns / 2 + 1) + 1);
}

SquareList Squares::everywhere(const Level& level) {
  const int rows = divide_up(level.rows, 2);
  const int columns = divide_up(level.columns, 2);
  SquareRun* runs = runs_.data();
  for (int y = 0; y <= rows; ++y) runs[y] = {.y = 2 * y, .x = 0, .first = y * columns};
  return {.runs = runs, .run_count = rows, .count = rows * columns};
}

SquareList Squares::around(const OpenTiles& open, const Level& level, int number, int margin) {
  // Tiles start on even pixels, so around an odd margin squares fit best if they start on odd ones.
  const int shift = margin % 2;
  const int rows = divide_up(level.rows + shift, 2);
  const int columns = divide_up(level.columns + shift, 2);
  const auto row = [&](int y) { return marks_.data() + std::ptrdiff_t{y} * columns; };
  std::fill(row(0), row(rows), 0);
  open.for_each_area(level, number, margin, [&](Rows down, Rows across) {
    for (int y = (down.begin + shift) / 2; y < divide_up(down.end + shift, 2); ++y) {
      std::fill(row(y) + (across.begin + shift) / 2, row(y) + divide_up(across.end + shift, 2), 1);
    }
  });

  SquareRun* next = runs_.data();
  int count = 0;
  for (int y = 0; y < rows; ++y) {
    std::uint8_t* const end = row(y + 1);
    for (std::uint8_t* at = std::find(row(y), end, 1); at != end;) {
      std::uint8_t* const past = std::find(at, end, 0);
      *next++ = {
          .y = 2 * y - shift, .x = 2 * static_cast<int>(at - row(y)) - shift, .first = count};
      count += static_cast<int>(past - at);
      at = std::find(past, end, 1);
    }
  }
  next->first = count;
  return {.runs = runs_.data(), .run_count = static_cast<int>(next - runs_.data()), .count = count};
}

}  // namespace usbone::detail
