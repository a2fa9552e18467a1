#pragma once
#include <usbone/segmenter.hpp>

#include "field/grey.hpp"
#include "grid/fan.hpp"
#include "grid/resample.hpp"

namespace usbone::detail {

/// Takes a caller's frame to the scanline grid: one column for each ray, square pixels of the
/// model's pitch, values in 0-255. No later stage knows of types, padding, spacing or fans.
class Scanlines {
 public:
  explicit Scanlines(GridRule rule);

  /// The result has no rows if the frame is blank or too small to show bone.
  const Grid& load(const FrameView& frame, Spacing spacing, std::optional<ValueRange> range,
                   const Geometry& geometry, Pool& pool);

  /// Makes room for any frame within `capacity`. Returns a size that none of their grids exceeds.
  GridSize reserve(const Capacity& capacity, Pool& pool);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] In image() const { return image_.view(); }

 private:
  GridRule rule_;
  Grid grid_;
  Plane<std::uint8_t> grey_;
  Resampler resampler_;
  Plane<> upright_;
  FanSampler fan_;
  Plane<> image_;
};

inline constexpr int kLeastMaxRows = 16;
void check(GridRule rule);

/// A size that no grid exceeds, if no field's area exceeds `upright` at the rule's finest pitch.
GridSize largest_grid(GridSize upright, GridRule rule);
/// The grid over a field: without rows if that is too small, and an error if it is too large.
Grid grid_over(const Field& field, Spacing spacing, GridRule rule);
Field field_of(const Grid& grid);

}  // namespace usbone::detail
