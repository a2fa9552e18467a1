#pragma once
// The machine that fake_runtime.cpp pretends to be.
#include <array>

namespace twin {

inline constexpr int kDevices = 3;
/// None of the library's code fits this card.
inline constexpr int kDeviceWithoutCode = 2;

inline std::array<bool, kDevices> has_context{};
/// The thread's context: a place in `has_context`, or null.
inline thread_local bool* context = nullptr;

inline int current_device() {
  return context == nullptr ? 0 : static_cast<int>(context - has_context.data());
}

}  // namespace twin
