#pragma once
// The arithmetic of the Fourier transforms, on vectors for the CPU and on scalars for the GPU.
#include "portable/maths.hpp"

namespace usbone::detail {

/// Kovesi's epsilon: phase symmetry's least noise threshold, and its guard against dividing by 0.
inline constexpr double kSymmetryEpsilon = 1e-4;

/// The pixel that stands at `i` when `size` pixels are continued to a period of `period`: the
/// padding mirrors whichever end it is nearer to, so that neither end meets the other.
USBONE_SHARED constexpr int padded_source(int i, int size, int period) {
  return mirror(i < size + (period - size) / 2 ? i : i - period, size);
}

template <class Real>
struct alignas(sizeof(Real) < 8 ? 8 : sizeof(Real)) ComplexOf {
  Real re;
  Real im;

  USBONE_SHARED ComplexOf operator+(ComplexOf b) const { return {re + b.re, im + b.im}; }
  USBONE_SHARED ComplexOf operator-(ComplexOf b) const { return {re - b.re, im - b.im}; }
  template <class Factor>
  USBONE_SHARED ComplexOf operator*(Factor b) const {
    return {re * b, im * b};
  }
};

template <class Complex, class Real>
USBONE_SHARED Complex times(Complex a, Real re, Real im) {
  return {a.re * re - a.im * im, a.re * im + a.im * re};
}

/// `a` turned a quarter in the transform's direction: times -i, or times i for the inverse.
template <bool Inverse, class Complex>
USBONE_SHARED Complex quarter(Complex a) {
  return Inverse ? Complex{-a.im, a.re} : Complex{a.im, -a.re};
}

/// The discrete Fourier transform of `Radix` values.
template <int Radix, bool Inverse, class Complex>
USBONE_SHARED void butterfly(Complex* x) {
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

/// One step of a transform in place, on `Radix` items that lie `part` apart. Forward it decimates
/// in frequency, turning result q by twiddle `q * turn`; the inverse undoes that.
template <int Radix, bool Inverse, class Complex>
USBONE_SHARED void twiddled_butterfly(Complex* first, int part, const float* twiddles, int turn) {
  Complex x[Radix];
  USBONE_UNROLL
  for (int q = 0; q < Radix; ++q) x[q] = first[q * part];
  if (!Inverse) butterfly<Radix, false>(x);
  USBONE_UNROLL
  for (int q = 1; q < Radix; ++q) {
    const float* twiddle = twiddles + 2 * q * turn;
    x[q] = times(x[q], twiddle[0], Inverse ? -twiddle[1] : twiddle[1]);
  }
  if (Inverse) butterfly<Radix, true>(x);
  USBONE_UNROLL
  for (int q = 0; q < Radix; ++q) first[q * part] = x[q];
}

}  // namespace usbone::detail
