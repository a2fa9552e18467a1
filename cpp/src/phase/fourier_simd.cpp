#include "phase/fft_simd.hpp"

namespace usbone::detail {
namespace {

/// Reads one vector of columns of an image that is continued by mirroring.
class Columns {
 public:
  Columns(int first, int columns, int size) {
    for (int lane = 0; lane < kLanes; ++lane) {
      from_[lane] = padded_source(first + lane, columns, size);
      ahead_ &= from_[lane] == from_[0] + lane;
      back_ &= from_[lane] == from_[0] - lane;
    }
  }

  [[gnu::always_inline]] Floats of(const float* row) const {
    prefetch(row + from_[0] + 2 * kTile);
    if (ahead_) return load(row + from_[0]);
    return back_ ? reversed(load(row + from_[kLanes - 1])) : gather(row, from_);
  }

 private:
  Ints from_{};
  bool ahead_ = true;
  bool back_ = true;
};

}  // namespace

// The image is real, so one transform carries two strips, which their symmetry then parts.
template <Isa I>
void FourierKernels<I>::columns(const FourierView& fourier, In image, float ramp, int pair,
                                float* scratch) {
  const int height = fourier.down.size;
  auto* strip = reinterpret_cast<Complex*>(scratch);
  for (int x = 2 * pair * kTile; x < 2 * (pair + 1) * kTile; x += 2 * kLanes) {
    const Columns left(x, image.columns, fourier.across.size);
    const Columns right(x + kLanes, image.columns, fourier.across.size);
    for (int y = 0; y < height; ++y) {
      const int row = padded_source(y, image.rows, height);
      const float gain = (1 + ramp * static_cast<float>(row - image.rows + 1)) / 2;
      strip[y] = Complex{left.of(image[row]), right.of(image[row])} * gain;
    }
    forward(fourier.down, strip);
    Complex* first = halfway_strip(fourier, 0, x);
    Complex* second = halfway_strip(fourier, 0, x + kLanes);
    for (int k = 0; k < fourier.kept; ++k) {
      const Complex own = strip[fourier.down.position[k]];
      const Complex mirrored = strip[fourier.down.position[k == 0 ? 0 : height - k]];
      first[k] = {own.re + mirrored.re, own.im - mirrored.im};
      second[k] = {own.im + mirrored.im, mirrored.re - own.re};
    }
    for (int k = fourier.kept; k % kTile != 0; ++k) first[k] = second[k] = Complex{};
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
          k < fourier.kept ? bank.value(index, k, fourier.across.frequency[position]) : 0;
      lane[position * kLanes] = value;
      live |= value != 0;
    }
  }
  return live;
}

template struct FourierKernels<kIsa>;

}  // namespace usbone::detail
