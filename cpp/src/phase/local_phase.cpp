#include "phase/local_phase.hpp"

#include "core/pointwise.hpp"

namespace usbone::detail {
namespace {

bool is_constant(In image) {
  for (int y = 0; y < image.rows; ++y) {
    const auto differs = [&](float value) { return value != image[0][0]; };
    if (std::any_of(image[y], image[y] + image.columns, differs)) return false;
  }
  return true;
}

}  // namespace

void LocalPhase::plan(int rows, int columns, Spacing spacing,
                      const LocalPhaseParameters& parameters, Pool& pool) {
  constexpr int kResponses = 6;  // At two scales: the even one, and Riesz's two odd ones.
  fourier_.plan(local_phase_bank(rows, columns, spacing, parameters), kResponses, true, pool);
  band_.reshape(rows, columns);
  tensor_.reshape(rows, columns);
}

void LocalPhase::reserve(int rows, int columns, Spacing spacing,
                         const LocalPhaseParameters& parameters, Pool& pool) {
  plan(rows, columns, spacing, parameters, pool);
  pool.reserve(fourier_.scratch_floats());
}

LocalPhase::Result LocalPhase::compute(In image, Spacing spacing,
                                       const LocalPhaseParameters& parameters, Pool& pool) {
  plan(image.rows, image.columns, spacing, parameters, pool);
  const FourierView& fourier = fourier_.view();
  const LocalPhaseFilters filters{fourier_.filter(0), fourier_.filter(1), fourier_.filter(2),
                                  fourier_.filter(3)};
  const Out band = band_.view();
  const Out tensor = tensor_.view();
  const std::size_t room = fourier_.scratch_floats();
  const int tiles = divide_up(image.columns, kTile);
  const auto peak_of = USBONE_DISPATCH(PointwiseKernels, peak);

  fourier_.forward(image, 1 / static_cast<float>(std::max(image.rows - 1, 1)), pool);
  pool.run(fourier_.frequency_tiles(), room, [&](int tile, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, band_rows)(fourier, filters, image.columns, tile, scratch);
  });
  pool.run(divide_up(tiles, 2), room, [&](int pair, float* scratch) {
    USBONE_DISPATCH(LocalPhaseKernels, band_columns)(fourier, band, pair, scratch);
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
  return {band, is_constant(image) ? 0 : reciprocal(peak)};
}

}  // namespace usbone::detail
