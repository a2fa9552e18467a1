#include "phase/local_phase.hpp"

#include <cmath>

#include "core/check.hpp"
#include "core/pointwise.hpp"

namespace usbone::detail {
namespace {

// Mirrored padding on each side, in coarse wavelengths. The filters have died away by then.
constexpr double kPadding = 1.5;

bool is_constant(In image) {
  for (int y = 0; y < image.rows; ++y) {
    const auto differs = [&](float value) { return value != image[0][0]; };
    if (std::any_of(image[y], image[y] + image.columns, differs)) return false;
  }
  return true;
}

}  // namespace

void check(const LocalPhaseParameters& parameters) {
  check_between("fine_wavelength_mm", parameters.fine_wavelength_mm, 0.01, 20);
  check_between("coarse_wavelength_mm", parameters.coarse_wavelength_mm,
                parameters.fine_wavelength_mm, 20);
  check_between("sigma_on_f", parameters.sigma_on_f, 0.01, 0.99);
}

void LocalPhase::plan(In image, Spacing spacing, const LocalPhaseParameters& parameters,
                      Pool& pool) {
  const auto padded = [&](int size, double step_mm) {
    // Half of a frame on each side already continues it as an endless mirror image would.
    const double margin =
        std::min(kPadding * parameters.coarse_wavelength_mm / step_mm, size * 0.5);
    return smooth_size(size + static_cast<int>(std::ceil(2 * margin)), 2 * kTile);
  };
  const int rows = padded(image.rows, spacing.row_mm);
  const int columns = padded(image.columns, spacing.column_mm);
  const decltype(planned_) wanted{
      static_cast<double>(rows), static_cast<double>(columns),  spacing.row_mm,
      spacing.column_mm,         parameters.fine_wavelength_mm, parameters.coarse_wavelength_mm,
      parameters.sigma_on_f};
  if (wanted == planned_) return;
  planned_ = {};

  using enum FilterShape::Kind;
  const auto single = [](double value) { return static_cast<float>(value); };
  const std::array<FilterShape, 4> shapes{
      {{log_gabor, single(parameters.fine_wavelength_mm), single(parameters.sigma_on_f)},
       {log_gabor, single(parameters.coarse_wavelength_mm), single(parameters.sigma_on_f)},
       {riesz_real},
       {riesz_imaginary}}};
  fourier_.plan(rows, columns, 3);
  const FrequencyGrid grid{single(rows), single(columns), single(spacing.row_mm),
                           single(spacing.column_mm)};
  fourier_.make_filters(grid, shapes.size(), [&](int index) { return shapes[index]; }, pool);
  planned_ = wanted;
}

LocalPhase::Result LocalPhase::compute(In image, Spacing spacing,
                                       const LocalPhaseParameters& parameters, Pool& pool) {
  check(parameters);
  check_spacing(spacing);
  plan(image, spacing, parameters, pool);
  const FourierView& fourier = fourier_.view();
  const LocalPhaseFilters filters{fourier_.filter(0), fourier_.filter(1), fourier_.filter(2),
                                  fourier_.filter(3)};
  const Out band = band_.reshape(image.rows, image.columns);
  const Out tensor = tensor_.reshape(image.rows, image.columns);
  const std::size_t room = fourier_.scratch_floats();
  const int tiles = divide_up(image.columns, kTile);
  const auto peak_of = USBONE_DISPATCH(PointwiseKernels, peak);

  fourier_.forward(image, 1 / static_cast<float>(std::max(image.rows - 1, 1)), pool);
  pool.run(fourier_.frequency_tiles(), room, [&](int tile, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, band_rows)(fourier, filters, image.columns, tile, scratch);
  });
  pool.run(tiles, room, [&](int tile, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, band_columns)(fourier, band, tile, scratch);
  });
  const auto aspect = static_cast<float>(spacing.row_mm / spacing.column_mm);
  pool.bands(image.rows, room, [&](Rows rows, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, tensor)(band, tensor, aspect, rows, scratch);
  });

  fourier_.forward(tensor, 0, pool);
  pool.run(fourier_.frequency_tiles(), room, [&](int tile, float* scratch) {
    const auto kernel = USBONE_DISPATCH(LocalPhaseKernels, monogenic_rows);
    kernel(fourier, filters, image.columns, tile, scratch);
  });
  pool.run(tiles, room, [&](int tile, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, monogenic_columns)(fourier, tensor, band, tile, scratch);
  });
  const float peak =
      pool.bands_max(image.rows, 0, [&](Rows rows, float*) { return peak_of(band, rows); });
  // The depth weighting alone gives a constant image a faint ridge, which is not to be scaled up.
  return {band, peak > 1e-30F && !is_constant(image) ? 1 / peak : 0};
}

}  // namespace usbone::detail
