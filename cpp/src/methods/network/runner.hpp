#pragma once
#include <array>

#include "core/isa.hpp"
#include "core/pool.hpp"
#include "methods/network/graph.hpp"
#include "methods/network/level.hpp"
#include "methods/network/open_tiles.hpp"
#include "methods/network/squares.hpp"

namespace usbone::detail {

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
  [[nodiscard]] bool is_gated(const Step& step) const;
  StripList strips(const Step& step);
  SquareList squares(const Step& step);

  void read(const Graph& graph, const Step& step, Input input, Pool& pool);
  void convolve(const Step& step, bool quantised, Pool& pool);
  void shrink(const Step& step, bool quantised, Pool& pool);
  void enlarge(const Step& step, Pool& pool);
  void write(const Step& step, int block, Out probability, Pool& pool);

  bool amx_ = amx_enabled();
  std::array<Level, kMaxLevels> levels_{};
  std::array<int, kMaxLevels> planes_{};
  Buffer<float> storage_;
  Buffer<std::int32_t> masks_;
  Buffer<int> all_strips_;
  Buffer<std::ptrdiff_t> offsets_;
  OpenTiles open_;
  Squares squares_;
};

}  // namespace usbone::detail
