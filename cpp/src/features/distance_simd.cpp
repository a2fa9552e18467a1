#include "core/interrupt.hpp"
#include "core/simd.hpp"
#include "features/distance.hpp"

namespace usbone::detail {
namespace {

// Real frames take under 15 rounds, and the work of about 4 rounds over all tiles.
constexpr int kMaxRounds = 32;
constexpr int kMaxFullRounds = 7;

/// Lowers the distances of tiles [first, last) in row `y` through row `y - step`, and notes in
/// `changed` which tiles it lowered.
USBONE_INLINE void relax_row(const SweepSide& side, float half_diagonal, int y, int step, int first,
                             int last, std::uint32_t* changed) {
  float* distance = side.distance[y];
  const float* weight = side.weight[y];
  const float* from_distance = side.distance[y - step];
  const float* from_weight = side.weight[y - step];
  const float half_step = side.half_step;
  // A step's cost is split between its ends: half is paid on leaving, half on arriving.
  const auto leaving = [&](int x, float half) {
    return load(from_distance + x) + half * load(from_weight + x);
  };
  Floats before = leaving(first * kTile - kLanes, half_diagonal);
  Floats here = leaving(first * kTile, half_diagonal);
  for (int tile = first; tile < last; ++tile) {
    std::uint32_t lowered = 0;
    USBONE_UNROLL
    for (int part = 0; part < kTile; part += kLanes) {
      const int x = tile * kTile + part;
      const Floats after = leaving(x + kLanes, half_diagonal);
      const Floats sideways = min(window<kLanes - 1>(before, here), window<1>(here, after));
      const Floats own = load(weight + x);
      const Floats offer =
          min(leaving(x, half_step) + half_step * own, sideways + half_diagonal * own);
      const Floats old = load(distance + x);
      lowered |= less_bits(offer, old);
      store(distance + x, min(offer, old));
      before = here;
      here = after;
    }
    changed[tile] |= lowered;
  }
}

struct Directions {
  std::uint8_t down, up, right, left;  // The flags, as seen from one side.
};

/// Sweeps the tiles that wait for it, downwards (`step` 1) or upwards (-1). Returns their number.
int sweep_side(const SweepSide side, Directions bits, int step, float half_diagonal,
               std::uint8_t* flags, std::uint32_t* changed) {
  const int bands = divide_up(side.distance.rows, kTile);
  const int tiles = divide_up(side.distance.columns, kTile);
  const std::uint8_t direction = step > 0 ? bits.down : bits.up;
  const std::ptrdiff_t across = side.flag_tile_step;
  int swept = 0;
  for (int b = 0; b < bands && (b % 64 != 63 || !stop_requested()); ++b) {
    const int band = step > 0 ? b : bands - 1 - b;
    std::uint8_t* band_flags = flags + band * side.flag_row_step;
    for (int first = 0; first < tiles; ++first) {
      int last = first;
      for (; last < tiles && (band_flags[last * across] & direction) != 0; ++last) {
        band_flags[last * across] &= ~direction;
        changed[last] = 0;
      }
      if (last == first) continue;
      for (int i = 0; i < kTile; ++i) {
        const int y = band * kTile + (step > 0 ? i : kTile - 1 - i);
        relax_row(side, half_diagonal, y, step, first, last, changed);
      }
      for (int tile = first; tile < last; ++tile) {
        if (changed[tile] == 0) continue;
        // Every step out of a lowered pixel is now due again, but for those just taken.
        std::uint8_t* own = band_flags + tile * across;
        *own |= (kDown | kUp | kRight | kLeft | kStale) & ~direction;
        own[-across] |= bits.left;
        own[across] |= bits.right;
        for (int offset = -1; offset <= 1; ++offset) {
          own[offset * across + side.flag_row_step] |= bits.down;
          own[offset * across - side.flag_row_step] |= bits.up;
        }
      }
      swept += last - first;
      first = last;
    }
  }
  return swept;
}

void update_transpose(const SweepSide& side, Out transposed, std::uint8_t* flags) {
  const Out from = side.distance;
  for (int y = 0; y < from.rows; y += kTile) {
    for (int x = 0; x < from.columns; x += kTile) {
      std::uint8_t& flag = flags[y / kTile * side.flag_row_step + x / kTile * side.flag_tile_step];
      if ((flag & kStale) == 0) continue;
      flag &= ~kStale;
      transpose(from[y] + x, from.stride, transposed[x] + y, transposed.stride);
    }
  }
}

}  // namespace

template <Isa I>
void DistanceKernels<I>::turn(Out upright, Out turned, Rows band) {
  const int width = round_up(upright.columns, kTile);
  for (int y = band.begin; y < band.begin + kTile; ++y) {
    for (int x = y < band.end ? upright.columns : 0; x < width; ++x) upright[y][x] = kInfinity;
  }
  for (int x = 0; x < width; x += kTile) {
    transpose(upright[band.begin] + x, upright.stride, turned[x] + band.begin, turned.stride);
  }
}

template <Isa I>
void DistanceKernels<I>::fill_infinity(Out plane) {
  for (int y = 0; y < round_up(plane.rows, kTile); ++y) {
    for (int x = 0; x < round_up(plane.columns, kTile); x += kLanes) {
      store(plane[y] + x, splat(kInfinity));
    }
  }
}

template <Isa I>
bool DistanceKernels<I>::sweep(const SweepSide& upright, const SweepSide& turned,
                               float half_diagonal, std::uint8_t* flags, std::uint32_t* scratch) {
  const auto both_ways = [&](const SweepSide& side, Directions bits, Out transposed) {
    int swept = sweep_side(side, bits, 1, half_diagonal, flags, scratch);
    swept += sweep_side(side, bits, -1, half_diagonal, flags, scratch);
    update_transpose(side, transposed, flags);
    return swept;
  };
  int budget = kMaxFullRounds * 4 * divide_up(upright.distance.rows, kTile) *
               divide_up(upright.distance.columns, kTile);
  for (int round = 0; round < kMaxRounds && budget > 0; ++round) {
    int swept = both_ways(turned, {kRight, kLeft, kDown, kUp}, upright.distance);
    swept += both_ways(upright, {kDown, kUp, kRight, kLeft}, turned.distance);
    if (swept == 0 || stop_requested()) return true;
    budget -= swept;
  }
  return false;
}

template struct DistanceKernels<kIsa>;

}  // namespace usbone::detail
