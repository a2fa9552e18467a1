#include "methods/forest/trees.hpp"

#include <cmath>

#include "model/model_file.hpp"

namespace usbone::detail {
namespace {

constexpr std::size_t kMaxTrees = 256;  // Keeps a pixel's votes within 16 bits.
constexpr int kMaxDepth = 256;

}  // namespace

Trees::Trees(const ModelFile& file) : splits(1), leaf_starts(1) {
  const auto feature = file.tensor<std::int32_t>("feature", {kAnySize});
  const std::size_t nodes = feature.size();
  const auto threshold = file.tensor<float>("threshold", {nodes});
  const auto child = file.tensor<std::int32_t>("child", {nodes});
  const auto root = file.tensor<std::int32_t>("root", {kAnySize});
  const auto votes = file.tensor<std::uint16_t>("votes", {kAnySize, kPatch});
  if (root.empty() || root.size() > kMaxTrees) {
    fail("the forest has ", root.size(), " trees; it must have 1 to ", kMaxTrees);
  }

  std::vector<Branch> leaves;
  for (std::size_t first = 0; first < votes.size(); first += kPatch) {
    for (int pixel = 0; pixel < kPatch * kPatch; ++pixel) {
      const bool voted = (votes[first + pixel / kPatch] >> (pixel % kPatch) & 1) != 0;
      if (voted) leaf_pixels.push_back(static_cast<std::uint8_t>(pixel));
    }
    const bool silent = leaf_pixels.size() == leaf_starts.back();
    leaves.push_back(silent ? 0 : ~static_cast<Branch>(leaves.size()));
    leaf_starts.push_back(static_cast<std::uint32_t>(leaf_pixels.size()));
  }

  // Splits are stored parent first, and those under which nothing votes are dropped.
  std::vector<bool> visited(nodes);
  const auto lay_out = [&](const auto& self, std::int64_t node, int depth) -> Branch {
    if (node < 0 || node >= std::ssize(feature)) fail("a tree refers to missing node ", node);
    if (visited[node]) fail("node ", node, " is reached twice, so this is not a forest");
    if (depth > kMaxDepth) fail("a tree is deeper than the limit of ", kMaxDepth);
    visited[node] = true;
    if (feature[node] == -1) {
      if (child[node] < 0 || child[node] >= std::ssize(leaves)) {
        fail("node ", node, " refers to missing leaf ", child[node]);
      }
      return leaves[child[node]];
    }
    if (feature[node] < 0 || feature[node] >= kPatchFeatures) {
      fail("node ", node, " refers to missing feature ", feature[node]);
    }
    const auto index = static_cast<Branch>(splits.size());
    splits.emplace_back();
    const Branch left = self(self, child[node], depth + 1);
    const Branch right = self(self, child[node] + std::int64_t{1}, depth + 1);
    if (left == 0 && right == 0) {
      splits.pop_back();
      return 0;
    }
    const double fixed = std::ceil(static_cast<double>(threshold[node]) * kFeatureUnit);
    splits[index] = {static_cast<std::uint16_t>(feature[node]),
                     static_cast<std::int16_t>(std::clamp(fixed, -32768.0, 32767.0)), left, right};
    return index;
  };
  for (const std::int32_t node : root) roots.push_back(lay_out(lay_out, node, 0));
}

}  // namespace usbone::detail
