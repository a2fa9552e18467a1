#pragma once
#include "core/isa.hpp"
#include "core/plane.hpp"

namespace usbone::detail {

/// Output i is the sum, over t below `taps`, of `weights[i * taps + t]` times input `first[i] + t`.
struct AxisWeights {
  const int* first;
  const float* weights;
  int taps;
};

template <Isa>
struct ResampleKernels {
  static void bytes(ImageView<const std::uint8_t> from, Out to, AxisWeights down,
                    AxisWeights across, Rows rows, float* scratch);
  static void floats(In from, Out to, AxisWeights down, AxisWeights across, Rows rows, bool add,
                     float* scratch);
};

/// Resizes images so that their outer edges coincide: by the mean over each new pixel's area
/// when shrinking, and by linear interpolation when enlarging.
/// The source may be any image, the target must be a plane, and `rows` must start on a tile.
class Resampler {
 public:
  /// Cheap if the sizes are those of the last call.
  void plan(int from_rows, int from_columns, int to_rows, int to_columns) {
    down_.plan(from_rows, to_rows);
    across_.plan(from_columns, to_columns);
  }

  [[nodiscard]] std::size_t scratch_floats() const {
    return std::size_t{kTile} * (2 * round_up(across_.from, kTile) + kTile);
  }

  /// The rows of the source from which these are made.
  [[nodiscard]] Rows source_rows(Rows rows) const {
    return {down_.first.data()[rows.begin], down_.first.data()[rows.end - 1] + down_.taps};
  }

  void run(ImageView<const std::uint8_t> from, Out to, Rows rows, float* scratch) const;
  /// With `add`, the result is added to what `to` holds.
  void run(In from, Out to, Rows rows, float* scratch, bool add = false) const;

 private:
  struct Axis {
    void plan(int from_size, int to_size);
    [[nodiscard]] AxisWeights view() const { return {first.data(), weights.data(), taps}; }

    int from = 0;
    int to = 0;
    int taps = 0;
    Buffer<int> first;
    Buffer<float> weights;
  };
  Axis down_;
  Axis across_;
};

}  // namespace usbone::detail
