#pragma once
#include <locale>
#include <sstream>
#include <stdexcept>
#include <usbone/view.hpp>

namespace usbone::detail {

/// Throws an `Error` whose message joins `parts`.
template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw Error(message.str());
}

/// Requires `low <= value <= high`, which NaN fails.
inline void check_between(const char* name, double value, double low, double high,
                          const char* unit = "") {
  if (!(value >= low && value <= high)) {
    fail(name, " must be between ", low, " and ", high, unit, ", got ", value);
  }
}

inline void check_size(const char* name, const void* data, int rows, int columns) {
  if (rows < 1 || columns < 1) fail(name, " is empty: ", rows, " x ", columns, " pixels");
  if (rows > kMaxSide || columns > kMaxSide) {
    fail(name, " has ", rows, " x ", columns, " pixels; the limit is ", kMaxSide, " a side");
  }
  if (data == nullptr) fail(name, " is a null pointer");
}

template <class T>
void check_shape(const char* name, ImageView<T> view, int rows, int columns) {
  if (view.rows != rows || view.columns != columns) {
    fail(name, " must have ", rows, " x ", columns, " pixels, got ", view.rows, " x ",
         view.columns);
  }
  if (view.data == nullptr) fail(name, " is a null pointer");
}

}  // namespace usbone::detail
