#pragma once
#include "core/plane.hpp"
#include "methods/network/level.hpp"
#include "methods/network/open_tiles.hpp"

namespace usbone::detail {

/// Lists the squares of 2 x 2 pixels that a step must make.
class Squares {
 public:
  /// Makes room for any level up to this size.
  void reserve(const Level& largest);

  SquareList everywhere(const Level& level);

  /// Those of level `number` that have a pixel within `margin` pixels of an open tile.
  SquareList around(const OpenTiles& open, const Level& level, int number, int margin);

 private:
  Buffer<std::uint8_t> marks_;
  Buffer<SquareRun> runs_;
};

}  // namespace usbone::detail
