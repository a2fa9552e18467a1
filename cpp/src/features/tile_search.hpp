#pragma once
#include "core/isa.hpp"
#include "core/plane.hpp"

namespace usbone::detail {

/// Neighbouring tiles share a line of pixels, so that every step lies within some tile.
inline constexpr int kTileStep = kTile - 1;

/// A distance transform in progress. The weights are those of TransposedPlanes.
struct TileField {
  ImageView<double> distance;  ///< Of whole tiles.
  In weight;
  In turned_weight;
  float half_down;  ///< Half the length of each kind of step.
  float half_across;
  float half_diagonal;
};

template <Isa>
struct TileKernels {
  /// Lowers the distances of the tile at (top, left) until no step within it gains. Distances below
  /// `settled` are final. For each of the 3x3 tiles around it, sets `news` to the least lowered
  /// distance on the pixels that they share, counted from `settled`, or to infinity.
  static void relax(const TileField& field, int top, int left, double settled, float (&news)[3][3]);
};

/// Dijkstra's algorithm over tiles, for paths that wind too much for whole sweeps.
///
/// Each visit settles the nearest open pixel on a tile's rim, so the work is linear in the pixels.
/// Such paths are long enough for single precision to drift, so distances are kept in double
/// precision, and a visit counts from the distance at which it was queued.
class TileSearch {
 public:
  void reserve(int rows, int columns);
  /// Starts from the pixels of `distance` that are 0, and fills it in.
  void solve(In weight, In turned_weight, Spacing spacing, Out distance);

 private:
  struct Entry {
    double cost;
    int tile;
  };
  void offer(Entry entry);
  Entry take();
  void raise(int place, Entry entry);
  void put(int place, Entry entry);

  Plane<double> distance_;
  Buffer<Entry> heap_;
  Buffer<int> places_;  // Where each tile is in the heap, or -1.
  int size_ = 0;
};

}  // namespace usbone::detail
