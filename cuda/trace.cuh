#pragma once
// From a probability map to points.
#include "memory.cuh"
#include "portable/trace.hpp"

namespace usbone::detail::device {

/// The cheapest path across a probability map, by one block with a thread for each row. It makes
/// the CPU's choices among equal paths.
struct Trace {
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kNearSteps = 8;  ///< The steps that are unrolled, with costs as arguments.
  Image<> probability;
  Image<> spill;         ///< For the costs, if they are too many for shared memory.
  Image<short> origins;  ///< By column and row: the row that the best path came from, or -1.
  Image<int> exits;      ///< For each column: its cheapest row, where leaving it is best.
  Image<int> path;
  float pixel_cost;
  float change;
  float near_steps[kNearSteps];  ///< Of moving 1 row or more; infinite past `max_step`.
  Constant<float> steps;         ///< Of moving 0 rows or more.
  int max_step;

  /// Two columns of costs lie between margins of infinite ones, so that no step is out of bounds.
  [[nodiscard]] USBONE_SHARED int margin() const {
    return max_step > kNearSteps ? max_step : kNearSteps;
  }
  [[nodiscard]] USBONE_SHARED int cost_count(int rows) const { return 2 * rows + 3 * margin(); }

  USBONE_DEVICE void run(Frame frame) const {
    USBONE_BLOCK_LOCAL int cheapest[3];  // Of the last, this and the next column.
    if (frame(probability).rows == 0) return;
    // Two calls, so that the compiler knows which memory each reads.
    if (spill.stride > 0) {
      accumulate(frame, frame(spill).data, cheapest);
    } else {
      accumulate(frame, block_memory(), cheapest);
    }
    sync_block();
    if (place().thread == 0) backtrack(frame);
  }

  struct Choice {
    float cost;
    int row;

    USBONE_DEVICE void consider(float other_cost, int other_row) {
      row = other_cost < cost ? other_row : row;
      cost = fminf(cost, other_cost);
    }
  };

  /// Ties go to no bone, then to the smaller step, then to the upper row.
  USBONE_DEVICE Choice best_origin(Frame frame, const float* before, int y, float entering) const {
    Choice best{entering, -1};
    const auto consider = [&](int step, float cost) {
      best.consider(before[y - step] + cost, y - step);
      best.consider(before[y + step] + cost, y + step);
    };
    best.consider(before[y], y);
    USBONE_UNROLL
    for (int step = 1; step <= kNearSteps; ++step) consider(step, near_steps[step - 1]);
    for (int step = kNearSteps + 1; step <= max_step; ++step) consider(step, frame(steps)[step]);
    return best;
  }

  USBONE_DEVICE void accumulate(Frame frame, float* costs, int* cheapest) const {
    const View<float> in = frame(probability);
    const View<short> origin = frame(origins);
    int* exit = frame(exits).data;
    block_for(in.columns, [&](int x) { exit[x] = in.rows; });
    block_for(cost_count(in.rows), [&](int i) { costs[i] = infinity(); });
    block_for(3, [&](int i) { cheapest[i] = ordered(infinity()); });
    sync_block();

    const int own = place().thread;
    float no_bone = 0;
    float entering = 0;  // The path may start and end in any state.
    float ahead = own < in.rows ? in[own][0] : 0;
    for (int x = 0, slot = 0; x < in.columns; ++x) {
      const float* before = costs + margin() + (1 - x % 2) * (in.rows + margin());
      float* now = costs + margin() + x % 2 * (in.rows + margin());
      const float leaving = x + 1 < in.columns ? change : 0;
      const auto extend = [&](int y, float value) {
        const Choice best = best_origin(frame, before, y, entering);
        const float cost = best.cost + (pixel_cost - clamp(value, 0.0F, 1.0F));
        origin[x][y] = static_cast<short>(best.row);
        now[y] = cost;
        // The column's least cost matters only where it beats no bone, which few rows do.
        if (cost + leaving < no_bone) atomic_min(cheapest + slot, ordered(cost));
        return cost;
      };
      const float fetched = ahead;  // A column early, to hide the wait.
      if (own < in.rows && x + 1 < in.columns) ahead = in[own][x + 1];
      const float own_cost = own < in.rows ? extend(own, fetched) : infinity();
      for (int y = own + kThreads; y < in.rows; y += kThreads) extend(y, in[y][x]);
      const int next_slot = slot == 2 ? 0 : slot + 1;
      if (own == 0) cheapest[next_slot] = ordered(infinity());
      sync_block();

      const float least = from_ordered(cheapest[slot]);
      if (least < infinity()) {
        if (own_cost == least) atomic_min(exit + x, own);
        for (int y = own + kThreads; y < in.rows; y += kThreads) {
          if (now[y] == least) atomic_min(exit + x, y);
        }
      }
      entering = no_bone + change;
      no_bone = min(no_bone, least + change);
      slot = next_slot;
    }
  }

  USBONE_DEVICE void backtrack(Frame frame) const {
    const View<float> in = frame(probability);
    const View<short> origin = frame(origins);
    const int* exit = frame(exits).data;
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
    const PathOnBone<View<float>> on_bone{rows, in, max_step, refinement.min_probability,
                                          refinement.min_peak};
    const State& state = frame.state();

    // Each thread has a stretch of columns. Points are counted in the low half, segments in the
    // high.
    const int share = divide_up(in.columns, kThreads);
    const int first = place().thread * share;
    const int last = min(first + share, in.columns);
    int before = 0;
    const auto count = [&](int, bool starts_segment) { before += starts_segment ? 0x10001 : 1; };
    on_bone.for_each_point(first, last, count);
    totals[place().thread] = before;
    sync_block();
    before = 0;
    for (int thread = 0; thread < place().thread; ++thread) before += totals[thread];

    auto* summary = reinterpret_cast<Summary*>(frame.result());
    auto* points = reinterpret_cast<float*>(summary + 1);
    float* confidence = points + 2 * capacity;
    auto* starts = reinterpret_cast<int*>(confidence + capacity);
    on_bone.for_each_point(first, last, [&](int x, bool starts_segment) {
      const int point = before & 0xFFFF;
      const double row = ridge_centre(in, rows[x], x, refinement.reach);
      const Position at = state.field.in_frame(row, x, in.rows, in.columns);
      points[2 * point] = at.row;
      points[2 * point + 1] = at.column;
      confidence[point] = refinement.confidence(in[rows[x]][x]);
      if (starts_segment) starts[before >> 16] = point;
      count(x, starts_segment);
    });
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
