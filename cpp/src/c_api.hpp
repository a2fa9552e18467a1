#pragma once
// How the C interface turns exceptions into statuses.
#include <usbone/usbone.h>

#include <array>
#include <usbone/segmenter.hpp>

#include "core/check.hpp"

struct usbone_segmenter {
  usbone::Segmenter segmenter;
  const usbone::Surface* last = nullptr;  ///< What it found, while that is valid.
};

namespace usbone::detail {

// Of a fixed size, so that reporting a failure cannot itself fail.
inline thread_local std::array<char, 1024> last_error{};

inline usbone_status report(usbone_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

template <class Work>
usbone_status guarded(const Work& work) noexcept {
  try {
    work();
    return USBONE_OK;
  } catch (const ModelError& error) {
    return report(USBONE_BAD_MODEL, error.what());
  } catch (const std::invalid_argument& error) {
    return report(USBONE_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return report(USBONE_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return report(USBONE_FAILED, error.what());
  }
}

template <class T>
T* required(const char* name, T* pointer) {
  if (pointer == nullptr) fail(name, " is a null pointer");
  return pointer;
}

template <class Handle, class Make>
usbone_status create(Handle** handle, const Make& make) {
  return guarded([&] {
    *required("the place for the result", handle) = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace usbone::detail
