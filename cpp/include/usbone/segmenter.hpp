#pragma once
#include <memory>
#include <optional>
#include <usbone/model.hpp>
#include <usbone/surface.hpp>
#include <usbone/view.hpp>

namespace usbone {

/// Finds the bone surface in B-mode frames.
///
/// A segmenter serves one calling thread at a time; share the Model instead. Its buffers grow
/// to the largest frame seen and are then reused. Results do not depend on `threads`.
class Segmenter {
 public:
  /// @param threads How many threads work on a frame, the caller's included; 0 for all cores.
  explicit Segmenter(const Model& model, int threads = 0);
  Segmenter(Segmenter&&) noexcept;
  Segmenter& operator=(Segmenter&&) noexcept;
  ~Segmenter();

  /// Segments one frame. The result is valid until the next call.
  ///
  /// Without `range`, black is 0. White is 255 for uint8; for other types it is the first of
  /// 1 (floats only), 255 and the largest 10- to 16-bit values that holds the brightest pixel.
  /// @throws std::invalid_argument for an empty or non-finite frame, or input past a limit.
  const Surface& operator()(const FrameView& frame, Spacing spacing,
                            std::optional<ValueRange> range = std::nullopt,
                            const Geometry& geometry = {});

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace usbone
