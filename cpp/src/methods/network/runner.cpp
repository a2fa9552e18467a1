#include "methods/network/runner.hpp"

#include "core/check.hpp"
#include "methods/network/convolution.hpp"
#include "methods/network/layers.hpp"

namespace usbone::detail {
namespace {

constexpr int kMostTasks = 32;  // For each step: enough to balance, few enough to cost nothing.
// The least that is worth a task, which takes a few microseconds:
constexpr std::int64_t kTaskWords = 4096;
constexpr std::int64_t kVectorTaskProducts = 1 << 17;  // Of two words.
constexpr std::int64_t kMatrixTaskProducts = 1 << 19;

PlaneList list(const std::vector<int>& planes) {
  return {planes.data(), static_cast<int>(planes.size())};
}

std::size_t layer_scratch(const Level& level) {
  return std::size_t{4} * (round_up(level.columns, kTile) + 2 * kTile);
}

/// Calls `task(part, scratch)` for equal parts of `count` things, which are `worth` so many tasks.
template <class Task>
void share(Pool& pool, int count, std::int64_t worth, std::size_t scratch_floats,
           const Task& task) {
  const int wanted = static_cast<int>(std::clamp<std::int64_t>(worth, 1, kMostTasks));
  // Where there is enough for all threads, they get equal shares.
  const int tasks = std::min(count, round_up(wanted, std::min(wanted, pool.threads())));
  const auto edge = [&](int index) {
    return static_cast<int>(std::int64_t{count} * index / tasks);
  };
  pool.run(tasks, scratch_floats,
           [&](int index, float* scratch) { task(Rows{edge(index), edge(index + 1)}, scratch); });
}

/// Shares out the rows of a level, for a step that moves `planes` planes of its size.
template <class Task>
void share_rows(Pool& pool, const Level& level, std::size_t planes, const Task& task) {
  const std::int64_t words = static_cast<std::int64_t>(planes) * level.rows * level.columns;
  share(pool, level.rows, words / kTaskWords, layer_scratch(level), task);
}

/// How a convolution is computed. All ways give the same bits.
enum class Way : std::uint8_t { plain, winograd, amx };

Way way_of(const Step& step, bool amx) {
  if (amx && step.matrices.data() != nullptr) return Way::amx;
  return step.winograd_weights.empty() ? Way::plain : Way::winograd;
}

std::size_t convolution_scratch(const Step& step, Way way) {
  if (way == Way::plain) return 0;
  return way == Way::amx ? matrix_scratch(step.terms()) : winograd_scratch(step.from.size());
}

auto convolution_kernel([[maybe_unused]] bool amx) {
#ifdef USBONE_X86
  if (amx) return &ConvolutionKernels<Isa::amx>::convolve;
  if (active_isa() == Isa::avx512vnni) return &ConvolutionKernels<Isa::avx512vnni>::convolve;
  if (active_isa() == Isa::avxvnni) return &ConvolutionKernels<Isa::avxvnni>::convolve;
#elif defined(USBONE_ARM64)
  if (active_isa() == Isa::dotprod) return &ConvolutionKernels<Isa::dotprod>::convolve;
#endif
  return USBONE_DISPATCH(ConvolutionKernels, convolve);
}

}  // namespace

void NetworkRunner::plan(const Graph& graph, int rows, int columns) {
  std::array<int, kMaxLevels> planes{};
  std::ranges::copy(graph.planes, planes.begin());
  if (rows == levels_[0].rows && columns == levels_[0].columns && planes == planes_) return;
  planes_ = {};

  // A square may hang over an edge, its taps go a row further, and its vector spans two.
  const auto guard = [](const Level& level) {
    return round_up(2 * level.stride, kTile) + 3 * kTile;
  };
  std::size_t floats = 0;
  std::size_t words = 0;
  for (std::size_t i = 0; i < graph.planes.size(); ++i) {
    Level& level = levels_[i];
    level = {};
    level.rows = rows;
    level.columns = columns;
    level.stride = columns + 1;
    level.strips = divide_up(rows * level.stride, kStripWords);
    level.pitch =
        (level.strips * kStripWords + guard(level)) | kTile;  // Odd, to use all cache sets.
    floats += guard(level) + planes[i] * level.pitch;
    words += static_cast<std::size_t>(level.strips) * kStripWords;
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
    keep += static_cast<std::ptrdiff_t>(level.strips) * kStripWords;
  }
  int* starts = all_strips_.reserve(levels_[0].strips);
  for (int strip = 0; strip < levels_[0].strips; ++strip) starts[strip] = strip * kStripWords;
  squares_.reserve(levels_[0]);
  planes_ = planes;
}

void NetworkRunner::reserve(const Graph& graph, int rows, int columns, Pool& pool) {
  plan(graph, divide_up(rows, graph.block), divide_up(columns, graph.block));
  if (!graph.gates.empty()) open_.reserve(levels_[0]);
  std::size_t terms = 0;
  std::size_t scratch = layer_scratch(levels_[0]);
  for (const Step& step : graph.steps) {
    terms = std::max(terms, step.terms());
    scratch = std::max(scratch, convolution_scratch(step, way_of(step, amx_)));
  }
  offsets_.reserve(terms);
  pool.reserve(scratch);
}

bool NetworkRunner::is_gated(const Step& step) const {
  return step.margin != Step::kEverywhere && !open_.all();
}

StripList NetworkRunner::strips(const Step& step) {
  const Level& level = levels_[step.to_level];
  if (!is_gated(step)) return {all_strips_.data(), level.strips};
  open_.mark(level, step.to_level, step.margin);
  return open_.marked(level);
}

SquareList NetworkRunner::squares(const Step& step) {
  const Level& level = levels_[step.to_level];
  return is_gated(step) ? squares_.around(open_, level, step.to_level, step.margin)
                        : squares_.everywhere(level);
}

void NetworkRunner::read(const Graph& graph, const Step& step, Input input, Pool& pool) {
  // Local phase grows as the square of the contrast, so the network reads its root.
  const bool root = step.kind == Step::Kind::phase;
  const auto kernel = USBONE_DISPATCH(LayerKernels, input);
  share_rows(pool, levels_[0], kChannelBlock, [&](Rows rows, float* scratch) {
    kernel(input.plane, input.gain, root, graph.block, graph.quantised, levels_[0], list(step.to),
           rows, scratch);
  });
}

void NetworkRunner::convolve(const Step& step, bool quantised, Pool& pool) {
  const Level& level = levels_[step.to_level];
  const int terms = static_cast<int>(step.terms());
  std::ptrdiff_t* offsets = offsets_.reserve(terms);
  for (int first = 0; first < terms; first += step.taps) {
    const std::ptrdiff_t plane = step.offset(first, level.pitch, level.stride);
    if (step.taps == 1) offsets[first] = plane;
    for (int tap = 0; step.taps == 9 && tap < 9; ++tap) {
      offsets[first + tap] = plane + tap / 3 * level.stride + tap % 3;
    }
  }
  const int channels = static_cast<int>(step.gains.size());
  const Way way = way_of(step, amx_);
  const bool winograd = way == Way::winograd;
  const Convolution convolution{.level = level,
                                .strips = winograd ? StripList{} : strips(step),
                                .squares = winograd ? squares(step) : SquareList{},
                                .offsets = offsets,
                                .terms = terms,
                                .to = list(step.to),
                                .blocks = channels / kChannelBlock,
                                .quantised = quantised,
                                .linear = step.linear,
                                .ceiling = step.ceiling,
                                .weights = step.weights.data(),
                                .gains = step.gains.data(),
                                .biases = step.biases.data(),
                                .weight_sums = step.weight_sums.data(),
                                .bundle_starts = step.bundles.starts.data(),
                                .bundle_terms = step.bundles.terms.data(),
                                .bundle_weights = step.bundles.weights.data(),
                                .matrices = step.matrices.data(),
                                .winograd_weights = step.winograd_weights.data()};
  const bool amx = way == Way::amx;
  const ItemShape item = amx ? kMatrixItem : kVectorItem;
  const int strip_count =
      winograd ? divide_up(convolution.squares.count, kStripWords) : convolution.strips.count;
  const int groups = divide_up(strip_count, item.strips);
  const std::int64_t products = std::int64_t{strip_count} * kStripWords * terms * channels;
  std::int64_t worth = products / (amx ? kMatrixTaskProducts : kVectorTaskProducts);
  // Tasks that share a group each transform its patches.
  if (winograd) worth = std::min<std::int64_t>(2 * worth, std::max(groups / 8, pool.threads()));
  const auto kernel = convolution_kernel(amx);
  share(pool, groups * divide_up(convolution.blocks, item.blocks), worth,
        convolution_scratch(step, way),
        [&](Rows part, float* scratch) { kernel(convolution, part.begin, part.end, scratch); });
  if (step.is_gate) open_.narrow(level, step.to_level, step.to[0]);
}

void NetworkRunner::shrink(const Step& step, bool quantised, Pool& pool) {
  const Level& to = levels_[step.to_level];
  const auto kernel = USBONE_DISPATCH(LayerKernels, pool);
  share_rows(pool, to, 4 * step.to.size(), [&](Rows rows, float* scratch) {
    kernel(levels_[step.from_level], list(step.from), to, list(step.to), quantised, rows, scratch);
  });
}

void NetworkRunner::enlarge(const Step& step, Pool& pool) {
  const Level& to = levels_[step.to_level];
  const bool gated = is_gated(step);
  if (gated) open_.mark(to, step.to_level, step.margin);
  const auto kernel = USBONE_DISPATCH(LayerKernels, upsample);
  share_rows(pool, to, step.to.size(), [&](Rows rows, float* scratch) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const int first = y;
      while (y < rows.end && (!gated || open_.touches(to, y))) ++y;
      if (y == first) continue;
      kernel(levels_[step.from_level], list(step.from), to, list(step.to), {first, y}, scratch);
    }
  });
}

void NetworkRunner::write(const Step& step, int block, Out probability, Pool& pool) {
  const auto kernel = USBONE_DISPATCH(LayerKernels, output);
  share_rows(pool, levels_[0], step.from.size(), [&](Rows rows, float*) {
    for (int y = rows.begin * block; y < std::min(rows.end * block, probability.rows); ++y) {
      std::fill_n(probability[y], probability.columns, 0.0F);
      open_.along_row(0, block, y, probability.columns, [&](int begin, int end) {
        kernel(levels_[0], list(step.from), block, probability, y, begin, end);
      });
    }
  });
}

void NetworkRunner::run(const Graph& graph, Input image, Input phase, Out probability, Pool& pool) {
  plan(graph, divide_up(probability.rows, graph.block),
       divide_up(probability.columns, graph.block));
  if (!graph.gates.empty()) open_.reserve(levels_[0]);
  open_.reset();
  for (const Step& step : graph.steps) {
    switch (step.kind) {
      case Step::Kind::image: read(graph, step, image, pool); continue;
      case Step::Kind::phase: read(graph, step, phase, pool); continue;
      case Step::Kind::convolve: convolve(step, graph.quantised, pool); continue;
      case Step::Kind::pool: shrink(step, graph.quantised, pool); continue;
      case Step::Kind::upsample: enlarge(step, pool); continue;
      case Step::Kind::output: write(step, graph.block, probability, pool); continue;
    }
    fail<std::logic_error>("a network has a step of an unknown kind");
  }
}

}  // namespace usbone::detail
