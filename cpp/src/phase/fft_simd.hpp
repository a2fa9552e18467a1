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

/// Calls `body.operator()<Radix>()`.
template <class Body>
USBONE_INLINE void with_radix(int radix, const Body& body) {
  switch (radix) {
    case 8: return body.template operator()<8>();
    case 5: return body.template operator()<5>();
    case 4: return body.template operator()<4>();
    case 3: return body.template operator()<3>();
    case 2: return body.template operator()<2>();
    default: return body.template operator()<1>();
  }
}

/// Butterflies across the `Radix` parts of a block, with every `step`th twiddle.
template <int Radix, bool Inverse>
[[gnu::noinline]] void combine_parts(Complex* block, int part, const float* twiddles, int step) {
  for (int j = 0; j < part; ++j) {
    Complex x[Radix];
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) x[q] = block[j + q * part];
    if (!Inverse) butterfly<Radix, false>(x);
    USBONE_UNROLL
    for (int q = 1; q < Radix; ++q) {
      const float* twiddle = twiddles + 2 * j * q * step;
      x[q] = times(x[q], twiddle[0], Inverse ? -twiddle[1] : twiddle[1]);
    }
    if (Inverse) butterfly<Radix, true>(x);
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) block[j + q * part] = x[q];
  }
}

/// Butterflies on neighbouring items, `read(position)` each, which need no twiddles.
template <int Radix, bool Inverse, class Read>
[[gnu::noinline]] void combine_items(Complex* strip, int first, int last, const Read read) {
  for (int position = first; position < last; position += Radix) {
    Complex x[Radix];
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) x[q] = read(position + q);
    butterfly<Radix, Inverse>(x);
    USBONE_UNROLL
    for (int q = 0; q < Radix; ++q) strip[position + q] = x[q];
  }
}

/// Transforms the `length` items from `first` in place, depth first, so that all passes but the
/// widest stay in the nearest cache. Forward it decimates in frequency; the inverse undoes each
/// step. `step` is the strip's size over `length`.
template <bool Inverse, class Read>
void transform(const FftView& fft, Complex* strip, const Read& read, const int* radix, int first,
               int length, int step) {
  const auto items = [&](int last_radix) {
    with_radix(last_radix, [&]<int Radix>() {
      combine_items<Radix, Inverse>(strip, first, first + length, read);
    });
  };
  if (length <= radix[0] || length == 1) return items(length);
  with_radix(radix[0], [&]<int Radix>() {
    const int part = length / Radix;
    if (!Inverse) combine_parts<Radix, false>(strip + first, part, fft.twiddles, step);
    if (part == radix[1]) {
      items(part);
    } else {
      for (int q = 0; q < Radix; ++q) {
        transform<Inverse>(fft, strip, read, radix + 1, first + q * part, part, step * Radix);
      }
    }
    if (Inverse) combine_parts<Radix, true>(strip + first, part, fft.twiddles, step);
  });
}

[[maybe_unused]] void forward(const FftView& fft, Complex* strip) {
  transform<false>(
      fft, strip, [=](int position) { return strip[position]; }, fft.radices, 0, fft.size, 1);
}

/// Fills `strip` with the inverse transform of `item(position)`, which its first pass calls.
template <class Item>
USBONE_INLINE void inverse(const FftView& fft, Complex* strip, const Item& item) {
  transform<true>(fft, strip, item, fft.radices, 0, fft.size, 1);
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

USBONE_INLINE const Floats* filter_strip(const FourierView& fourier, const float* filter,
                                         int first) {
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
  for (int x = 0; x < columns; x += kLanes)
    transpose_items(strip + x, halfway_strip(fourier, slot, x) + first);
}

/// The second half: fills `strip` with the columns from `x`. Tiles of frequencies that are not
/// `live` count as 0.
[[maybe_unused]] void invert_columns(const FourierView& fourier, int slot, int x, const bool* live,
                                     Complex* strip) {
  const Complex* halfway = halfway_strip(fourier, slot, x);
  const int* frequency = fourier.down.frequency;
  const Complex* next = halfway_strip(fourier, slot, x + kLanes);
  static constexpr Complex kZero{};
  inverse(fourier.down, strip, [=](int position) {
    // Reading in digit-reversed order defeats the processor's own prefetching.
    if (live == nullptr || live[static_cast<unsigned>(position) / kTile]) prefetch(next + position);
    const auto k = static_cast<unsigned>(frequency[position]);
    return *(live == nullptr || live[k / kTile] ? halfway + k : &kZero);
  });
}

}  // namespace
}  // namespace usbone::detail
