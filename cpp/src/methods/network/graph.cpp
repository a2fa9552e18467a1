#include "methods/network/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/plane.hpp"
#include "methods/network/gates.hpp"
#include "methods/network/quantise.hpp"
#include "model/model_file.hpp"

namespace usbone::detail {
namespace {

constexpr int kMaxLayers = 256;
constexpr int kMaxChannels = 1024;
constexpr double kMaxLivePlanes = 1024;  // Counted at the size of level 0.
constexpr float kStepsOf8Bits = 255;
constexpr float kStepsOf6Bits = 63;

struct Channel {
  int plane;    // An index into the layer's planes.
  int lane;     // The byte within a word; 0 for floats.
  float scale;  // The value of one step.
};

/// What a layer yields. Its planes are numbered across all layers until they are given memory.
struct Value {
  int level = 0;
  bool linear = false;
  bool has_6_bits = false;  // In every channel.
  bool has_input = false;   // In any channel.
  std::vector<int> planes;
  std::vector<Channel> channels;
};

struct Filters {
  std::size_t channels;
  std::size_t side;
  bool linear;
};

class Compiler {
 public:
  Compiler(const ModelFile& file, Graph& graph) : file_(file), graph_(graph) {}

  void compile() {
    const int count = file_.count("/parameters/layers");
    check_between("the number of layers", count, 2, kMaxLayers);
    const std::vector<int> gated = gated_layers(count);
    for (int index = 0; index < count; ++index) {
      path_ = "/parameters/layers/" + std::to_string(index) + "/";
      try {
        const std::string op = file_.text(path_ + "op");
        if ((op == "output") != (index + 1 == count)) fail("the last layer, alone, is the output");
        values_.push_back(layer(op, index));
        if (std::ranges::binary_search(gated, index)) gate(values_.back(), index);
      } catch (const std::invalid_argument& error) {
        fail("layer ", index, ": ", error.what());
      }
    }
    assign_margins(graph_.steps, plane_count_);
    assign_memory();
  }

 private:
  [[nodiscard]] std::vector<int> gated_layers(int layers) const {
    const std::string path = "/parameters/gates";
    const int count = file_.has(path) ? file_.count(path) : 0;
    check_between("the number of gates", count, 0, kMaxLevels);
    std::vector<int> gated;
    for (int i = 0; i < count; ++i) {
      const int least = gated.empty() ? 0 : gated.back() + 1;
      gated.push_back(file_.integer(path + "/" + std::to_string(i), least, layers - 2));
    }
    return gated;
  }

  [[nodiscard]] const Value& input(int index, int position) const {
    const int source = file_.integer(path_ + "inputs/" + std::to_string(position), 0, 1 << 30);
    if (source >= index) {
      fail("it reads layer ", source,
           ", which does not precede it: the graph is cyclic or unsorted");
    }
    return values_[source];
  }

  Value layer(const std::string& op, int index) {
    if (op == "input") return source();
    const int inputs = file_.count(path_ + "inputs");
    if (op == "concat") return concatenate(index, inputs);
    if (inputs != 1) fail("it must have one input, got ", inputs);
    const Value& from = input(index, 0);
    if (op == "output") return output(from);
    if (from.linear) fail("only the output may read a convolution that has no ReLU");
    if (op == "conv") return convolution_layer(from, index);
    if (op == "pool") return resize(from, Step::Kind::pool, 1);
    if (op == "upsample") return resize(from, Step::Kind::upsample, -1);
    fail("its op '", op, "' is unknown");
  }

  Value fresh(int level, const std::vector<float>& scales, bool linear) {
    const int lanes = graph_.quantised && !linear ? 4 : 1;
    Value value;
    value.level = level;
    value.linear = linear;
    for (int channel = 0; channel < std::ssize(scales); ++channel) {
      if (channel % lanes == 0) value.planes.push_back(plane_count_++);
      value.channels.push_back({channel / lanes, channel % lanes, scales[channel]});
    }
    return value;
  }

  Step& add_step(Step::Kind kind, const Value& from, const Value& to) {
    Step& step = graph_.steps.emplace_back();
    step.kind = kind;
    step.from_level = from.level;
    step.to_level = to.level;
    step.from = from.planes;
    step.to = to.planes;
    return step;
  }

  Value source() {
    const std::string name = file_.text(path_ + "source");
    if (name != "image" && name != "phase") fail("its source '", name, "' is unknown");
    graph_.uses_phase |= name == "phase";
    const std::vector<float> scales(static_cast<std::size_t>(graph_.block) * graph_.block,
                                    graph_.quantised ? 1 / kStepsOf8Bits : 1);
    Value value = fresh(0, scales, false);
    value.has_input = true;
    add_step(name == "image" ? Step::Kind::image : Step::Kind::phase, {}, value);
    return value;
  }

  [[nodiscard]] Value concatenate(int index, int inputs) const {
    if (inputs < 1) fail("it has no inputs");
    Value joined;
    joined.level = input(index, 0).level;
    joined.has_6_bits = true;
    for (int position = 0; position < inputs; ++position) {
      const Value& part = input(index, position);
      if (part.level != joined.level) fail("it joins layers of different sizes");
      if (part.linear) fail("only the output may read a convolution that has no ReLU");
      joined.has_6_bits &= part.has_6_bits;
      joined.has_input |= part.has_input;
      for (Channel channel : part.channels) {
        channel.plane += static_cast<int>(joined.planes.size());
        joined.channels.push_back(channel);
      }
      joined.planes.insert(joined.planes.end(), part.planes.begin(), part.planes.end());
      if (joined.channels.size() > kMaxChannels) fail("it has over ", kMaxChannels, " channels");
    }
    return joined;
  }

  Value resize(const Value& from, Step::Kind kind, int change) {
    Value value = from;
    value.level += change;
    if (value.level < 0) fail("it is larger than the input");
    if (value.level >= kMaxLevels) fail("it is past the limit of ", kMaxLevels, " levels");
    for (int& plane : value.planes) plane = plane_count_++;
    add_step(kind, from, value);
    return value;
  }

  Value output(const Value& from) {
    const int wanted = graph_.block * graph_.block;
    if (!from.linear || from.level != 0 || std::ssize(from.channels) != wanted) {
      fail("it must read a convolution without ReLU, of the input's size and ", wanted,
           " channels");
    }
    add_step(Step::Kind::output, from, {});
    return {};
  }

  void gate(const Value& from, int index) {
    if (from.linear) fail("only the output may read a convolution that has no ReLU");
    convolve(from, "gate" + std::to_string(index), {.channels = 1, .side = 1, .linear = true});
    graph_.steps.back().is_gate = true;
  }

  Value convolution_layer(const Value& from, int index) {
    const std::size_t channels = file_.integer(path_ + "channels", 1, kMaxChannels);
    const std::size_t side = file_.integer(path_ + "kernel", 1, 3);
    if (side == 2) fail("its kernel must be 1 or 3 pixels wide");
    return convolve(from, "layer" + std::to_string(index),
                    {.channels = channels, .side = side, .linear = !file_.flag(path_ + "relu")});
  }

  Value convolve(const Value& from, const std::string& name, Filters filters) {
    const auto [count, side, linear] = filters;
    const std::size_t taps = side * side;
    const std::size_t depth = from.channels.size();
    auto weights = file_.tensor<float>(name + ".weight", {count, depth, side, side});
    const auto biases = file_.tensor<float>(name + ".bias", {count});
    // At 6 bits, the first features would lose a dim frame's detail.
    const bool has_6_bits = graph_.precision == Precision::int6 && !from.has_input;
    const float ceiling = has_6_bits ? kStepsOf6Bits : kStepsOf8Bits;
    std::vector<float> scales(count, 1);
    if (graph_.quantised && !linear) {
      scales = file_.tensor<float>(name + ".range", {count});
      for (float& scale : scales) {
        check_between("an activation's range", scale, 1e-12, 1e12);
        scale /= ceiling;
      }
    }

    Value value = fresh(from.level, scales, linear);
    value.has_6_bits = has_6_bits;
    Step& step = add_step(Step::Kind::convolve, from, value);
    const std::size_t padded = round_up(static_cast<int>(count), kChannelBlock);
    step.taps = static_cast<int>(taps);
    step.linear = linear;
    step.ceiling = ceiling;
    step.reads_6_bits = from.has_6_bits;
    step.weights.resize(padded * from.planes.size() * taps);
    step.gains.resize(padded);
    step.biases.resize(padded);
    for (std::size_t out = 0; out < count; ++out) {
      float* own = &weights[out * depth * taps];
      for (std::size_t i = 0; i < depth * taps; ++i) {
        check_between("a weight", own[i], -1e12, 1e12);
        own[i] *= from.channels[i / taps].scale;
      }
      const std::span<const float> all(own, depth * taps);
      const float unit = graph_.quantised ? weight_unit(all, step) : 1;
      for (std::size_t in = 0; in < depth; ++in) {
        const Channel& channel = from.channels[in];
        const auto filter = all.subspan(in * taps, taps);
        const auto whole =
            graph_.quantised ? in_units(filter, unit, graph_.precision) : WholeFilter{};
        const std::size_t plane = out / kChannelBlock * from.planes.size() + channel.plane;
        for (std::size_t tap = 0; tap < taps; ++tap) {
          step.weights[(plane * taps + tap) * kChannelBlock + out % kChannelBlock] |=
              graph_.quantised ? static_cast<std::uint32_t>(whole[tap] & 255) << 8 * channel.lane
                               : std::bit_cast<std::uint32_t>(filter[tap]);
        }
      }
      step.gains[out] = unit / scales[out];
      // Eight-bit results are truncated, so half a step makes them rounded.
      step.biases[out] = biases[out] / scales[out] + (graph_.quantised && !linear ? 0.5F : 0);
    }
    if (graph_.quantised) arrange_weights(step);
    return value;
  }

  /// Gives each plane a place in its level, which it hands on after its last reader.
  void assign_memory() {
    std::vector<std::size_t> last_use(plane_count_);
    for (std::size_t i = 0; i < graph_.steps.size(); ++i) {
      const std::size_t kept = graph_.steps[i].is_gate ? graph_.steps.size() : i;
      for (const int plane : graph_.steps[i].to) last_use[plane] = kept;
      for (const int plane : graph_.steps[i].from) last_use[plane] = i;
    }
    std::vector<int> place(plane_count_);
    std::vector<std::vector<std::size_t>> busy_until(kMaxLevels);
    for (std::size_t i = 0; i < graph_.steps.size(); ++i) {
      Step& step = graph_.steps[i];
      auto& places = busy_until[step.to_level];
      for (int& plane : step.to) {
        const auto free = std::ranges::find_if(places, [&](std::size_t last) { return last < i; });
        place[plane] = static_cast<int>(free - places.begin());
        (free == places.end() ? places.emplace_back() : *free) = last_use[plane];
        plane = place[plane];
      }
      for (int& plane : step.from) plane = place[plane];
      if (step.is_gate) graph_.gates.push_back({step.to_level, step.to[0]});
      if (std::ldexp(places.size(), -2 * step.to_level) > kMaxLivePlanes) {
        fail("the network holds over ", kMaxLivePlanes, " full-size planes at once");
      }
    }
    for (const auto& places : busy_until) {
      if (!places.empty()) graph_.planes.push_back(static_cast<int>(places.size()));
    }
  }

  const ModelFile& file_;
  Graph& graph_;
  std::string path_;
  std::vector<Value> values_;
  int plane_count_ = 0;
};

}  // namespace

Graph::Graph(const ModelFile& file)
    : precision(Precision(file.choice("/parameters/precision", {"float32", "int8", "int6"}))),
      quantised(precision != Precision::float32),
      block(file.integer("/parameters/block", 1, 2)) {
  Compiler(file, *this).compile();
}

}  // namespace usbone::detail
