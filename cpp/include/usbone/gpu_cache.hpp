#pragma once
#include <algorithm>
#include <cstddef>
#include <limits>
#include <list>
#include <utility>

// As gpu_plan.hpp, this serves the Python layer and is not part of the stable interface.
namespace usbone::gpu {

/// The jobs that were used last: each a plan, with what runs it. It serves one thread at a time.
template <class Key, class Job>
class PlanCache {
 public:
  static constexpr std::size_t kMaxJobs = 16;

  /// The jobs are kept within `max_bytes` of device memory, but for the newest.
  explicit PlanCache(std::size_t max_bytes = std::numeric_limits<std::size_t>::max())
      : max_bytes_(max_bytes) {}

  /// The job for `key`, or null. It allocates nothing.
  Job* find(const Key& key) {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Entry& entry) { return entry.key == key; });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->job;
  }

  /// Keeps the job that `make()` returns, which takes `bytes`. The oldest jobs make room first.
  template <class Make>
  Job& add(Key key, std::size_t bytes, const Make& make) {
    while (!entries_.empty() &&
           (entries_.size() >= kMaxJobs || used_bytes() + bytes > max_bytes_)) {
      entries_.pop_back();
    }
    entries_.push_front({std::move(key), bytes, make()});
    return entries_.front().job;
  }

 private:
  struct Entry {
    Key key;
    std::size_t bytes;
    Job job;
  };

  [[nodiscard]] std::size_t used_bytes() const {
    std::size_t sum = 0;
    for (const Entry& entry : entries_) sum += entry.bytes;
    return sum;
  }

  std::size_t max_bytes_;
  std::list<Entry> entries_;  // The last used first.
};

}  // namespace usbone::gpu
