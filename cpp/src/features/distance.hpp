#pragma once
#include "core/isa.hpp"
#include "core/plane.hpp"
#include "features/tile_search.hpp"

namespace usbone::detail {

/// A distance's spacing may be in any unit.
void check_step_lengths(Spacing spacing);

/// An image and its transpose, each of whole tiles and ringed by infinity, so that sweeps run
/// along memory in all four directions and need no tests at the borders.
class TransposedPlanes {
 public:
  /// Sets the rings, and leaves the inside arbitrary.
  void reshape(int rows, int columns);

  Out upright;
  Out turned;

 private:
  Plane<> upright_storage_;
  Plane<> turned_storage_;
};

/// One orientation of a distance transform in progress.
struct SweepSide {
  Out distance;
  In weight;
  float half_step;                ///< Half the distance between two rows.
  std::ptrdiff_t flag_row_step;   ///< From a tile's flags to those of the tile below.
  std::ptrdiff_t flag_tile_step;  ///< And to those of the next tile in the row.
};

/// Each tile has a byte of flags: the directions in which it is yet to be swept, and whether
/// its transpose is out of date.
enum TileFlag : std::uint8_t { kDown = 1, kUp = 2, kRight = 4, kLeft = 8, kStale = 16 };

template <Isa>
struct DistanceKernels {
  /// Completes a band of weights: fills its padding with infinity and writes its transpose.
  static void turn(Out upright, Out turned, Rows band);
  static void fill_infinity(Out plane);
  /// Sweeps until nothing changes. Returns false if that takes too long.
  static bool sweep(const SweepSide& upright, const SweepSide& turned, float half_diagonal,
                    std::uint8_t* flags, std::uint32_t* scratch);
};

/// The exact weighted distance from a set of seeds, over 8-connected paths.
///
/// Vectorised sweeps in four directions visit only the tiles near a change, and converge in a
/// few rounds on real frames. Where they do not, as on a spiral, a TileSearch takes over.
class DistanceSolver {
 public:
  /// Starts on `columns` columns of the weights from `left`, which is a multiple of kTile.
  /// This is the only step that may allocate.
  void prepare(const TransposedPlanes& weights, int left, int columns, Spacing spacing);
  void clear();
  /// In the coordinates of the weights.
  void seed(int row, int column);
  /// Ends early, with arbitrary distances, if a stop is requested.
  void solve();

  /// The distances, whose column 0 is the weights' column `left`.
  [[nodiscard]] In distance() const { return distance_.upright; }

 private:
  In weight_;
  In turned_weight_;
  int left_ = 0;
  Spacing spacing_;
  TransposedPlanes distance_;
  ImageView<std::uint8_t> flags_;
  Buffer<std::uint8_t> flag_storage_;
  Buffer<std::uint32_t> scratch_;
  TileSearch search_;
};

}  // namespace usbone::detail
