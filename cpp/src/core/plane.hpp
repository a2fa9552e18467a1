#pragma once
#include <cstdlib>
#include <memory>
#include <new>
#include <usbone/view.hpp>

namespace usbone::detail {

/// Planes are padded to whole tiles of this side, which every vector width divides.
inline constexpr int kTile = 16;

constexpr int divide_up(int value, int step) { return (value + step - 1) / step; }
constexpr int round_up(int value, int step) { return divide_up(value, step) * step; }

/// The index that `i` has in a line of `n` items mirrored at both ends: b a | a b c | c b.
constexpr int mirror(int i, int n) {
  while (i < 0 || i >= n) i = i < 0 ? -1 - i : 2 * n - 1 - i;
  return i;
}

/// A half-open range of rows.
struct Rows {
  int begin;
  int end;
};

/// Memory aligned to a cache line, which only grows. New memory is zero and, where the system
/// maps it lazily, costs nothing until it is touched.
template <class T>
class Buffer {
 public:
  /// Makes room for `count` items. Growing loses the contents.
  T* reserve(std::size_t count) {
    if (count > capacity_) {
      *this = Buffer();
      std::size_t space = count * sizeof(T) + kAlignment;
      void* start = std::calloc(space, 1);
      if (start == nullptr) throw std::bad_alloc();
      memory_.reset(start);
      data_ = static_cast<T*>(std::align(kAlignment, count * sizeof(T), start, space));
      capacity_ = count;
    }
    return data_;
  }

  [[nodiscard]] T* data() const { return data_; }

 private:
  static constexpr std::size_t kAlignment = 64;
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory_;
  T* data_ = nullptr;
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
