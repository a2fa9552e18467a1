#include "methods/network/network_plan.hpp"

#include <limits>

#include "network.cuh"
#include "phase/phase_plan.hpp"

namespace usbone::detail {
namespace device {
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
  plan.cover(Convolve{.to = to,
                      .offsets = plan.constant(offsets),
                      .terms = terms,
                      .weights = plan.constant(weights),
                      .gains = padded(step.gains),
                      .biases = padded(step.biases),
                      .quantised = quantised,
                      .linear = step.linear},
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
    const Planes in = planes(step.from_level, step.from);
    const Planes out = planes(step.to_level, step.to);
    const auto read = [&](Image<> image, float gain, bool root) {
      plan.cover(NetworkInput{.image = image,
                              .to = out,
                              .gain = gain,
                              .root = root,
                              .block = graph.block,
                              .quantised = graph.quantised},
                 out.words, out.count);
    };
    switch (step.kind) {
      case Step::Kind::image: read(frame, 1.0F / 255, false); continue;
      case Step::Kind::phase: read(local_phase, 1, true); continue;
      case Step::Kind::convolve: plan_convolution(plan, step, out, graph.quantised); continue;
      case Step::Kind::pool:
      case Step::Kind::upsample:
        plan.cover(Resize{.from = in,
                          .to = out,
                          .pool = step.kind == Step::Kind::pool,
                          .quantised = graph.quantised},
                   out.words, out.count);
        continue;
      case Step::Kind::output:
        plan.over(NetworkOutput{.from = in, .to = to, .block = graph.block});
        continue;
    }
    fail<std::logic_error>("a network has a step of an unknown kind");
  }
}

}  // namespace device

void Network::plan(device::Planner& planner, const device::Image<>& image,
                   const device::Image<>& to) const {
  device::Image<> local_phase;
  if (graph.uses_phase) {
    local_phase = planner.image();
    plan_local_phase(planner, image, local_phase, {pitch_mm, pitch_mm}, phase);
  }
  plan_network(planner, image, local_phase, to, graph);
}

}  // namespace usbone::detail
