#pragma once
#include <span>

#include "methods/forest/trees.hpp"

namespace usbone::detail {

void check_scales(std::span<const double> scales);

/// Dollar's triangle of radius 1, then Baka's blur of one pixel, as one filter.
Taps vote_smoothing();

/// Runs a structured forest over the features at several scales (Dollar and Zitnick 2013).
class ForestDetector {
 public:
  /// Makes room for any grid up to this size. Returns the scratch that `detect` needs for it.
  std::size_t plan(int rows, int columns, std::span<const double> scales);

  /// Fills the plane `shares` with each pixel's share of the votes, averaged over the scales,
  /// and returns its peak.
  float detect(const Trees& trees, std::span<const double> scales, const Features& features,
               Out shares, Pool& pool);

 private:
  struct Level {
    void plan(int grid_rows, int grid_columns, double scale);
    [[nodiscard]] int strips() const { return divide_up(channels.patches().rows, kStrip); }
    [[nodiscard]] ImageView<std::uint16_t> ballot(int strip) const;
    void vote(const TreesView& trees, int strip) const;
    void count(Rows rows, float gain) const;

    PatchChannels channels;
    Plane<std::uint16_t> ballots;
    Buffer<float> column_weights;
    Plane<> shares;
    Plane<> smoothed;
    Resampler to_grid;
  };

  /// Calls `task(level, strip, scratch)` for all strips of all levels.
  template <class Task>
  void for_strips(std::span<Level> levels, Pool& pool, std::size_t scratch, const Task& task);

  std::vector<Level> levels_;
  Taps smoothing_ = vote_smoothing();
};

}  // namespace usbone::detail
