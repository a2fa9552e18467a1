#pragma once
#include <array>

#include "core/isa.hpp"
#include "core/pool.hpp"
#include "methods/network/graph.hpp"

namespace usbone::detail {

/// Convolutions work on runs of this many words.
inline constexpr int kRun = 48;

/// The planes of one size. Rows lie end to end with one zero between them, and zeros lie before
/// and after each plane. So a convolution is a 1-D loop with nine offsets, and narrow planes fill
/// vectors as well as wide ones.
struct Level {
  int rows;
  int columns;
  int stride;
  int runs;
  std::ptrdiff_t pitch;  ///< From one plane to the next.
  float* first_plane;
  const std::int32_t* keep;  ///< For each word, -1 in the image and 0 between and after its rows.

  [[nodiscard]] float* row(int plane, int y) const {
    return first_plane + plane * pitch + static_cast<std::ptrdiff_t>(y) * stride;
  }
};

struct PlaneList {
  const int* planes;
  int count;
};

struct Convolution {
  const std::ptrdiff_t* offsets;  ///< Of each input plane and tap, from the level's first plane.
  int terms;
  PlaneList to;
  int blocks;  ///< Of output channels.
  bool quantised;
  bool linear;
  const std::uint32_t* weights;
  const float* gains;
  const float* biases;
  const int* bundle_starts;  ///< These three are those of `Bundles`.
  const int* bundle_terms;
  const std::uint32_t* bundle_weights;
};

template <Isa>
struct ConvolutionKernels {
  /// Does items [first, last), where an item is one run of two blocks of channels.
  static void convolve(const Level& level, const Convolution& convolution, int first, int last);
};

/// Each needs a scratch of four padded rows of the grid.
template <Isa>
struct LayerKernels {
  /// Packs `image * gain`, which lies in [0, 1], or with `root` its square root, into channels.
  static void input(In image, float gain, bool root, int block, bool quantised, const Level& level,
                    PlaneList to, Rows rows, float* scratch);
  static void pool(const Level& large, PlaneList from, const Level& small, PlaneList to,
                   bool quantised, Rows rows, float* scratch);
  static void upsample(const Level& small, PlaneList from, const Level& large, PlaneList to,
                       Rows rows, float* scratch);
  /// Unpacks channels into pixels, through the sigmoid.
  static void output(const Level& level, PlaneList from, int block, Out probability, Rows rows);
};

/// The working memory of a network.
class NetworkRunner {
 public:
  struct Input {
    In plane;
    float gain;  ///< Takes it to [0, 1].
  };

  /// Makes room for any image up to this size.
  void reserve(const Graph& graph, int rows, int columns, Pool& pool);

  /// `phase` is read only if the graph uses it. `probability` is a plane of the image's size.
  void run(const Graph& graph, Input image, Input phase, Out probability, Pool& pool);

 private:
  void plan(const Graph& graph, int rows, int columns);
  void convolve(const Step& step, bool quantised, Pool& pool);

  std::array<Level, kMaxLevels> levels_{};
  std::array<int, kMaxLevels> planes_{};
  Buffer<float> storage_;
  Buffer<std::int32_t> masks_;
  Buffer<std::ptrdiff_t> offsets_;
};

}  // namespace usbone::detail
