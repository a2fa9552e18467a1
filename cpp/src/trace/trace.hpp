#pragma once
#include <usbone/parameters.hpp>

#include "core/isa.hpp"
#include "core/plane.hpp"

namespace usbone::detail {

void check(const TraceParameters& parameters);

/// Costs count from a path with no bone at all, which keeps the sums small.
struct TraceCosts {
  float pixel;  ///< Of a pixel with probability 0.
  float change;
  const float* steps;  ///< Of moving 0 to `max_step` rows.
  int max_step;
};

/// Fills `steps`, up to the largest step that fits in `rows`.
TraceCosts trace_costs(const TraceParameters& parameters, int rows, float* steps);

/// The cheapest paths to every state. Row x of `pixels` is column x of the image.
struct TraceTable {
  Out pixels;
  float* cheapest;  ///< The least of each row of `pixels`.
  float* no_bone;
};

template <Isa>
struct TraceKernels {
  /// Returns whether all probabilities lie in [0, 1]. `probability` need not be a plane.
  static bool accumulate(In probability, const TraceCosts& costs, const TraceTable& table);
};

/// Finds one contour by dynamic programming, with an extra state for "no bone" (Baka 2016).
class Tracer {
 public:
  /// Makes room for any map up to this size.
  void reserve(int rows, int columns, const TraceParameters& parameters);

  /// Writes a row, or -1, for each column.
  /// @throws std::invalid_argument if a probability is not in [0, 1].
  void trace(In probability, const TraceParameters& parameters, std::int32_t* rows);

 private:
  Plane<> pixels_;
  Buffer<float> lines_;
};

}  // namespace usbone::detail
