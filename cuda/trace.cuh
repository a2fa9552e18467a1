#pragma once
// From a probability map to points.
#include "memory.cuh"
#include "portable/trace.hpp"

namespace usbone::detail::device {

/// The cheapest path across a probability map, by one block with a thread for each row. It makes
/// the CPU's choices among equal paths.
struct Trace {
  static constexpr int kThreads = kBlockThreads;
  Image<> probability;
  Image<> spill;         ///< Two columns of costs, if they are too long for shared memory.
  Image<short> origins;  ///< By column and row: the row that the best path came from, or -1.
  Image<int> exits;      ///< For each column: its cheapest row, where leaving it is best.
  Image<int> path;
  float pixel_cost;
  float change;
  Constant<float> steps;
  int max_step;

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int cheapest[3];  // Negated, for the last, this and the next column.
    const View<float> in = frame(probability);
    if (in.rows == 0) return;
    float* costs = spill.stride > 0 ? frame(spill).data : block_memory();
    const View<short> origin = frame(origins);
    int* exit = frame(exits).data;
    block_for(in.columns, [&](int x) { exit[x] = in.rows; });
    block_for(3, [&](int i) { cheapest[i] = ordered(-infinity()); });
    sync_block();

    float no_bone = 0;
    float ahead = place().thread < in.rows ? in[place().thread][0] : 0;
    for (int x = 0; x < in.columns; ++x) {
      const float* before = costs + (x + 1) % 2 * in.rows;
      float* now = costs + x % 2 * in.rows;
      const float first = ahead;  // Fetched a column early, to hide the wait.
      if (place().thread < in.rows && x + 1 < in.columns) ahead = in[place().thread][x + 1];
      float least = infinity();
      block_for(in.rows, [&](int y) {
        float best = x > 0 ? no_bone + change : 0;
        int from = -1;
        for (int i = 1; x > 0 && i <= 2 * max_step + 1; ++i) {
          const int row = i % 2 == 0 ? y - i / 2 : y + i / 2;
          if (row < 0 || row >= in.rows || before[row] + frame(steps)[i / 2] >= best) continue;
          best = before[row] + frame(steps)[i / 2];
          from = row;
        }
        origin[x][y] = static_cast<short>(from);
        now[y] = best + (pixel_cost - clamp(y < kThreads ? first : in[y][x], 0.0F, 1.0F));
        least = min(least, now[y]);
      });
      if (x > 0) no_bone = min(no_bone, change - from_ordered(cheapest[(x + 2) % 3]));
      raise(cheapest + x % 3, -least);
      if (place().thread == 0) cheapest[(x + 1) % 3] = ordered(-infinity());
      sync_block();

      least = -from_ordered(cheapest[x % 3]);
      if (least + (x + 1 < in.columns ? change : 0) < no_bone) {
        block_for(in.rows, [&](int y) {
          if (now[y] == least) atomic_min(exit + x, y);
        });
      }
    }
    sync_block();

    if (place().thread != 0) return;
    int* rows = frame(path).data;
    for (int x = in.columns - 1, row = -1; x >= 0; --x) {
      if (row >= 0) {
        row = origin[x + 1][row];
      } else if (exit[x] < in.rows) {
        row = exit[x];
      }
      rows[x] = row;
    }
  }
};

/// Alsinan's localisation, with a thread for each column.
struct RunCentres {
  static constexpr int kThreads = 64;
  Image<> probability;
  Image<int> path;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(probability);
    for_items(in.columns, [&](int x) {
      RunCentre centre;
      for (int y = 0; y < in.rows; ++y) centre.add(y, in[y][x]);
      frame(path).data[x] = centre.row;
    });
  }
};

/// Writes a frame's Summary, points, confidences and segment starts, with one block.
struct Refine {
  static constexpr int kThreads = kBlockThreads;
  Image<> probability;
  Image<int> path;
  int capacity;
  int max_step;  ///< A segment ends where the path moves by more rows.
  Refinement refinement;

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int totals[kThreads];
    if (frame.idle()) return;
    const View<float> in = frame(probability);
    const int* rows = frame(path).data;
    const State& state = frame.state();

    // Each thread has a stretch of columns. Points are counted in the low half, segments in the
    // high.
    const int share = divide_up(in.columns, kThreads);
    const int first = place().thread * share;
    const int last = min(first + share, in.columns);
    const auto count = [&](int x) {
      return rows[x] < 0 ? 0 : starts_segment(rows, x, max_step) ? 0x10001 : 1;
    };
    int before = 0;
    for (int x = first; x < last; ++x) before += count(x);
    totals[place().thread] = before;
    sync_block();
    before = 0;
    for (int thread = 0; thread < place().thread; ++thread) before += totals[thread];

    auto* summary = reinterpret_cast<Summary*>(frame.result());
    auto* points = reinterpret_cast<float*>(summary + 1);
    float* confidence = points + 2 * capacity;
    auto* starts = reinterpret_cast<int*>(confidence + capacity);
    for (int x = first; x < last; before += count(x++)) {
      if (rows[x] < 0) continue;
      const int point = before & 0xFFFF;
      const double row = ridge_centre(in, rows[x], x, refinement.reach);
      const Position at = state.field.in_frame(row, x, in.rows, in.columns);
      points[2 * point] = at.row;
      points[2 * point + 1] = at.column;
      confidence[point] = refinement.confidence(in[rows[x]][x]);
      if (count(x) > 1) starts[before >> 16] = point;
    }
    if (place().thread + 1 < kThreads) return;
    const Call& call = frame.header().call;
    *summary = {state.field,
                in.rows,
                in.columns,
                before & 0xFFFF,
                before >> 16,
                -frame.peak(kNegatedLowest),
                frame.peak(kHighest),
                call.inputs[0].type >= kFloat32 ? 1 : 0,
                needs_white(call) ? 1 : 0,
                frame.header().tensor_cores,
                {}};
  }
};

}  // namespace usbone::detail::device
