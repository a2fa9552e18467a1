#include "methods/network/network_plan.hpp"

#include <limits>

#include "network.cuh"
#include "phase/phase_plan.hpp"

namespace usbone::detail {
namespace device {
namespace {

/// The planes of one level, with no list yet.
Planes make_level(Planner& plan, int divisor, int planes) {
  const Extent extent{.factor = 1.0 / divisor};
  const GridSize most{plan.rows(extent), plan.columns(extent)};
  const int stride = most.columns + 1;
  // Zeros before and after each plane. A square may hang over the last row, and its taps further.
  const int guard = round_up(2 * stride + 2, kWarp);
  const Offset pitch = round_up(most.rows * stride, kWarp) + guard;
  Image<int> level = plan.memory<int>(guard + planes * pitch, pitch, stride, extent);
  level.offset += guard * static_cast<Offset>(sizeof(int));
  if (planes * pitch > std::numeric_limits<int>::max()) {
    throw std::invalid_argument("the frame is too large for this network on the GPU");
  }
  return {.level = level, .most = most, .list = {}, .count = 0};
}

bool is_resize(const Step& step) {
  return step.kind == Step::Kind::pool || step.kind == Step::Kind::upsample;
}

/// The pooling or upsampling of just what the convolution `steps[0]` makes, or null. Only other
/// convolutions of its level may come between, since the other level's planes are written early.
const Step* resize_after(std::span<const Step> steps) {
  const Step& made = steps.front();
  for (const Step& step : steps.subspan(1)) {
    if (step.from_level != made.to_level) break;
    if (is_resize(step) && step.from == made.to) return &step;
    const bool overwrites = std::ranges::find_first_of(step.to, made.to) != step.to.end();
    if (step.kind != Step::Kind::convolve || overwrites) break;
  }
  return nullptr;
}

/// With no resizing yet.
Convolve convolution(Planner& plan, const Step& step, const Planes& to, bool quantised) {
  const int used = static_cast<int>(step.from.size()) * step.taps;
  const int steps = round_up(divide_up(used, Convolve::kStepTerms), Convolve::kLeastRound);
  const int channels = static_cast<int>(step.gains.size());
  const auto room = static_cast<std::size_t>(round_up(channels, Convolve::kChannels));
  const auto offset = [&](int term) {
    return static_cast<int>(step.offset(term, to.level.pitch, to.level.stride));
  };
  const auto terms = [](int count) {
    return static_cast<std::size_t>(count) * Convolve::kStepTerms;
  };
  std::vector<int> offsets(terms(steps + Convolve::kRound), offset(0));
  std::vector<int> weights(room * terms(steps));
  for (int term = 0; term < used; ++term) {
    offsets[term] = offset(term);
    for (int c = 0; c < channels; ++c) {
      const int place = (c / kChannelBlock * used + term) * kChannelBlock + c % kChannelBlock;
      weights[Convolve::weight_index(steps, term, c)] = static_cast<int>(step.weights[place]);
    }
  }
  const auto padded = [&](std::vector<float> values) {
    values.resize(room);
    return plan.constant(values);
  };
  return {.to = to,
          .then = Convolve::kNothing,
          .resized = to,
          .steps = steps,
          .offsets = plan.constant(offsets),
          .weights = plan.constant(weights),
          .gains = padded(step.gains),
          .biases = padded(step.biases),
          .quantised = quantised,
          .linear = step.linear,
          .ceiling = step.ceiling};
}

}  // namespace

void plan_network(Planner& plan, Image<> frame, Image<> local_phase, Image<> to,
                  const Graph& graph) {
  std::vector<Planes> levels(graph.planes.size());
  for (std::size_t i = 0; i < levels.size(); ++i)
    levels[i] = make_level(plan, graph.block << i, graph.planes[i]);
  const auto planes = [&](int level, const std::vector<int>& list) {
    return Planes{.level = levels[level].level,
                  .most = levels[level].most,
                  .list = plan.constant(list),
                  .count = static_cast<int>(list.size())};
  };
  std::vector<NetworkOutput::Gate> gates;
  for (const GatePlane gate : graph.gates) {
    const Image<int> plane = levels[gate.level].level.layer(gate.plane);
    gates.push_back(
        {.offset = plane.offset, .stride = plane.stride, .shift = gate.level + graph.block / 2});
  }
  const Step* fused = nullptr;
  const auto convolve = [&](const Step& step, const Planes& out) {
    Convolve kernel = convolution(plan, step, out, graph.quantised);
    if (const Step* resize = resize_after({&step, graph.steps.data() + graph.steps.size()})) {
      kernel.then = resize->kind == Step::Kind::pool ? Convolve::kPool : Convolve::kUpsample;
      kernel.resized = planes(resize->to_level, resize->to);
      fused = resize;
    }
    const int squares = divide_up(out.most.rows, 2) * divide_up(out.most.columns, 2);
    plan.cover(kernel, divide_up(squares, Convolve::kSquares) * kWarp,
               divide_up(static_cast<int>(step.gains.size()), Convolve::kChannels));
  };
  for (const Step& step : graph.steps) {
    if (&step == fused) continue;
    const Planes in = planes(step.from_level, step.from);
    const Planes out = planes(step.to_level, step.to);
    const auto read = [&](Image<> image, float gain, bool root) {
      plan.cover(NetworkInput{.image = image,
                              .to = out,
                              .gain = gain,
                              .root = root,
                              .block = graph.block,
                              .quantised = graph.quantised},
                 out.most.rows * out.most.columns, out.count);
    };
    switch (step.kind) {
      case Step::Kind::image: read(frame, 1.0F / 255, false); continue;
      case Step::Kind::phase: read(local_phase, 1, true); continue;
      case Step::Kind::convolve: convolve(step, out); continue;
      case Step::Kind::pool:
      case Step::Kind::upsample:
        plan.cover(Resize{.from = in,
                          .to = out,
                          .pool = step.kind == Step::Kind::pool,
                          .quantised = graph.quantised},
                   out.most.rows * out.most.columns, out.count);
        continue;
      case Step::Kind::output:
        plan.over(NetworkOutput{.from = in,
                                .to = to,
                                .block = graph.block,
                                .gates = plan.constant(gates),
                                .gate_count = static_cast<int>(gates.size())});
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
