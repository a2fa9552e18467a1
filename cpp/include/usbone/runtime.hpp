#pragma once
#include <usbone/export.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

namespace usbone {

/// The library's version, such as "1.2.3".
USBONE_API const char* version();

/// The instruction set that the kernels use: the best that the processor has, or a lower one
/// named by the environment variable USBONE_ISA, which is read once. AMX counts once enabled.
/// @throws std::invalid_argument if USBONE_ISA names no instruction set.
USBONE_API const char* instruction_set();

/// The instruction sets that this processor can run, lowest first.
USBONE_API std::vector<std::string> instruction_sets();

/// Asks Linux to let this process use Intel's AMX, on which networks run about twice as fast, with
/// the same results. Returns whether it may. Segmenters that are made afterwards use it.
///
/// It lasts for the whole process, whose alternate signal stacks must then hold about 12 kB. So the
/// library never asks by itself, unless USBONE_ISA is "amx". It does use AMX if another has asked.
USBONE_API bool enable_amx();

/// The number of cores that this process may use.
USBONE_API int available_cores();

/// Thrown by a call that an InterruptScope stopped. The object that was called stays usable.
class USBONE_API Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("the call was interrupted") {}
};

/// While it lives, long calls on its thread ask `stop(context)`, on that thread and about ten times
/// a second, whether to give up. `stop` must not throw.
class InterruptScope {
 public:
  USBONE_API explicit InterruptScope(bool (*stop)(void*), void* context = nullptr);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  USBONE_API ~InterruptScope();

  struct State {
    bool (*stop)(void*);
    void* context;
    State* const* owner;  ///< Stands for the thread that made it.
    std::chrono::steady_clock::time_point due;
    std::atomic<bool> stopped;
  };

 private:
  State state_;
  State* outer_;
};

}  // namespace usbone
