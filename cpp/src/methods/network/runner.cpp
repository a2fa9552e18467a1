#include "methods/network/runner.hpp"

#include "core/check.hpp"

namespace usbone::detail {
namespace {

constexpr int kTasks = 32;  // For each step: enough to balance, few enough to cost nothing.

PlaneList list(const std::vector<int>& planes) {
  return {planes.data(), static_cast<int>(planes.size())};
}

std::size_t layer_scratch(int columns) {
  return std::size_t{4} * (round_up(columns, kTile) + 2 * kTile);
}

/// Calls `task(part, scratch)` for equal parts of `count` things.
template <class Task>
void share(Pool& pool, int count, std::size_t scratch_floats, const Task& task) {
  const int tasks = std::min(count, kTasks);
  const auto edge = [&](int index) {
    return static_cast<int>(std::int64_t{count} * index / tasks);
  };
  pool.run(tasks, scratch_floats,
           [&](int index, float* scratch) { task(Rows{edge(index), edge(index + 1)}, scratch); });
}

}  // namespace

void NetworkRunner::convolve(const Step& step, bool quantised, Pool& pool) {
  const Level& level = levels_[step.to_level];
  const int terms = static_cast<int>(step.from.size()) * step.taps;
  std::ptrdiff_t* offsets = offsets_.reserve(terms);
  for (int term = 0; term < terms; ++term) {
    offsets[term] = step.offset(term, level.pitch, level.stride);
  }
  const int blocks = static_cast<int>(step.gains.size()) / kChannelBlock;
  const Convolution convolution{offsets,
                                terms,
                                list(step.to),
                                blocks,
                                quantised,
                                step.linear,
                                step.weights.data(),
                                step.gains.data(),
                                step.biases.data(),
                                step.bundles.starts.data(),
                                step.bundles.terms.data(),
                                step.bundles.weights.data()};
  auto kernel = USBONE_DISPATCH(ConvolutionKernels, convolve);
#ifdef USBONE_X86
  if (active_isa() == Isa::avx512vnni) kernel = &ConvolutionKernels<Isa::avx512vnni>::convolve;
#endif
  share(pool, level.runs * divide_up(blocks, 2), 0,
        [&](Rows items, float*) { kernel(level, convolution, items.begin, items.end); });
}

void NetworkRunner::plan(const Graph& graph, int rows, int columns) {
  std::array<int, kMaxLevels> planes{};
  std::ranges::copy(graph.planes, planes.begin());
  if (rows == levels_[0].rows && columns == levels_[0].columns && planes == planes_) return;
  planes_ = {};

  const auto guard = [](const Level& level) { return round_up(level.stride + 2 * kTile, kTile); };
  std::size_t floats = 0;
  std::size_t words = 0;
  for (std::size_t i = 0; i < graph.planes.size(); ++i) {
    Level& level = levels_[i];
    level = {rows, columns, columns + 1, divide_up(rows * (columns + 1), kRun),
             0,    nullptr, nullptr};
    level.pitch = (level.runs * kRun + guard(level)) | kTile;  // Odd, to spread over cache sets.
    floats += guard(level) + planes[i] * level.pitch;
    words += static_cast<std::size_t>(level.runs) * kRun;
    rows = divide_up(rows, 2);
    columns = divide_up(columns, 2);
  }
  float* next = storage_.reserve(floats);
  std::int32_t* keep = masks_.reserve(words);
  std::fill_n(next, floats, 0.0F);
  std::fill_n(keep, words, 0);
  for (std::size_t i = 0; i < graph.planes.size(); ++i) {
    Level& level = levels_[i];
    level.first_plane = next + guard(level);
    level.keep = keep;
    for (std::ptrdiff_t y = 0; y < level.rows; ++y) {
      std::fill_n(keep + y * level.stride, level.columns, -1);
    }
    next = level.first_plane + planes[i] * level.pitch;
    keep += static_cast<std::ptrdiff_t>(level.runs) * kRun;
  }
  planes_ = planes;
}

void NetworkRunner::reserve(const Graph& graph, int rows, int columns, Pool& pool) {
  plan(graph, divide_up(rows, graph.block), divide_up(columns, graph.block));
  for (const Step& step : graph.steps) offsets_.reserve(step.from.size() * step.taps);
  pool.reserve(layer_scratch(columns));
}

void NetworkRunner::run(const Graph& graph, Input image, Input phase, Out probability, Pool& pool) {
  plan(graph, divide_up(probability.rows, graph.block),
       divide_up(probability.columns, graph.block));
  for (const Step& step : graph.steps) {
    const Level& from = levels_[step.from_level];
    const Level& to = levels_[step.to_level];
    const auto by_rows = [&](const auto& task) {
      share(pool, to.rows, layer_scratch(probability.columns), task);
    };
    const auto read = [&](Input input, bool root) {
      by_rows([&](Rows rows, float* scratch) {
        const auto kernel = USBONE_DISPATCH(LayerKernels, input);
        kernel(input.plane, input.gain, root, graph.block, graph.quantised, to, list(step.to), rows,
               scratch);
      });
    };
    switch (step.kind) {
      case Step::Kind::image: read(image, false); continue;
      // Local phase grows as the square of the contrast, so the network reads its root.
      case Step::Kind::phase: read(phase, true); continue;
      case Step::Kind::convolve: convolve(step, graph.quantised, pool); continue;
      case Step::Kind::pool:
        by_rows([&](Rows rows, float* scratch) {
          const auto kernel = USBONE_DISPATCH(LayerKernels, pool);
          kernel(from, list(step.from), to, list(step.to), graph.quantised, rows, scratch);
        });
        continue;
      case Step::Kind::upsample:
        by_rows([&](Rows rows, float* scratch) {
          const auto kernel = USBONE_DISPATCH(LayerKernels, upsample);
          kernel(from, list(step.from), to, list(step.to), rows, scratch);
        });
        continue;
      case Step::Kind::output:
        by_rows([&](Rows rows, float*) {
          const auto kernel = USBONE_DISPATCH(LayerKernels, output);
          kernel(from, list(step.from), graph.block, probability, rows);
        });
        continue;
    }
    fail<std::logic_error>("a network has a step of an unknown kind");
  }
}

}  // namespace usbone::detail
