#pragma once
#include <memory>
#include <optional>
#include <usbone/model.hpp>
#include <usbone/surface.hpp>

// Segmenting on an NVIDIA GPU. This header needs none of CUDA's.
namespace usbone::gpu {

/// A cudaStream_t. Null is the default stream.
using Stream = void*;

/// Whether the library was built with nvcc. If not, nothing here can be used.
bool built_in();

/// The name of a device.
/// @throws std::runtime_error, with the cause, if it cannot be used.
std::string device_name(int device = 0);

/// Finds the bone in frames that lie in device memory, on the caller's stream.
///
/// The first frame of each size or spacing plans, allocates and waits; the next ones do neither.
/// A segmenter serves one calling thread. Failures of the GPU throw std::runtime_error.
class Segmenter {
 public:
  explicit Segmenter(const Model& model, int device = 0);
  Segmenter(Segmenter&&) noexcept;
  Segmenter& operator=(Segmenter&&) noexcept;
  ~Segmenter();

  /// Queues the work on `stream` and returns. `frame` must be aligned for its type, and must stay
  /// as it is until the work is done. Other arguments are as for usbone::Segmenter.
  void enqueue(const FrameView& frame, Spacing spacing, Stream stream = nullptr,
               std::optional<ValueRange> range = std::nullopt, const Geometry& geometry = {});

  /// Waits for the last frame's stream. The surface is in host memory until the next `enqueue`.
  /// @throws std::invalid_argument for a frame that usbone::Segmenter would have refused.
  const Surface& result();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace usbone::gpu
