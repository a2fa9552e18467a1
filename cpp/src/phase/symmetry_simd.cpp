#include "core/maths_simd.hpp"
#include "phase/fft_simd.hpp"
#include "phase/symmetry.hpp"

namespace usbone::detail {
namespace {

std::ptrdiff_t place(const SymmetrySums& sums, int y, int x) {
  return (static_cast<std::ptrdiff_t>(x / kTile) * sums.rows + y) * kTile + x % kTile;
}

}  // namespace

template <Isa I>
void SymmetryKernels<I>::rows(const FourierView& fourier, const SymmetryPass& pass, int columns,
                              int tile, float* scratch) {
  if (pass.live != nullptr && !pass.live[tile]) return;
  for (int first = tile * kTile; first < min((tile + 1) * kTile, fourier.down.size);
       first += kLanes) {
    const Complex* spectrum = spectrum_strip(fourier, first);
    if (pass.spread != nullptr) {
      const Floats* spread = filter_strip(fourier, pass.spread, first);
      for (int slot = 0; slot < pass.scales; ++slot) {
        const Floats* radial = filter_strip(fourier, pass.radial[slot], first);
        const std::ptrdiff_t next = strip_start(fourier, kLanes);
        invert_rows(fourier, slot, first, columns, scratch, [=](int i) {
          prefetch(radial + next + i);
          slot == 0 ? prefetch(spread + next + i) : prefetch(spectrum + next + i);
          return spectrum[i] * (radial[i] * spread[i]);
        });
      }
    } else {
      const Floats* radial = filter_strip(fourier, pass.radial[0], first);
      const Floats* re = filter_strip(fourier, pass.riesz_real, first);
      const Floats* im = filter_strip(fourier, pass.riesz_imaginary, first);
      invert_rows(fourier, 0, first, columns, scratch,
                  [=](int i) { return spectrum[i] * radial[i]; });
      invert_rows(fourier, 1, first, columns, scratch,
                  [=](int i) { return times(spectrum[i] * radial[i], re[i], im[i]); });
    }
  }
}

template <Isa I>
void SymmetryKernels<I>::columns(const FourierView& fourier, const SymmetryPass& pass_in,
                                 const SymmetrySums& sums_in, int tile, float* scratch) {
  const SymmetryPass pass = pass_in;  // Copies, which the stores below cannot alias.
  const SymmetrySums sums = sums_in;
  auto* response = reinterpret_cast<Complex*>(scratch);
  Complex* second = response + fourier.down.size;
  const auto sign = static_cast<float>(pass.polarity);
  for (int x = tile * kTile; x < (tile + 1) * kTile; x += kLanes) {
    const std::ptrdiff_t top = place(sums, 0, x);
    if (x >= sums.columns) {
      for (int y = 0; y < sums.rows; ++y) store(sums.finest + top + y * kTile, splat(kInfinity));
      continue;
    }
    invert_columns(fourier, 0, x, pass.live, response);
    if (pass.spread == nullptr || pass.scales == 2)
      invert_columns(fourier, 1, x, pass.live, second);
    for (int y = 0; y < sums.rows; ++y) {
      const std::ptrdiff_t at = top + y * kTile;
      Floats energy = pass.first ? Floats{} : load(sums.energy + at);
      Floats total = pass.first ? Floats{} : load(sums.amplitude + at);
      const auto add = [&](Floats even, Floats odd) {
        const Floats amplitude = hypot(even, odd);
        energy += (pass.polarity == 0 ? abs(even) : sign * even) - odd;
        total += amplitude;
        return amplitude;
      };
      const Floats amplitude =
          add(response[y].re,
              pass.spread != nullptr ? abs(response[y].im) : hypot(second[y].re, second[y].im));
      if (pass.scales == 2) add(second[y].re, abs(second[y].im));
      store(sums.energy + at, energy);
      store(sums.amplitude + at, total);
      if (pass.finest) store(sums.finest + at, first_lanes(amplitude, sums.columns - x, kInfinity));
    }
  }
}

template <Isa I>
void SymmetryKernels<I>::finish(const SymmetrySums& sums, float threshold, Out out, Rows rows) {
  for (int x = 0; x < sums.columns; x += kLanes) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const std::ptrdiff_t at = place(sums, y, x);
      const Floats excess = max(load(sums.energy + at) - threshold, Floats{});
      store(out[y] + x,
            excess / (load(sums.amplitude + at) + static_cast<float>(kSymmetryEpsilon)));
    }
  }
}

template <Isa I>
int SymmetryKernels<I>::bracket(const float* values, int count, float low, float high, float* kept,
                                int& below) {
  Ints smaller{};
  float* next = kept;
  for (int i = 0; i < count; i += kLanes) {
    const Floats value = load(values + i);
    smaller -= value < low;
    next +=
        store_chosen(next, value, ~(less_bits(value, splat(low)) | less_bits(splat(high), value)));
  }
  for (int lane = 0; lane < kLanes; ++lane) below += smaller[lane];
  return static_cast<int>(next - kept);
}

template struct SymmetryKernels<kIsa>;

}  // namespace usbone::detail
