#pragma once
#include <cstdlib>
#include <memory>
#include <usbone/view.hpp>

#include "portable/maths.hpp"

namespace usbone::detail {

/// Planes are padded to whole tiles of this side, which every vector width divides.
inline constexpr int kTile = 16;

/// A half-open range of rows.
struct Rows {
  int begin;
  int end;
};

/// Zeroed memory, aligned at least to a cache line. Where the system maps it lazily, it costs
/// nothing until it is touched.
class Memory {
 public:
  Memory() = default;
  explicit Memory(std::size_t bytes);
  [[nodiscard]] void* start() const { return start_; }

 private:
  struct Free {
    void operator()(void* block) const { std::free(block); }
  };
  std::unique_ptr<void, Free> block_;
  void* start_ = nullptr;
};

/// While it lives, the Memory that its thread allocates is touched at once, so that no later use
/// waits for the system to map it.
class ResidentScope {
 public:
  ResidentScope();
  ResidentScope(const ResidentScope&) = delete;
  ResidentScope& operator=(const ResidentScope&) = delete;
  ~ResidentScope();
};

/// An array that only grows.
template <class T>
class Buffer {
 public:
  /// Makes room for `count` items. Growing loses the contents.
  T* reserve(std::size_t count) {
    if (count > capacity_) {
      memory_ = Memory(count * sizeof(T));
      capacity_ = count;
    }
    return data();
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.start()); }

 private:
  Memory memory_;
  std::size_t capacity_ = 0;
};

/// An image that kernels may read and write in whole tiles. What lies in the padding is
/// arbitrary, and must not reach a result.
template <class T = float>
class Plane {
 public:
  ImageView<T> reshape(int rows, int columns) {
    // An odd number of tiles, so that a column's pixels spread over all cache sets.
    const int stride = (divide_up(columns, kTile) | 1) * kTile;
    const auto size = static_cast<std::size_t>(round_up(rows, kTile)) * stride;
    view_ = {buffer_.reserve(size), rows, columns, stride};
    return view_;
  }

  [[nodiscard]] ImageView<T> view() const { return view_; }

 private:
  Buffer<T> buffer_;
  ImageView<T> view_;
};

using In = ImageView<const float>;
using Out = ImageView<float>;

}  // namespace usbone::detail
