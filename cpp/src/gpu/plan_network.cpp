#include <limits>
#include <stdexcept>

#include "gpu/planner.hpp"
#include "network/graph.hpp"

namespace usbone::detail::device {
namespace {

/// The planes of one level, with no list yet.
Planes make_level(Planner& plan, int divisor, int planes) {
  const Extent extent{1.0 / divisor};
  const int stride = plan.columns(extent) + 1;
  const int words = round_up(plan.rows(extent) * stride, Convolve::kPixels);
  const int guard = round_up(stride + 2, kWarp);  // Zeros before and after each plane.
  const Offset pitch = words + guard;
  Image<int> level = plan.memory<int>(guard + planes * pitch, pitch, stride, extent);
  level.offset += guard * static_cast<Offset>(sizeof(int));
  if (planes * pitch > std::numeric_limits<int>::max()) {
    throw std::invalid_argument("the frame is too large for this network on the GPU");
  }
  return {level, words, {}, 0};
}

void plan_convolution(Planner& plan, const Step& step, const Planes& to, bool quantised) {
  const int used = static_cast<int>(step.from.size()) * step.taps;
  const int terms = round_up(used, 4);
  const int channels = static_cast<int>(step.gains.size());
  const int layers = divide_up(channels, Convolve::kChannels);
  std::vector<int> offsets(terms,
                           static_cast<int>(step.offset(0, to.level.pitch, to.level.stride)));
  std::vector<int> weights(static_cast<std::size_t>(layers) * terms * Convolve::kChannels);
  for (int term = 0; term < used; ++term) {
    offsets[term] = static_cast<int>(step.offset(term, to.level.pitch, to.level.stride));
    for (int c = 0; c < channels; ++c) {
      weights[(c / Convolve::kChannels * terms + term) * Convolve::kChannels +
              c % Convolve::kChannels] =
          static_cast<int>(
              step.weights[(c / kChannelBlock * used + term) * kChannelBlock + c % kChannelBlock]);
    }
  }
  const auto padded = [&](std::vector<float> values) {
    values.resize(static_cast<std::size_t>(layers) * Convolve::kChannels);
    return plan.constant(values);
  };
  plan.cover(Convolve{{},
                      to,
                      plan.constant(offsets),
                      terms,
                      plan.constant(weights),
                      padded(step.gains),
                      padded(step.biases),
                      quantised,
                      step.linear},
             to.words / Convolve::kPixels * kWarp, layers);
}

}  // namespace

void plan_network(Planner& plan, Image<> frame, Image<> local_phase, Image<> to,
                  const Graph& graph) {
  std::vector<Planes> levels(graph.planes.size());
  for (std::size_t i = 0; i < levels.size(); ++i)
    levels[i] = make_level(plan, graph.block << i, graph.planes[i]);
  const auto planes = [&](int level, const std::vector<int>& list) {
    return Planes{levels[level].level, levels[level].words, plan.constant(list),
                  static_cast<int>(list.size())};
  };
  for (const Step& step : graph.steps) {
    using enum Step::Kind;
    const Planes in = planes(step.from_level, step.from);
    const Planes out = planes(step.to_level, step.to);
    if (step.kind == convolve) {
      plan_convolution(plan, step, out, graph.quantised);
    } else if (step.kind == pool || step.kind == upsample) {
      plan.cover(Resize{{}, in, out, step.kind == pool, graph.quantised}, out.words, out.count);
    } else if (step.kind == output) {
      plan.over(NetworkOutput{{}, in, to, graph.block});
    } else {
      const bool root = step.kind == Step::Kind::phase;
      plan.cover(NetworkInput{{},
                              root ? local_phase : frame,
                              out,
                              root ? 1 : 1.0F / 255,
                              root,
                              graph.block,
                              graph.quantised},
                 out.words, out.count);
    }
  }
}

}  // namespace usbone::detail::device
