#include "phase/fft_simd.hpp"

namespace usbone::detail {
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
      from[lane] = padded_source(x + lane, image.columns, fourier.across.size);
      ahead &= from[lane] == from[0] + lane;
      back &= from[lane] == from[0] - lane;
    }
    for (int y = 0; y < height; ++y) {
      const int row = padded_source(y, image.rows, height);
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
bool FourierKernels<I>::make_filter(const FourierView& fourier, const FilterBank& bank, int index,
                                    int tile, float* filter) {
  bool live = false;
  for (int k = tile * kTile; k < (tile + 1) * kTile; ++k) {
    float* lane = filter + strip_start(fourier, k) * kLanes + k % kLanes;
    for (int position = 0; position < bank.columns; ++position) {
      const float value =
          k < bank.rows ? bank.value(index, k, fourier.across.frequency[position]) : 0;
      lane[position * kLanes] = value;
      live |= value != 0;
    }
  }
  return live;
}

template struct FourierKernels<kIsa>;

}  // namespace usbone::detail
