// Neighbouring patches mostly take the same path down a tree. So a block of 2 x 32 patches
// descends as one group, with a bit for each patch: a split is then a few contiguous loads and a
// comparison, with no gathers, and the group divides only where its patches disagree. Many groups
// advance one level at a time without branching, which hides the latency of fetching the splits.
#include "core/simd.hpp"
#include "methods/forest/trees.hpp"

namespace usbone::detail {
namespace {

constexpr int kBlockColumns = 32;
constexpr int kBatchColumns = 4 * kBlockColumns;
// Every group has at least one patch. The extra place takes writes that are not kept.
constexpr int kMaxGroups = kStrip * kBatchColumns + 1;

struct Group {
  std::uint64_t patches;
  Branch branch;
  std::int32_t corner;  // The block's offset in the strip.
};

void cast_votes(const TreesView& trees, const Group& group, int strip_stride,
                ImageView<std::uint16_t> ballot) {
  const std::uint8_t* first = trees.leaf_pixels + trees.leaf_starts[~group.branch];
  const std::uint8_t* last = trees.leaf_pixels + trees.leaf_starts[~group.branch + 1];
  const int top = group.corner / strip_stride;
  const int left = group.corner % strip_stride;
  for (std::uint64_t patches = group.patches; patches != 0; patches &= patches - 1) {
    const int bit = __builtin_ctzll(patches);
    std::uint16_t* label =
        ballot[2 * (top + bit / kBlockColumns)] + 2 * (left + bit % kBlockColumns);
    for (const std::uint8_t* pixel = first; pixel != last; ++pixel) {
      ++label[*pixel / kPatch * ballot.stride + *pixel % kPatch];
    }
  }
}

int start_groups(ImageView<const std::int16_t> strip, int left, Branch root, Group* groups) {
  int count = 0;
  for (int y = 0; y < strip.rows; y += 2) {
    for (int x = left; x < min(left + kBatchColumns, strip.columns); x += kBlockColumns) {
      const std::uint64_t row = (std::uint64_t{1} << min(kBlockColumns, strip.columns - x)) - 1;
      groups[count++] = {y + 1 < strip.rows ? row | row << kBlockColumns : row, root,
                         static_cast<std::int32_t>(y * strip.stride + x)};
    }
  }
  return count;
}

}  // namespace

template <Isa I>
void TreeKernels<I>::vote(const TreesView& trees, ImageView<const std::int16_t> strip,
                          const FeatureOffsets* offsets, ImageView<std::uint16_t> ballot) {
  Group levels[2][kMaxGroups];
  Group arrived[kMaxGroups];
  const Split* splits = trees.splits;
  for (int left = 0; left < strip.columns; left += kBatchColumns) {
    for (int tree = 0; tree < trees.tree_count; ++tree) {
      const Branch root = trees.roots[tree];
      if (root == 0) continue;
      Group* arrived_end = arrived;
      Group* next = levels[0];
      (root > 0 ? next : arrived_end) += start_groups(strip, left, root, root > 0 ? next : arrived);
      for (int level = 0; next != levels[level]; level ^= 1) {
        const Group* end = next;
        next = levels[level ^ 1];
        for (const Group* group = levels[level]; group != end; ++group) {
          const Split split = splits[group->branch];
          const std::int32_t corner = group->corner;
          const std::int16_t* plus = strip.data + corner + offsets[split.feature].plus;
          const std::int16_t* minus = strip.data + corner + offsets[split.feature].minus;
          const std::uint64_t upper = difference_below(plus, minus, split.threshold);
          const std::uint64_t lower =
              difference_below(plus + strip.stride, minus + strip.stride, split.threshold);
          const std::uint64_t below = upper | lower << kBlockColumns;
          const auto pass_on = [&](std::uint64_t patches, Branch branch) {
            *next = *arrived_end = {patches, branch, corner};
            const Branch taken = branch & -static_cast<Branch>(patches != 0);
            next += static_cast<int>(taken > 0);
            arrived_end += static_cast<int>(taken < 0);
          };
          const std::uint64_t patches = group->patches;
          pass_on(patches & below, split.left);
          pass_on(patches & ~below, split.right);
        }
      }
      for (const Group* group = arrived; group != arrived_end; ++group) {
        cast_votes(trees, *group, static_cast<int>(strip.stride), ballot);
      }
    }
  }
}

template <Isa I>
void TreeKernels<I>::count(const std::uint16_t* a, const std::uint16_t* b, const float* weights,
                           float gain, int columns, float* __restrict share) {
  for (int x = 0; x < columns; ++x) share[x] = static_cast<float>(a[x] + b[x]) * weights[x] * gain;
}

template struct TreeKernels<kIsa>;

}  // namespace usbone::detail
