#pragma once
#include <usbone/surface.hpp>

#include "area.cuh"
#include "geometry/grey.hpp"
#include "geometry/resample.hpp"

namespace usbone::detail {

/// Takes a caller's frame to the scanline grid: one column for each ray, square pixels of a
/// fixed pitch, values in 0-255. No later stage knows of types, padding or spacing.
class Scanlines {
 public:
  explicit Scanlines(double pitch_mm);

  /// The result has no rows if the frame is blank or too small to show bone.
  const Grid& load(const FrameView& frame, Spacing spacing, std::optional<ValueRange> range,
                   Pool& pool);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] In image() const { return image_.view(); }

 private:
  double pitch_mm_;
  Grid grid_;
  Plane<std::uint8_t> grey_;
  Resampler resampler_;
  Plane<> image_;
};

void check_pitch(double pitch_mm);

/// The grid that spans an area: empty if that is too small, and an error if it is too large.
Grid grid_over(Area area, Spacing spacing, double pitch_mm);

}  // namespace usbone::detail
