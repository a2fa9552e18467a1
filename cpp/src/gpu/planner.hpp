#pragma once
#include <algorithm>
#include <cstring>
#include <span>
#include <usbone/gpu_plan.hpp>

#include "kernel_list.cuh"
#include "memory.cuh"

namespace usbone::detail::device {

enum KernelIndex {
#define USBONE_INDEX(Name) kIndexOf##Name,
  USBONE_FOR_EACH_KERNEL(USBONE_INDEX)
#undef USBONE_INDEX
};

#define USBONE_INDEX(Name) \
  struct Name;             \
  constexpr int index_of(const Name&) { return kIndexOf##Name; }
USBONE_FOR_EACH_KERNEL(USBONE_INDEX)
#undef USBONE_INDEX

/// The dynamic shared memory that every supported card gives a block, beside its static memory.
inline constexpr int kSharedBytes = 47 * 1024;

template <class K>
void describe(const K& kernel, int blocks, int layers, int shared_bytes, gpu::Launch& launch) {
  launch.kernel = index_of(kernel);
  launch.blocks = std::max(blocks, 1);
  launch.layers = layers;
  launch.threads = K::kThreads;
  launch.shared_bytes = shared_bytes;
  launch.arguments.assign(reinterpret_cast<const char*>(&kernel), sizeof kernel);
}

/// Collects the constants, memory and launches of a plan, for grids up to a size.
class Planner {
 public:
  Planner(int rows, int columns);
  /// Hands the plan over.
  gpu::Plan finish();

  [[nodiscard]] int rows(Extent extent = {}) const {
    return extent.of(plan_.rows, extent.fixed_rows);
  }
  [[nodiscard]] int columns(Extent extent = {}) const {
    return extent.of(plan_.columns, extent.fixed_columns);
  }
  static Extent fixed(int rows, int columns) {
    return {.fixed_rows = rows, .fixed_columns = columns};
  }

  template <class T>
  Constant<T> constant(const T* values, std::size_t count) {
    const Constant<T> placed{static_cast<Offset>(plan_.constants.size())};
    plan_.constants.append(reinterpret_cast<const char*>(values), count * sizeof(T));
    plan_.constants.resize(aligned(plan_.constants.size()));
    return placed;
  }
  template <class T>
  Constant<T> constant(const std::vector<T>& values) {
    return constant(values.data(), values.size());
  }

  /// Working memory of `count` items, which starts as 0, as an image of `extent`.
  template <class T>
  Image<T> memory(Offset count, Offset pitch, int stride, Extent extent) {
    const Image<T> image{static_cast<Offset>(plan_.frame_bytes), pitch, stride, false, extent};
    plan_.frame_bytes += aligned(count * sizeof(T));
    return image;
  }
  template <class T = float>
  Image<T> image(int layers = 1, Extent extent = {}) {
    const Offset pitch = static_cast<Offset>(rows(extent)) * columns(extent);
    return memory<T>(layers * pitch, pitch, columns(extent), extent);
  }
  /// The next part of the result.
  template <class T = float>
  Image<T> result(int layers = 1, Extent extent = {}) {
    const Offset pitch = static_cast<Offset>(rows(extent)) * columns(extent);
    const Image<T> image{static_cast<Offset>(plan_.result_bytes), pitch, columns(extent), true,
                         extent};
    plan_.result_bytes += layers * pitch * sizeof(T);
    return image;
  }

  template <class K>
  void launch(const K& kernel, int blocks = 1, int layers = 1, int shared_bytes = 0) {
    describe(kernel, blocks, layers, shared_bytes, plan_.launches.emplace_back());
  }
  /// With a thread for each of `count` items.
  template <class K>
  void cover(const K& kernel, int count, int layers = 1) {
    launch(kernel, divide_up(count, K::kThreads), layers);
  }
  /// With a thread for every other pixel, which halves what each spends on finding its images.
  template <class K>
  void over(const K& kernel, Extent extent = {}, int layers = 1) {
    cover(kernel, divide_up(rows(extent) * columns(extent), 2), layers);
  }

  /// One of the caller's arrays, as floats.
  Image<> import(int input, int layers = 1);

 private:
  static std::size_t aligned(std::size_t bytes) { return (bytes + 255) / 256 * 256; }
  gpu::Plan plan_;
};

}  // namespace usbone::detail::device
