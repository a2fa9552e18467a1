#include "core/simd.hpp"
#include "grid/resample.hpp"

namespace usbone::detail {
namespace {

/// Mixes the source rows that make output row `y`. Reads nothing past the end of a row.
template <class T>
void mix_rows(ImageView<const T> from, AxisWeights down, int y, float* line) {
  const T* top = from[down.first[y]];
  const float* weights = down.weights + static_cast<std::ptrdiff_t>(y) * down.taps;
  // A frame is seldom in the cache, and the processor does not foresee reads from several rows.
  const int ahead = min(2 * down.taps, from.rows - down.first[y] - down.taps);
  const auto mix = [&]<int N>(int x) {
    Floats sum[N] = {};
    for (int t = 0; t < down.taps; ++t) {
      const T* row = top + t * from.stride + x;
      if constexpr (sizeof(T) == 1) prefetch(row + ahead * from.stride);
      USBONE_UNROLL
      for (int i = 0; i < N; ++i) sum[i] += weights[t] * load_floats(row + i * kLanes);
    }
    USBONE_UNROLL
    for (int i = 0; i < N; ++i) store(line + x + i * kLanes, sum[i]);
  };
  const int whole = from.columns / kLanes * kLanes;
  for_vectors<4>(whole, mix);
  if (whole == from.columns) return;
  if (whole > 0) return mix.template operator()<1>(from.columns - kLanes);
  Floats sum{};
  for (int t = 0; t < down.taps; ++t) {
    sum += weights[t] * load_partial(top + t * from.stride, from.columns);
  }
  store(line, sum);
}

// A vector's worth of rows at a time is mixed and then transposed, so that mixing the columns
// is vector arithmetic too, with no gathers.
template <class T>
void resample(ImageView<const T> from, Out to, AxisWeights down, AxisWeights across, Rows rows,
              bool add, float* scratch) {
  const std::ptrdiff_t stride = round_up(from.columns, kTile) + kTile;
  float* lines = scratch;
  float* columns = scratch + kLanes * stride;
  for (int y = rows.begin; y < rows.end; y += kLanes) {
    for (int i = 0; i < kLanes; ++i) mix_rows(from, down, y + i, lines + i * stride);
    for (int x = 0; x < from.columns; x += kLanes) {
      transpose<kLanes>(lines + x, stride, columns + x * kLanes, kLanes);
    }
    for (int x = 0; x < to.columns; x += kLanes) {
      Floats block[kLanes] = {};
      const float* weights = across.weights + static_cast<std::ptrdiff_t>(x) * across.taps;
      for (int t = 0; t < across.taps; ++t) {
        USBONE_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          block[i] +=
              weights[i * across.taps + t] * load(columns + (across.first[x + i] + t) * kLanes);
        }
      }
      transpose(block);
      USBONE_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        float* target = to[y + i] + x;
        store(target, add ? block[i] + load(target) : block[i]);
      }
    }
  }
}

}  // namespace

template <Isa I>
void ResampleKernels<I>::bytes(ImageView<const std::uint8_t> from, Out to, AxisWeights down,
                               AxisWeights across, Rows rows, float* scratch) {
  resample(from, to, down, across, rows, false, scratch);
}

template <Isa I>
void ResampleKernels<I>::floats(In from, Out to, AxisWeights down, AxisWeights across, Rows rows,
                                bool add, float* scratch) {
  resample(from, to, down, across, rows, add, scratch);
}

template struct ResampleKernels<kIsa>;

}  // namespace usbone::detail
