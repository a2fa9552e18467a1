#pragma once
// Fourier transforms, phase symmetry and local phase.
#include "memory.cuh"
#include "portable/fourier.hpp"

namespace usbone::detail::device {

using Pair = ComplexOf<float>;

/// A filter's value is `gain * (real + i imaginary)`, each a plane of the spectrum's shape.
/// A plane that is left out counts as 1, 1 and 0.
struct Response {
  Constant<float> gain, real, imaginary;
};

/// Transforms each line of each layer with one block, and writes it as a column, so that two
/// launches make a 2-D transform. As on the CPU, frequencies stay in digit-reversed order.
struct Transform {
  static constexpr int kThreads = 64;
  enum Source { kMirrored, kPlain, kFiltered };
  int source = kPlain;
  bool inverse = false;
  Image<> image = {};  ///< For kMirrored. Row y is weighted from 0 to 1 if `ramp` is set.
  bool ramp = false;
  Image<Pair> from = {};
  Constant<Response> responses = {};  ///< For kFiltered: one for each layer, of layer 0 of `from`.
  Image<Pair> to = {};
  Image<Pair> spill = {};  ///< Holds lines that are too long for shared memory.
  int size = 0;
  int stages = 0;
  Constant<int> radices = {};
  Constant<float> twiddles = {};

  template <int Radix, bool Inverse>
  USBONE_DEVICE void pass(Pair* line, int length, const float* turns) const {
    const int part = length / Radix;
    block_for(size / Radix, [&](int i) {
      Pair* first = line + i / part * length + i % part;
      twiddled_butterfly<Radix, Inverse>(first, part, turns, i % part * (size / length));
    });
    sync_block();
  }

  template <bool Inverse>
  USBONE_DEVICE void transform(Frame frame, Pair* line) const {
    int length = Inverse ? 1 : size;
    for (int stage = 0; stage < stages; ++stage) {
      const int radix = frame(radices)[Inverse ? stages - 1 - stage : stage];
      if (Inverse) length *= radix;
      switch (radix) {
        case 8: pass<8, Inverse>(line, length, frame(twiddles)); break;
        case 5: pass<5, Inverse>(line, length, frame(twiddles)); break;
        case 4: pass<4, Inverse>(line, length, frame(twiddles)); break;
        case 3: pass<3, Inverse>(line, length, frame(twiddles)); break;
        default: pass<2, Inverse>(line, length, frame(twiddles));
      }
      if (!Inverse) length /= radix;
    }
  }

  USBONE_DEVICE void run(Frame frame) const {
    if (frame.state().rows == 0) return;
    const int index = place().block;
    const int layer = place().layer;
    Pair* line =
        spill.stride > 0 ? frame(spill, layer)[index] : reinterpret_cast<Pair*>(block_memory());
    if (source == kMirrored) {
      const View<float> in = frame(image);
      const int y = padded_source(index, in.rows, place().blocks);
      const float weight =
          ramp && in.rows > 1 ? static_cast<float>(y) / static_cast<float>(in.rows - 1) : 1;
      block_for(size,
                [&](int x) { line[x] = {in[y][padded_source(x, in.columns, size)] * weight, 0}; });
    } else if (source == kPlain) {
      const Pair* in = frame(from, layer)[index];
      block_for(size, [&](int i) { line[i] = in[i]; });
    } else {
      const Pair* in = frame(from)[index];
      const Response response = frame(responses)[layer];
      block_for(size, [&](int i) {
        const auto part = [&](Constant<float> plane, float otherwise) {
          return plane.offset > 0 ? frame(plane)[static_cast<Offset>(index) * size + i] : otherwise;
        };
        line[i] = times(in[i] * part(response.gain, 1), part(response.real, 1),
                        part(response.imaginary, 0));
      });
    }
    sync_block();
    if (inverse) {
      transform<true>(frame, line);
    } else {
      transform<false>(frame, line);
    }
    const View<Pair> out = frame(to, layer);
    block_for(min(size, out.rows), [&](int i) { out[i][index] = line[i]; });
  }
};

/// The local phase tensor, from the band-passed image. It also notes whether the image varies.
struct PhaseTensor {
  static constexpr int kThreads = kBlockThreads;
  Image<> image;
  Image<Pair> band;
  Image<> to;
  float aspect;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(image);
    const View<Pair> filtered = frame(band);
    const View<float> out = frame(to);
    float varies = 0;
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const auto at = [&](int dy, int dx) {
        return filtered[mirror(y + dy, out.rows)][mirror(x + dx, out.columns)].re;
      };
      const float yy = at(-1, 0) + at(1, 0) - 2 * at(0, 0);
      const float xx = (at(0, -1) + at(0, 1) - 2 * at(0, 0)) * (aspect * aspect);
      const float xy = (at(1, 1) - at(1, -1) - (at(-1, 1) - at(-1, -1))) * (aspect / 4);
      out[y][x] = xx + yy < 0 ? sqrtf(xx * xx + 2 * xy * xy + yy * yy) : 0;
      if (in[y][x] != in[0][0]) varies = 1;
    });
    frame.raise_peak(kVaries, varies);
  }
};

/// Multiplies the tensor by the energy and the angle of its monogenic signal, whose layers are
/// the two even responses as one complex image, and the two odd ones.
struct PhaseProduct {
  static constexpr int kThreads = kBlockThreads;
  Image<Pair> signal;
  Image<> tensor;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> out = frame(tensor);
    const View<Pair> in = frame(signal);
    const float varies = frame.peak(kVaries);
    float high = 0;
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const Pair even = in[y][x];
      const Pair fine = in[y][x + signal.pitch];
      const Pair coarse = in[y][x + 2 * signal.pitch];
      const float energy = fabsf(even.re) - magnitude(fine.re, fine.im) + fabsf(even.im) -
                           magnitude(coarse.re, coarse.im);
      const float odd = magnitude(fine.re + coarse.re, fine.im + coarse.im);
      const float angle = atan2f(max(even.re + even.im, 0.0F), odd);
      high = max(high, out[y][x] *= max(energy, 0.0F) * angle * varies);
    });
    frame.raise_peak(kPhasePeak, high);
  }
};

/// Adds the scales of one orientation, or of the monogenic signal, to phase symmetry's sums.
struct SymmetrySums {
  static constexpr int kThreads = kBlockThreads;
  Image<Pair> responses;  ///< A layer for each scale; if monogenic, then as many odd responses.
  Image<> sums;           ///< The energy and the amplitude.
  Image<> finest;
  int scales;
  int polarity;
  bool monogenic;
  bool first;

  USBONE_DEVICE void run(Frame frame) const {
    const View<Pair> in = frame(responses);
    const View<float> energies = frame(sums, 0);
    const View<float> amplitudes = frame(sums, 1);
    const View<float> smallest = frame(finest);
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      float energy = first ? 0 : energies[y][x];
      float amplitude = first ? 0 : amplitudes[y][x];
      for (int scale = 0; scale < scales; ++scale) {
        const Pair* response = in[y] + x + scale * responses.pitch;
        const Pair riesz = monogenic ? response[scales * responses.pitch] : Pair{0, response->im};
        const float even = response->re;
        const float odd = magnitude(riesz.re, riesz.im);
        energy += (polarity == 0 ? fabsf(even) : static_cast<float>(polarity) * even) - odd;
        amplitude += magnitude(even, odd);
        if (scale == 0) smallest[y][x] = magnitude(even, odd);
      }
      energies[y][x] = energy;
      amplitudes[y][x] = amplitude;
    });
  }
};

/// The two middle values of each layer, which are not negative: block 0 finds the lower and
/// block 1 the upper, a byte at a time.
struct Median {
  static constexpr int kThreads = 1024;
  Image<> values;  ///< With no gaps between rows.
  Image<> middles;

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int counts[256];
    const View<float> in = frame(values, place().layer);
    const int count = in.rows * in.columns;
    if (count == 0) return;
    int rank = (count - 1 + place().block) / 2;
    unsigned found = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
      block_for(256, [&](int digit) { counts[digit] = 0; });
      sync_block();
      block_for(count, [&](int i) {
        const unsigned head = static_cast<unsigned>(bits(in.data[i])) >> shift;
        if (head >> 8 == found) atomic_add(counts + (head & 255), 1);
      });
      sync_block();
      unsigned digit = 0;
      for (; rank >= counts[digit]; ++digit) rank -= counts[digit];
      found = found << 8 | digit;
      sync_block();
    }
    if (place().thread == 0)
      frame(middles)[place().layer][place().block] = from_bits(static_cast<int>(found));
  }
};

struct Symmetry {
  static constexpr int kThreads = kBlockThreads;
  Image<> sums;
  Image<> middles;
  Image<> to;
  float noise_gain;  ///< From an orientation's median amplitude to its threshold.

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> pairs = frame(middles);
    const View<float> energy = frame(sums, 0);
    const View<float> amplitude = frame(sums, 1);
    const View<float> out = frame(to);
    float threshold = 0;
    for (int i = 0; i < pairs.rows; ++i) {
      threshold +=
          max((pairs[i][0] + pairs[i][1]) / 2 * noise_gain, static_cast<float>(kSymmetryEpsilon));
    }
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      out[y][x] = max(energy[y][x] - threshold, 0.0F) /
                  (amplitude[y][x] + static_cast<float>(kSymmetryEpsilon));
    });
  }
};

}  // namespace usbone::detail::device
