#include "grid/scanlines.hpp"

#include "core/check.hpp"
#include "core/pointwise.hpp"
#include "field/field.hpp"

namespace usbone {
namespace detail {

void check(GridRule rule) {
  check_between("pitch_mm", rule.pitch_mm, 0.05, 2, " mm");
  if (rule.max_rows != 0) check_between("max_rows", rule.max_rows, kLeastMaxRows, kMaxSide);
}

GridSize largest_grid(GridSize upright, GridRule rule) {
  return {rule.max_rows > 0 ? std::min(upright.rows, rule.max_rows) : upright.rows,
          upright.columns};
}

Grid grid_over(const Field& field, Spacing spacing, GridRule rule) {
  const Area area = field.area;
  const double height_mm = area.height * spacing.row_mm;
  const double width_mm = area.width * spacing.column_mm;
  if (std::max(height_mm, width_mm) > kMaxSpanMm) {
    fail("the echo area spans ", height_mm, " x ", width_mm, " mm; the limit is ", kMaxSpanMm,
         " mm. Is the spacing in mm per pixel?");
  }
  const auto [upright, scanlines] = grid_sizes(field, spacing.row_mm, spacing.column_mm, rule);
  if (upright.rows > 0) check_size("the scanline grid", &area, upright.rows, upright.columns);
  return {.top = area.top,
          .left = area.left,
          .height = area.height,
          .width = area.width,
          .rows = scanlines.rows,
          .columns = scanlines.columns,
          .fan = field.fan,
          .spacing = spacing};
}

Field field_of(const Grid& grid) {
  return {{grid.top, grid.left, grid.height, grid.width},
          grid.fan,
          static_cast<float>(grid.spacing.row_mm),
          static_cast<float>(grid.spacing.column_mm)};
}

Scanlines::Scanlines(GridRule rule) : rule_(rule) { check(rule); }

const Grid& Scanlines::load(const FrameView& frame, Spacing spacing,
                            std::optional<ValueRange> range, const Geometry& geometry, Pool& pool) {
  grid_ = {};
  check_spacing(spacing);
  const Grey grey = to_grey(frame, range, grey_, pool);
  const Field field = find_field(grey, geometry, spacing);
  const Grid grid = grid_over(field, spacing, rule_);
  if (grid.rows == 0) return grid_ = grid;

  // A fan is first shrunk like a linear field, so that sampling its rays skips no pixel.
  const GridSize size = grid_sizes(field, spacing.row_mm, spacing.column_mm, rule_).upright;
  const Grey area = grey.crop(grid.top, grid.left, grid.height, grid.width);
  const Out image = image_.reshape(grid.rows, grid.columns);
  const Out upright = field.is_fan() ? upright_.reshape(size.rows, size.columns) : image;
  resampler_.plan(grid.height, grid.width, size.rows, size.columns);
  pool.bands(size.rows, resampler_.scratch_floats(),
             [&](Rows rows, float* scratch) { resampler_.run(area, upright, rows, scratch); });
  if (field.is_fan()) fan_.sample(field, upright, image, pool);
  return grid_ = grid;
}

GridSize Scanlines::reserve(const Capacity& capacity, Pool& pool) {
  grid_ = {};
  check_size("the capacity", this, capacity.rows, capacity.columns);
  check_between("depth_mm", capacity.depth_mm, kMinSpacingMm, kMaxSpanMm, " mm");
  check_between("width_mm", capacity.width_mm, kMinSpacingMm, kMaxSpanMm, " mm");
  const auto most = [&](double mm) { return std::min(ceiling(mm / rule_.pitch_mm) + 1, kMaxSide); };
  const GridSize upright{most(capacity.depth_mm), most(capacity.width_mm)};
  const GridSize grid = largest_grid(upright, rule_);

  grey_.reshape(capacity.rows, capacity.columns);
  upright_.reshape(upright.rows, upright.columns);
  image_.reshape(grid.rows, grid.columns);
  resampler_.plan(capacity.rows, capacity.columns, upright.rows, upright.columns);
  fan_.reserve(grid.columns);
  pool.reserve(resampler_.scratch_floats());
  return grid;
}

}  // namespace detail

namespace {

bool is_zero(detail::In image, detail::Rows rows) {
  for (int y = rows.begin; y < rows.end; ++y) {
    if (std::count(image[y], image[y] + image.columns, 0.0F) != image.columns) return false;
  }
  return true;
}

}  // namespace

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

  const Out target = out.crop(grid.top, grid.left, grid.height, grid.width);
  if (const Field field = field_of(grid); field.is_fan())
    return fan_to_frame(field, probability, target);
  Resampler resampler;
  resampler.plan(grid.rows, grid.columns, grid.height, grid.width);
  Plane<> storage;
  Buffer<float> scratch;
  const Out area = storage.reshape(grid.height, grid.width);
  for (int y = 0; y < grid.height; y += kTile) {
    const Rows band{y, std::min(y + kTile, grid.height)};
    if (is_zero(probability, resampler.source_rows(band))) continue;  // As most are, with gates.
    resampler.run(probability, area, band, scratch.reserve(resampler.scratch_floats()));
    USBONE_DISPATCH(PointwiseKernels, scale)(area, target, band, 1, 1);
  }
}

}  // namespace usbone
