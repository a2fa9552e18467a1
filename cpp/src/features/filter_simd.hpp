#pragma once
#include "core/simd.hpp"
#include "features/filter.hpp"

namespace usbone::detail {

/// Filters `kFilterRows` rows from `y` down the columns. Each loaded vector serves all of them.
[[maybe_unused]] static void filter_down(In from, TapsView taps, int y, Out lines) {
  constexpr int kWide = kLanes == 16 ? 4 : 2;  // As many sums as the registers hold.
  for_vectors<kWide>(from.columns, [&]<int N>(int x) {
    Floats sum[kFilterRows][N] = {};
    for (int k = -taps.radius; k < taps.radius + kFilterRows; ++k) {
      const float* row = from[mirror(y + k, from.rows)] + x;
      Floats value[N];
      USBONE_UNROLL
      for (int i = 0; i < N; ++i) value[i] = load(row + i * kLanes);
      USBONE_UNROLL
      for (int r = 0; r < kFilterRows; ++r) {
        USBONE_UNROLL
        for (int i = 0; i < N; ++i) sum[r][i] += taps.centre[k - r] * value[i];
      }
    }
    USBONE_UNROLL
    for (int r = 0; r < kFilterRows; ++r) {
      USBONE_UNROLL
      for (int i = 0; i < N; ++i) store(lines[r] + x + i * kLanes, sum[r][i]);
    }
  });
}

/// Filters `rows` of a plane, mirrored at its borders, and hands each vector of the result to
/// `emit(y, x, value)`. `Odd` says that the filter along the rows is antisymmetric.
template <bool Odd = false, class Emit>
USBONE_INLINE void filter_rows(In from, Separable filter, Rows rows, float* scratch, Emit emit) {
  const TapsView across = filter.across;
  const int columns = from.columns;
  const int margin = round_up(across.radius, kTile);
  const Out lines{scratch + margin, kFilterRows, columns, round_up(columns, kTile) + 2 * margin};
  for (int top = rows.begin; top < rows.end; top += kFilterRows) {
    filter_down(from, filter.down, top, lines);
    for (int r = 0; r < kFilterRows; ++r) {
      for (int k = 1; k <= across.radius; ++k) {
        lines[r][-k] = lines[r][mirror(-k, columns)];
        lines[r][columns - 1 + k] = lines[r][mirror(columns - 1 + k, columns)];
      }
    }
    for (int y = top; y < min(top + kFilterRows, rows.end); ++y) {
      for_vectors<8>(columns, [&]<int N>(int x) {
        const float* line = lines[y - top] + x;
        Floats sum[N];
        USBONE_UNROLL
        for (int i = 0; i < N; ++i) sum[i] = across.centre[0] * load(line + i * kLanes);
        for (int k = 1; k <= across.radius; ++k) {
          USBONE_UNROLL
          for (int i = 0; i < N; ++i) {
            const Floats ahead = load(line + i * kLanes + k);
            const Floats behind = load(line + i * kLanes - k);
            sum[i] += across.centre[k] * (Odd ? ahead - behind : ahead + behind);
          }
        }
        USBONE_UNROLL
        for (int i = 0; i < N; ++i) emit(y, x + i * kLanes, sum[i]);
      });
    }
  }
}

}  // namespace usbone::detail
