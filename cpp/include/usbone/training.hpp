#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <usbone/kernels.hpp>
#include <usbone/surface.hpp>
#include <vector>

// What the Python trainers, scores and pictures need of the library. It is not part of the stable
// interface.
namespace usbone::training {

/// How many features describe a forest's patch: 256 pixels, then 300 cell pairs, per channel.
inline constexpr int kPatchFeatures = kFeatureCount * (256 + 300);
/// Patch features are fixed-point numbers, in which this stands for 1.
inline constexpr int kFeatureUnit = 4096;

/// Shows a trainer a frame exactly as a segmenter will see it. Single-threaded.
class FrameSampler {
 public:
  /// `pitch_mm` and `max_rows` are as in a model file; 0 rows is no limit.
  USBONE_API FrameSampler(double pitch_mm, const FeatureParameters& parameters, int max_rows = 0);
  USBONE_API ~FrameSampler();

  /// Takes a frame to the scanline grid. The other calls refer to this frame, and throw
  /// std::invalid_argument if its grid is empty.
  USBONE_API const Grid& load(const FrameView& frame, Spacing spacing,
                              std::optional<ValueRange> range, const Geometry& geometry);

  /// The frame on the grid, in 0-255.
  [[nodiscard]] USBONE_API ImageView<const float> image() const;
  USBONE_API void features(const FeatureViews<float>& out);
  /// Sets `out` to 1 where the logistic cascade's hysteresis threshold keeps a pixel, else to 0.
  USBONE_API void survivors(double low, double high, ImageView<std::uint8_t> out);

  /// Prepares the forest's channels at `scale`. Returns the rows and columns of patch positions.
  USBONE_API std::array<int, 2> select_scale(double scale);
  /// Fills `out[f][p]` with feature `ids[f]` of the patch at `positions[p]` (row, column).
  USBONE_API void patch_features(ImageView<const std::int32_t> positions,
                                 const std::vector<int>& ids, ImageView<std::int16_t> out) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// The 256 grey levels that a segmenter sees in a frame.
USBONE_API void grey_levels(const FrameView& frame, std::optional<ValueRange> range,
                            ImageView<std::uint8_t> out);

/// Sets `out` to 1 within `radius` of a contour and to 0 elsewhere. `contour` holds a row, or NaN,
/// for each column; `spacing` and `radius` are in the same unit.
USBONE_API void mark_near_contour(const double* contour, Spacing spacing, double radius,
                                  ImageView<std::uint8_t> out);

/// Turns positions in a frame, a (row, column) in each row of `positions`, into how far down and
/// across a grid's field they lie, from 0 to 1.
USBONE_API void to_field_shares(const Grid& grid, ImageView<float> positions);

struct TreeOptions {
  int min_child = 8;
  int max_depth = 64;
  std::uint64_t seed = 0;
};

/// One node of a grown tree. Children follow their parent.
struct TreeNode {
  std::int32_t feature = -1;   ///< A row of the samples; -1 for a leaf.
  std::int32_t threshold = 0;  ///< Smaller values go left.
  std::int32_t child = 0;      ///< The left child (the right one is next), or a leaf's medoid.
};

/// Grows a structured tree (Dollar and Zitnick 2013).
///
/// @param samples  A row for each feature and a column for each patch.
/// @param labels   A row for each patch: 16 words, each a row of its binary 16x16 label.
/// @param progress Told often how many patches have reached a leaf. It may throw to stop.
USBONE_API std::vector<TreeNode> grow_tree(ImageView<const std::int16_t> samples,
                                           ImageView<const std::uint16_t> labels,
                                           const TreeOptions& options,
                                           const std::function<void(int)>& progress);

}  // namespace usbone::training
