#pragma once
#include <usbone/parameters.hpp>

#include "phase/fourier.hpp"

namespace usbone::detail {

/// Sums over the filters, each stored as tiles of whole columns, kTile floats to a row.
struct SymmetrySums {
  int rows;
  int columns;
  float* energy;
  float* amplitude;
  float* finest;  ///< The amplitude at the smallest scale; infinite beyond the image.
};

/// One or two scales at one orientation or, with `riesz_real`, one scale of the monogenic signal.
/// Memory limits the speed, and two scales together read the spectrum and the sums only once.
struct SymmetryPass {
  const float* radial[2];
  int scales;
  const float* spread;
  const bool* live;
  const float* riesz_real;
  const float* riesz_imaginary;
  int polarity;
  bool first;  ///< Starts the sums.
  bool finest;
};

template <Isa>
struct SymmetryKernels {
  static void rows(const FourierView& fourier, const SymmetryPass& pass, int columns, int tile,
                   float* scratch);
  static void columns(const FourierView& fourier, const SymmetryPass& pass,
                      const SymmetrySums& sums, int tile, float* scratch);
  static void finish(const SymmetrySums& sums, float threshold, Out out, Rows rows);
  /// Copies those of `count` values, a multiple of kTile, that lie in [low, high] to `kept`, which
  /// may be `values` and may be written a tile too far. Returns their number, and adds the number
  /// of smaller values to `below`.
  static int bracket(const float* values, int count, float low, float high, float* kept,
                     int& below);
};

/// Kovesi's phase symmetry: max(0, sum(even - |odd|) - T) / (sum(amplitude) + epsilon), over all
/// filters. The filters are kept while the size and the parameters stay the same.
class PhaseSymmetry {
 public:
  /// From one plane to another.
  void compute(In image, const SymmetryParameters& parameters, Out out, Pool& pool);

 private:
  void plan(int rows, int columns, const SymmetryParameters& parameters, Pool& pool);
  [[nodiscard]] double median_amplitude();

  SymmetrySums sums_{};
  Fourier fourier_;
  Buffer<float> storage_;
  Buffer<float> candidates_;
};

}  // namespace usbone::detail
