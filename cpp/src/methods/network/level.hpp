#pragma once
#include <cstddef>
#include <cstdint>

namespace usbone::detail {

/// Convolutions work on strips of this many words, which every vector width divides.
inline constexpr int kStripWords = 16;

/// The planes of one size. Rows lie end to end with one zero between them, and zeros lie before
/// and after each plane. So a convolution is a 1-D loop with nine offsets, and narrow planes fill
/// vectors as well as wide ones.
struct Level {
  int rows;
  int columns;
  int stride;
  int strips;
  std::ptrdiff_t pitch;  ///< From one plane to the next.
  float* first_plane;
  const std::int32_t* keep;  ///< For each word, -1 in the image and 0 between and after its rows.

  [[nodiscard]] float* row(int plane, int y) const {
    return first_plane + plane * pitch + static_cast<std::ptrdiff_t>(y) * stride;
  }
};

struct PlaneList {
  const int* planes;
  int count;
};

/// The first words of some strips of a level, in rising order.
struct StripList {
  const int* starts;
  int count;
};

/// Squares of 2 x 2 pixels, side by side. They may hang one pixel over any edge of their level.
struct SquareRun {
  int y;  ///< Of the first square's top left pixel.
  int x;
  int first;  ///< How many squares lie in the runs before it.
};

/// Runs from top to bottom, and then one more, whose `first` is `count`.
struct SquareList {
  const SquareRun* runs;
  int run_count;
  int count;
};

}  // namespace usbone::detail
