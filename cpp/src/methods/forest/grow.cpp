#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <span>
#include <usbone/training.hpp>

#include "core/check.hpp"

namespace usbone::training {
namespace {

constexpr int kLabelSide = 16;
constexpr int kPairs = 256;
constexpr std::size_t kMaxPcaSamples = 256;  // Enough to find one direction.
constexpr int kPowerIterations = 8;
constexpr double kMinGain = 1e-10;

/// Dollar and Zitnick's (2013) mapping of a label to pixel pairs: 1 where the two pixels lie in
/// different segments.
using Code = std::array<std::uint8_t, kPairs>;
using Direction = std::array<float, kPairs>;

float dot(const Code& code, const Direction& direction) {
  std::array<float, 16> sums{};  // Separate sums, so that the loop vectorises.
  for (std::size_t i = 0; i < kPairs; i += sums.size()) {
    for (std::size_t j = 0; j < sums.size(); ++j) {
      sums[j] += static_cast<float>(code[i + j]) * direction[i + j];
    }
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

float dot(const Direction& a, const Direction& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

struct Cut {
  double impurity;
  int feature = -1;
  int threshold = 0;
  int left_count = 0;
};

/// The Gini impurity of `count` samples of two classes, times `count`.
double impurity(double ones, double count) { return 2 * ones * (count - ones) / count; }

class Grower {
 public:
  Grower(ImageView<const std::int16_t> samples, ImageView<const std::uint16_t> labels,
         const TreeOptions& options)
      : samples_(samples),
        labels_(labels),
        options_(options),
        random_(options.seed),
        features_(samples.rows) {
    std::iota(features_.begin(), features_.end(), 0);
  }

  std::vector<TreeNode> grow(const std::function<void(int)>& progress) {
    std::vector<int> order(samples_.columns);
    std::iota(order.begin(), order.end(), 0);
    struct Pending {
      std::size_t node;
      std::span<int> members;
      int depth;
    };
    std::vector<TreeNode> nodes(1);
    std::vector<Pending> pending{{0, order, 0}};
    int settled = 0;
    while (!pending.empty()) {
      const auto [node, members, depth] = pending.back();
      pending.pop_back();
      const int count = static_cast<int>(members.size());
      const int medoid = discretise(members);
      const bool may_split = depth < options_.max_depth && count >= 2 * options_.min_child;
      const Cut cut = may_split ? best_cut(members) : Cut{};
      if (std::min(cut.left_count, count - cut.left_count) < options_.min_child) {
        nodes[node].child = medoid;
        settled += count;
      } else {
        const std::int16_t* values = samples_[cut.feature];
        std::stable_partition(members.begin(), members.end(),
                              [&](int sample) { return values[sample] < cut.threshold; });
        nodes[node] = {.feature = cut.feature,
                       .threshold = cut.threshold,
                       .child = static_cast<std::int32_t>(nodes.size())};
        pending.push_back({nodes.size() + 1, members.subspan(cut.left_count), depth + 1});
        pending.push_back({nodes.size(), members.first(cut.left_count), depth + 1});
        nodes.resize(nodes.size() + 2);
      }
      progress(settled);
    }
    return nodes;
  }

 private:
  // The standard's distributions differ between libraries, and a seed must give one tree.
  int draw(std::size_t bound) { return static_cast<int>(random_() % bound); }

  void encode(std::span<const int> members) {
    constexpr int kPixels = kLabelSide * kLabelSide;
    std::array<std::array<int, 2>, kPairs> pairs{};
    for (auto& [a, b] : pairs) {
      a = draw(kPixels);
      b = (a + 1 + draw(kPixels - 1)) % kPixels;
    }
    codes_.assign(members.size(), Code{});
    for (std::size_t i = 0; i < members.size(); ++i) {
      const std::uint16_t* label = labels_[members[i]];
      if (std::all_of(label, label + kLabelSide, [](int row) { return row == 0; })) continue;
      std::array<std::uint8_t, kPixels> pixels{};
      for (int p = 0; p < kPixels; ++p) pixels[p] = label[p / kLabelSide] >> (p % kLabelSide) & 1;
      for (int k = 0; k < kPairs; ++k) codes_[i][k] = pixels[pairs[k][0]] ^ pixels[pairs[k][1]];
    }
  }

  /// The codes' first principal component, by power iteration from the code `start`.
  [[nodiscard]] Direction principal_direction(const Direction& mean, const Code& start) const {
    Direction direction{};
    for (int k = 0; k < kPairs; ++k) direction[k] = static_cast<float>(start[k]) - mean[k];
    const std::size_t step = (codes_.size() + kMaxPcaSamples - 1) / kMaxPcaSamples;
    for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
      const float offset = dot(mean, direction);
      Direction next{};
      for (std::size_t i = 0; i < codes_.size(); i += step) {
        const Code& code = codes_[i];
        const float weight = dot(code, direction) - offset;
        for (int k = 0; k < kPairs; ++k)
          next[k] += weight * (static_cast<float>(code[k]) - mean[k]);
      }
      const float norm = std::sqrt(dot(next, next));
      if (norm == 0) break;
      for (int k = 0; k < kPairs; ++k) direction[k] = next[k] / norm;
    }
    return direction;
  }

  /// Gives each member one of two classes by its label, and returns the medoid.
  int discretise(std::span<const int> members) {
    encode(members);
    std::array<int, kPairs> totals{};
    for (const Code& code : codes_) {
      for (int k = 0; k < kPairs; ++k) totals[k] += code[k];
    }
    Direction mean{};
    // dot(code, distance) is the squared distance to the mean, less a constant.
    Direction distance{};
    for (int k = 0; k < kPairs; ++k) {
      mean[k] = static_cast<float>(totals[k]) / static_cast<float>(members.size());
      distance[k] = 1 - 2 * mean[k];
    }
    distances_.resize(members.size());
    std::transform(codes_.begin(), codes_.end(), distances_.begin(),
                   [&](const Code& code) { return dot(code, distance); });
    const auto [nearest, farthest] = std::minmax_element(distances_.begin(), distances_.end());

    const Direction direction = principal_direction(mean, codes_[farthest - distances_.begin()]);
    const float offset = dot(mean, direction);
    classes_.resize(members.size());
    std::transform(codes_.begin(), codes_.end(), classes_.begin(),
                   [&](const Code& code) { return dot(code, direction) > offset; });
    return members[nearest - distances_.begin()];
  }

  /// Sorts `keys_` by their upper 16 bits.
  void sort_keys() {
    constexpr std::size_t kLeastForRadixSort = 64;
    if (keys_.size() < kLeastForRadixSort) return std::sort(keys_.begin(), keys_.end());
    spare_keys_.resize(keys_.size());
    for (const int shift : {16, 24}) {
      std::array<std::uint32_t, 256> starts{};
      for (const std::uint32_t key : keys_) ++starts[key >> shift & 255];
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
      for (const std::uint32_t key : keys_) spare_keys_[starts[key >> shift & 255]++] = key;
      keys_.swap(spare_keys_);
    }
  }

  /// The purest cut on the square root of the features; none if no cut gains anything.
  Cut best_cut(std::span<const int> members) {
    constexpr int kBias = 32768;
    const int count = static_cast<int>(members.size());
    const int ones = std::accumulate(classes_.begin(), classes_.end(), 0);
    Cut best{impurity(ones, count) - kMinGain * count};
    if (ones == 0 || ones == count) return best;
    keys_.resize(count);
    for (int tried = 0; tried < std::lround(std::sqrt(features_.size())); ++tried) {
      std::swap(features_[tried], features_[tried + draw(features_.size() - tried)]);
      const std::int16_t* values = samples_[features_[tried]];
      for (int i = 0; i < count; ++i) {
        keys_[i] = static_cast<std::uint32_t>(values[members[i]] + kBias) << 16 | classes_[i];
      }
      sort_keys();
      int left_ones = 0;
      for (int left = 1; left < count; ++left) {
        left_ones += static_cast<int>(keys_[left - 1] & 1);
        const auto below = static_cast<int>(keys_[left - 1] >> 16);
        const auto above = static_cast<int>(keys_[left] >> 16);
        if (below == above) continue;
        const double mixed = impurity(left_ones, left) + impurity(ones - left_ones, count - left);
        if (mixed < best.impurity) {
          best = {.impurity = mixed,
                  .feature = features_[tried],
                  .threshold = (below + above + 1) / 2 - kBias,
                  .left_count = left};
        }
      }
    }
    return best;
  }

  ImageView<const std::int16_t> samples_;
  ImageView<const std::uint16_t> labels_;
  TreeOptions options_;
  std::mt19937_64 random_;
  std::vector<int> features_;
  std::vector<Code> codes_;
  std::vector<float> distances_;
  std::vector<std::uint8_t> classes_;
  std::vector<std::uint32_t> keys_;
  std::vector<std::uint32_t> spare_keys_;
};

}  // namespace

std::vector<TreeNode> grow_tree(ImageView<const std::int16_t> samples,
                                ImageView<const std::uint16_t> labels, const TreeOptions& options,
                                const std::function<void(int)>& progress) {
  if (samples.rows < 1 || samples.columns < 1) detail::fail("a tree needs samples and features");
  detail::check_shape("labels", labels, samples.columns, kLabelSide);
  detail::check_between("min_child", options.min_child, 1, 1e9);
  detail::check_between("max_depth", options.max_depth, 1, 256);
  return Grower(samples, labels, options).grow(progress);
}

}  // namespace usbone::training
