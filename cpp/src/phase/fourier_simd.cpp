#include "phase/fft_simd.hpp"

namespace usbone::detail {
namespace {

constexpr float kPi = 3.14159265F;

/// The pixel that stands at `i` when `size` pixels are continued to a period of `period`: the
/// padding mirrors whichever end it is nearer to, so that neither end meets the other.
int source(int i, int size, int period) {
  return mirror(i < size + (period - size) / 2 ? i : i - period, size);
}

/// A filter at (u, v) cycles per pixel, across and down.
float filter_value(FilterShape shape, FrequencyGrid grid, float u, float v) {
  if (u == 0 && v == 0) return 0;
  const float across = u / grid.column_step;
  const float down = v / grid.row_step;
  const float radius = __builtin_sqrtf(across * across + down * down);
  switch (shape.kind) {
    case FilterShape::Kind::log_gabor: {
      const float offset = __builtin_logf(radius * shape.centre) / __builtin_logf(shape.width);
      const float edge = (u * u + v * v) / (0.4F * 0.4F);
      const float fifth = edge * edge * edge * edge * edge;
      // Far tails are cut off, since they would fill the transforms with slow denormals.
      return offset * offset > 50 ? 0 : __builtin_expf(-offset * offset / 2) / (1 + fifth * fifth);
    }
    case FilterShape::Kind::spread: {
      const float turn = __builtin_fabsf(__builtin_atan2f(-down, across) - shape.centre);
      const float away = min(turn, __builtin_fabsf(2 * kPi - turn)) * shape.width / 2;
      return away < kPi ? (1 + __builtin_cosf(away)) / 2 : 0;
    }
    case FilterShape::Kind::riesz_real: return -down / radius;
    case FilterShape::Kind::riesz_imaginary: return across / radius;
  }
  return 0;
}

}  // namespace

template <Isa I>
void FourierKernels<I>::columns(const FourierView& fourier, In image, float ramp, int tile,
                                float* scratch) {
  const int height = fourier.down.size;
  auto* strip = reinterpret_cast<Complex*>(scratch);
  for (int x = tile * kTile; x < (tile + 1) * kTile; x += kLanes) {
    int from[kLanes];
    bool ahead = true;
    bool back = true;
    for (int lane = 0; lane < kLanes; ++lane) {
      from[lane] = source(x + lane, image.columns, fourier.across.size);
      ahead &= from[lane] == from[0] + lane;
      back &= from[lane] == from[0] - lane;
    }
    for (int y = 0; y < height; ++y) {
      const int row = source(y, image.rows, height);
      Floats value{};
      if (ahead) {
        value = load(image[row] + from[0]);
      } else if (back) {
        value = load(image[row] + from[kLanes - 1]);
        value = shuffle(value, value, [](int lane) { return kLanes - 1 - lane; });
      } else {
        for (int lane = 0; lane < kLanes; ++lane) value[lane] = image[row][from[lane]];
      }
      strip[y] = {value * (1 + ramp * static_cast<float>(row - image.rows + 1)), Floats{}};
    }
    forward(fourier.down, strip);
    Complex* halfway = halfway_strip(fourier, 0, x);
    for (int y = 0; y < height; ++y) halfway[fourier.down.frequency[y]] = strip[y];
    for (int y = height; y % kTile != 0; ++y) halfway[y] = Complex{};
  }
}

template <Isa I>
void FourierKernels<I>::rows(const FourierView& fourier, int tile) {
  for (int first = tile * kTile; first < (tile + 1) * kTile; first += kLanes) {
    Complex* strip = spectrum_strip(fourier, first);
    for (int x = 0; x < fourier.across.size; x += kLanes) {
      transpose_items(halfway_strip(fourier, 0, x) + first, strip + x);
    }
    forward(fourier.across, strip);
  }
}

template <Isa I>
bool FourierKernels<I>::make_filter(const FourierView& fourier, FrequencyGrid grid,
                                    FilterShape shape, int tile, float* filter) {
  const int height = fourier.down.size;
  const int width = fourier.across.size;
  const auto cycles = [](int index, int size, float period) {
    return static_cast<float>(2 * index < size ? index : index - size) / period;
  };
  const float gain =
      shape.kind == FilterShape::Kind::log_gabor ? 1 / static_cast<float>(height * width) : 1;
  bool live = false;
  for (int k = tile * kTile; k < (tile + 1) * kTile; ++k) {
    float* lane = filter + strip_start(fourier, k) * kLanes + k % kLanes;
    const float v = cycles(k, height, grid.down_period);
    for (int position = 0; position < width; ++position) {
      const float u = cycles(fourier.across.frequency[position], width, grid.across_period);
      const float value = k < height ? gain * filter_value(shape, grid, u, v) : 0;
      lane[position * kLanes] = value;
      live |= value != 0;
    }
  }
  return live;
}

template struct FourierKernels<kIsa>;

}  // namespace usbone::detail
