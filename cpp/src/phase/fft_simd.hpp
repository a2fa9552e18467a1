#pragma once
// The 1-D transform of a strip: every lane is a signal of its own.
#include "core/simd.hpp"
#include "phase/fourier.hpp"
#include "portable/fourier.hpp"

namespace usbone::detail {
namespace {

using Complex = ComplexOf<Floats>;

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
  for (int j = 0; j < part; ++j)
    twiddled_butterfly<Radix, Inverse>(block + j, part, twiddles, j * step);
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
  return image + static_cast<std::ptrdiff_t>(x / kLanes) * (round_up(fourier.kept, kTile) + 1);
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

/// The second half for two real images, whose halfway strips hold the lower frequencies: fills the
/// real parts of `strip` with one, and the imaginary parts with the other. `ahead` items on lie
/// the strips that come next.
[[maybe_unused]] void invert_real_columns(const FftView& down, const Complex* first,
                                          const Complex* second, std::ptrdiff_t ahead,
                                          Complex* strip) {
  const int* frequency = down.frequency;
  const int size = down.size;
  inverse(down, strip, [=](int position) {
    prefetch((position % 2 == 0 ? first : second) + ahead + position / 2);
    const int k = frequency[position];
    const Complex a = first[min(k, size - k)];
    const Complex b = second[min(k, size - k)];
    const float sign = 2 * k > size ? -1 : 1;
    return Complex{a.re - sign * b.im, sign * a.im + b.re};
  });
}

}  // namespace
}  // namespace usbone::detail
