#include "geometry/scanlines.hpp"

#include <cmath>

#include "core/check.hpp"
#include "core/pointwise.hpp"
#include "geometry/echo_area.hpp"

namespace usbone {
namespace detail {
void check_pitch(double pitch_mm) { check_between("pitch_mm", pitch_mm, 0.05, 2, " mm"); }

Grid grid_over(Area area, Spacing spacing, double pitch_mm) {
  const double height_mm = area.height * spacing.row_mm;
  const double width_mm = area.width * spacing.column_mm;
  if (std::max(height_mm, width_mm) > kMaxSpanMm) {
    fail("the echo area spans ", height_mm, " x ", width_mm, " mm; the limit is ", kMaxSpanMm,
         " mm. Is the spacing in mm per pixel?");
  }
  if (too_small(area, spacing.row_mm, spacing.column_mm)) return {};
  const Grid grid{area.top,
                  area.left,
                  area.height,
                  area.width,
                  grid_size(area.height, spacing.row_mm, pitch_mm),
                  grid_size(area.width, spacing.column_mm, pitch_mm)};
  check_size("the scanline grid", &grid, grid.rows, grid.columns);
  return grid;
}

Scanlines::Scanlines(double pitch_mm) : pitch_mm_(pitch_mm) { check_pitch(pitch_mm); }

const Grid& Scanlines::load(const FrameView& frame, Spacing spacing,
                            std::optional<ValueRange> range, Pool& pool) {
  grid_ = {};
  check_spacing(spacing);
  const Grey grey = to_grey(frame, range, grey_, pool);
  const Grid grid = grid_over(find_echo_area(grey, spacing), spacing, pitch_mm_);
  if (grid.rows == 0) return grid_;
  const Grey area = grey.crop(grid.top, grid.left, grid.height, grid.width);
  const Out image = image_.reshape(grid.rows, grid.columns);
  resampler_.plan(grid.height, grid.width, grid.rows, grid.columns);
  pool.bands(grid.rows, resampler_.scratch_floats(),
             [&](Rows rows, float* scratch) { resampler_.run(area, image, rows, scratch); });
  grid_ = grid;
  return grid_;
}

}  // namespace detail

void check_spacing(Spacing spacing) {
  for (const double step : {spacing.row_mm, spacing.column_mm}) {
    detail::check_between("spacing", step, kMinSpacingMm, kMaxSpacingMm, " mm per pixel");
  }
}

void probability_in_frame(ImageView<const float> probability, const Grid& grid,
                          ImageView<float> out) {
  using namespace detail;
  check_size("out", out.data, out.rows, out.columns);
  for (int y = 0; y < out.rows; ++y) std::fill_n(out[y], out.columns, 0.0F);
  if (grid.rows == 0) return;
  check_size("probability", probability.data, grid.rows, grid.columns);
  check_shape("probability", probability, grid.rows, grid.columns);
  if (grid.top < 0 || grid.left < 0 || grid.height < 1 || grid.width < 1 ||
      grid.height > out.rows - grid.top || grid.width > out.columns - grid.left) {
    fail("the grid's echo area does not lie within ", out.rows, " x ", out.columns, " pixels");
  }

  Resampler resampler;
  resampler.plan(grid.rows, grid.columns, grid.height, grid.width);
  Plane<> storage;
  Buffer<float> scratch;
  const Out area = storage.reshape(grid.height, grid.width);
  const Rows all{0, grid.height};
  resampler.run(probability, area, all, scratch.reserve(resampler.scratch_floats()));
  const Out target = out.crop(grid.top, grid.left, grid.height, grid.width);
  USBONE_DISPATCH(PointwiseKernels, scale)(area, target, all, 1, 1);
}

}  // namespace usbone
