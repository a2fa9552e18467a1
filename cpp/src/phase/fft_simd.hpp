#pragma once
// The 1-D transform of a strip: every lane is a signal of its own.
#include "core/simd.hpp"
#include "phase/fourier.hpp"

namespace usbone::detail {
namespace {

struct Complex {
  Floats re;
  Floats im;
};

USBONE_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
USBONE_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
template <class Real>
USBONE_INLINE Complex operator*(Complex a, Real b) {
  return {a.re * b, a.im * b};
}
template <class Real>
USBONE_INLINE Complex times(Complex a, Real re, Real im) {
  return {a.re * re - a.im * im, a.re * im + a.im * re};
}

/// `a` turned a quarter in the transform's direction: times -i, or times i for the inverse.
template <bool Inverse>
USBONE_INLINE Complex quarter(Complex a) {
  return Inverse ? Complex{-a.im, a.re} : Complex{a.im, -a.re};
}

/// The discrete Fourier transform of `Radix` values.
template <int Radix, bool Inverse>
USBONE_INLINE void butterfly(Complex* x) {
  if constexpr (Radix == 3) {
    const Complex sum = x[1] + x[2];
    const Complex real = x[0] - sum * 0.5F;
    const Complex imaginary = quarter<Inverse>(x[1] - x[2]) * 0.866025404F;
    x[0] = x[0] + sum;
    x[1] = real + imaginary;
    x[2] = real - imaginary;
  } else if constexpr (Radix == 5) {
    constexpr float kCos[] = {0.309016994F, -0.809016994F};  // Of 72 and 144 degrees.
    constexpr float kSin[] = {0.951056516F, 0.587785252F};
    const Complex sums[] = {x[1] + x[4], x[2] + x[3]};
    const Complex gaps[] = {quarter<Inverse>(x[1] - x[4]), quarter<Inverse>(x[2] - x[3])};
    const Complex real[] = {x[0] + sums[0] * kCos[0] + sums[1] * kCos[1],
                            x[0] + sums[0] * kCos[1] + sums[1] * kCos[0]};
    const Complex imaginary[] = {gaps[0] * kSin[0] + gaps[1] * kSin[1],
                                 gaps[0] * kSin[1] - gaps[1] * kSin[0]};
    x[0] = x[0] + sums[0] + sums[1];
    x[1] = real[0] + imaginary[0];
    x[2] = real[1] + imaginary[1];
    x[3] = real[1] - imaginary[1];
    x[4] = real[0] - imaginary[0];
  } else if constexpr (Radix > 1) {
    constexpr int kHalf = Radix / 2;
    Complex even[kHalf];
    Complex odd[kHalf];
    USBONE_UNROLL
    for (int i = 0; i < kHalf; ++i) even[i] = x[2 * i], odd[i] = x[2 * i + 1];
    butterfly<kHalf, Inverse>(even);
    butterfly<kHalf, Inverse>(odd);
    USBONE_UNROLL
    for (int i = 0; i < kHalf; ++i) {
      const int eighths = 8 * i / Radix;
      Complex turned = eighths >= 2 ? quarter<Inverse>(odd[i]) : odd[i];
      if (eighths % 2 == 1) turned = (turned + quarter<Inverse>(turned)) * 0.707106781F;
      x[i] = even[i] + turned;
      x[i + kHalf] = even[i] - turned;
    }
  }
}

/// Transforms a block of `length` items in place, depth first, so that all passes but the first
/// stay in the nearest cache. Forward it decimates in frequency; the inverse undoes each step.
template <bool Inverse, class Read>
void transform(const FftView& fft, Complex* block, Read read, int stage, int length);

template <int Radix, bool Inverse, class Read>
void split(const FftView& fft, Complex* block, Read read, int stage, int length) {
  const int part = length / Radix;
  const int step = 2 * (fft.size / length);
  const auto parts = [&] {
    for (int q = 0; q < Radix; ++q) transform<Inverse>(fft, block + q * part, read, stage + 1, part);
  };
  Complex x[Radix];
  if (part == 1) {
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) x[q] = read(block + q);
    butterfly<Radix, Inverse>(x);
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) block[q] = x[q];
    return;
  }
  if (Inverse) parts();
  const float* twiddles = fft.twiddles;
  for (int j = 0; j < part; ++j) {
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) x[q] = block[j + q * part];
    if (!Inverse) butterfly<Radix, false>(x);
    USBONE_UNROLL
    for (int q = 1; q < Radix; ++q) {
      const float* twiddle = twiddles + j * q * step;
      x[q] = times(x[q], twiddle[0], Inverse ? -twiddle[1] : twiddle[1]);
    }
    if (Inverse) butterfly<Radix, true>(x);
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) block[j + q * part] = x[q];
  }
  if (!Inverse) parts();
}

template <bool Inverse, class Read>
void transform(const FftView& fft, Complex* block, Read read, int stage, int length) {
  switch (length == 1 ? 1 : fft.radices[stage]) {
    case 8: return split<8, Inverse>(fft, block, read, stage, length);
    case 5: return split<5, Inverse>(fft, block, read, stage, length);
    case 4: return split<4, Inverse>(fft, block, read, stage, length);
    case 3: return split<3, Inverse>(fft, block, read, stage, length);
    case 2: return split<2, Inverse>(fft, block, read, stage, length);
    default: *block = read(block);
  }
}

[[maybe_unused]] void forward(const FftView& fft, Complex* strip) {
  transform<false>(fft, strip, [](const Complex* item) { return *item; }, 0, fft.size);
}

/// Fills `strip` with the inverse transform of `item(position)`, which its first pass calls.
template <class Item>
USBONE_INLINE void inverse(const FftView& fft, Complex* strip, Item item) {
  const auto read = [=](const Complex* place) { return item(static_cast<int>(place - strip)); };
  transform<true>(fft, strip, read, 0, fft.size);
}

/// Transposes a square of items and lanes.
USBONE_INLINE void transpose_items(const Complex* from, Complex* to) {
  const auto* source = reinterpret_cast<const float*>(from);
  auto* target = reinterpret_cast<float*>(to);
  transpose<kLanes>(source, 2 * kLanes, target, 2 * kLanes);
  transpose<kLanes>(source + kLanes, 2 * kLanes, target + kLanes, 2 * kLanes);
}

/// Where the strip of vertical frequencies from `first` starts, in a spectrum or a filter.
USBONE_INLINE std::ptrdiff_t strip_start(const FourierView& fourier, int first) {
  return static_cast<std::ptrdiff_t>(first / kLanes) * round_up(fourier.across.size, kTile);
}

USBONE_INLINE Complex* spectrum_strip(const FourierView& fourier, int first) {
  return reinterpret_cast<Complex*>(fourier.spectrum) + strip_start(fourier, first);
}

USBONE_INLINE const Floats* filter_strip(const FourierView& fourier, const float* filter, int first) {
  return reinterpret_cast<const Floats*>(filter) + strip_start(fourier, first);
}

/// The strip of a halfway image whose lanes are the columns from `x`, by vertical frequency.
USBONE_INLINE Complex* halfway_strip(const FourierView& fourier, int slot, int x) {
  auto* image = reinterpret_cast<Complex*>(fourier.halfway + slot * fourier.halfway_floats);
  return image + static_cast<std::ptrdiff_t>(x / kLanes) * (round_up(fourier.down.size, kTile) + 1);
}

/// The first half of an inverse transform: takes `item(position)` for the strip of vertical
/// frequencies from `first`, and writes the first `columns` columns of halfway image `slot`.
template <class Item>
USBONE_INLINE void invert_rows(const FourierView& fourier, int slot, int first, int columns,
                               float* scratch, Item item) {
  auto* strip = reinterpret_cast<Complex*>(scratch);
  inverse(fourier.across, strip, item);
  for (int x = fourier.across.size; x % kLanes != 0; ++x) strip[x] = Complex{};
  for (int x = 0; x < columns; x += kLanes) transpose_items(strip + x, halfway_strip(fourier, slot, x) + first);
}

/// The second half: fills `strip` with the columns from `x`. Tiles of frequencies that are not
/// `live` count as 0.
[[maybe_unused]] void invert_columns(const FourierView& fourier, int slot, int x, const bool* live,
                                     Complex* strip) {
  const Complex* halfway = halfway_strip(fourier, slot, x);
  const int* frequency = fourier.down.frequency;
  static constexpr Complex kZero{};
  inverse(fourier.down, strip, [=](int position) {
    const auto k = static_cast<unsigned>(frequency[position]);
    return *(live == nullptr || live[k / kTile] ? halfway + k : &kZero);
  });
}

}  // namespace
}  // namespace usbone::detail
