#pragma once
#include <usbone/parameters.hpp>

#include "phase/fourier.hpp"

namespace usbone::detail {

struct LocalPhaseFilters {
  const float* fine;
  const float* coarse;
  const float* riesz_real;
  const float* riesz_imaginary;
};

template <Isa>
struct LocalPhaseKernels {
  // The two halves of the inverse transform that gives the band-passed image.
  static void band_rows(const FourierView& fourier, const LocalPhaseFilters& filters, int columns,
                        int tile, float* scratch);
  static void band_columns(const FourierView& fourier, Out band, int pair, float* scratch);
  /// The local phase tensor's magnitude where the image curves downward, and 0 elsewhere.
  /// `aspect` is a pixel's height over its width. Needs a scratch of three padded rows.
  static void tensor(In band, Out to, float aspect, Rows rows, float* scratch);
  // The two halves of the transforms that give the tensor's monogenic signal, and the product.
  static void monogenic_rows(const FourierView& fourier, const LocalPhaseFilters& filters,
                             int columns, int tile, float* scratch);
  static void monogenic_columns(const FourierView& fourier, In tensor, Out product, int tile,
                                float* scratch);
};

/// Alsinan et al.'s local phase image, LPT * LPE * LwPA, as docs/methods.md reconstructs it. The
/// filters are kept while the padded size, the spacing and the parameters stay the same.
class LocalPhase {
 public:
  struct Result {
    In plane;     ///< Valid until the next call.
    float scale;  ///< Takes it to [0, 1].
  };

  /// Makes room for any image up to this size.
  void reserve(int rows, int columns, Spacing spacing, const LocalPhaseParameters& parameters,
               Pool& pool);
  Result compute(In image, Spacing spacing, const LocalPhaseParameters& parameters, Pool& pool);

 private:
  void plan(int rows, int columns, Spacing spacing, const LocalPhaseParameters& parameters,
            Pool& pool);

  Fourier fourier_;
  Plane<> band_;
  Plane<> tensor_;
};

}  // namespace usbone::detail
