#pragma once
#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "core/plane.hpp"

namespace usbone::detail {

/// A few threads that share loops with their owner, and a scratch buffer for each.
///
/// Each thread starts on its own part of a loop, so that it finds the rows of the previous
/// stage in its cache, and then helps the others. The owner never waits for a thread to wake.
/// In a forked child the pool starts new threads.
class Pool {
 public:
  /// @param threads The owner included; 0 for all cores.
  explicit Pool(int threads);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  [[nodiscard]] int threads() const { return static_cast<int>(scratch_.size()); }

  /// Starts the threads, and makes room for any later loop that needs no more scratch than this.
  void reserve(std::size_t scratch_floats) {
    peaks_.reserve(kMaxSide / kTile);
    run(threads(), scratch_floats, [](int, float*) {});
  }

  /// Calls `task(index, scratch)` for each index below `count`, with room for `scratch_floats`
  /// in the scratch. Tasks must not throw.
  /// @throws Interrupted if an InterruptScope stopped it.
  template <class Task>
  void run(int count, std::size_t scratch_floats, const Task& task) {
    const auto call = [](const void* erased, int index, float* scratch) {
      (*static_cast<const Task*>(erased))(index, scratch);
    };
    execute({call, &task, count}, scratch_floats);
  }

  /// Calls `task(rows, scratch)` for bands, one tile high, that cover `rows` rows.
  template <class Task>
  void bands(int rows, std::size_t scratch_floats, const Task& task) {
    run(divide_up(rows, kTile), scratch_floats, [&](int band, float* scratch) {
      task(Rows{band * kTile, std::min(rows, (band + 1) * kTile)}, scratch);
    });
  }

  /// As `bands`, and returns the largest of the tasks' results.
  template <class Task>
  float bands_max(int rows, std::size_t scratch_floats, const Task& task) {
    const int count = divide_up(rows, kTile);
    float* peaks = peaks_.reserve(count);
    bands(rows, scratch_floats,
          [&](Rows band, float* scratch) { peaks[band.begin / kTile] = task(band, scratch); });
    return *std::max_element(peaks, peaks + count);
  }

 private:
  struct Job {
    void (*call)(const void* task, int index, float* scratch);
    const void* task;
    int count;
  };
  class Team;

  void execute(const Job& job, std::size_t scratch_floats);
  void forget_forked_team();

  std::vector<Buffer<float>> scratch_;
  Buffer<float> peaks_;
  std::unique_ptr<Team> team_;
};

}  // namespace usbone::detail
