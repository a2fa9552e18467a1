#include "methods/forest/channels.hpp"

#include <cmath>
#include <utility>

#include "core/check.hpp"

namespace usbone::detail {
namespace {

constexpr int kMargin = kPatch / 2;
constexpr std::array kCells{1, 4, 8, 11, 14};  // Where the self-similarity grid samples a patch.

void mirror_margins(ImageView<std::int16_t> plane) {
  for (int y = 0; y < plane.rows; ++y) {
    for (int k = 1; k <= kMargin; ++k) {
      plane[y][-k] = plane[y][mirror(-k, plane.columns)];
      plane[y][plane.columns - 1 + k] = plane[y][mirror(plane.columns - 1 + k, plane.columns)];
    }
  }
  for (int k = 1; k <= kMargin; ++k) {
    for (const int y : {-k, plane.rows - 1 + k}) {
      std::copy_n(plane[mirror(y, plane.rows)] - kMargin, plane.columns + kPatch,
                  plane[y] - kMargin);
    }
  }
}

}  // namespace

void check_scale(double scale) { check_between("scale", scale, 1.0 / 16, 2); }

void PatchChannels::plan(int grid_rows, int grid_columns, double scale) {
  const int rows = patch_count(grid_rows, scale);
  const int columns = patch_count(grid_columns, scale);
  resampler_.plan(grid_rows, grid_columns, rows, columns);
  if (rows == patches_.rows && columns == patches_.columns) return;

  patches_ = {};
  for (Plane<>& plane : shrunk_) plane.reshape(rows, columns);
  const int width = round_up(columns, 32) + 32;
  const std::ptrdiff_t stride = std::ptrdiff_t{kPlanes} * width;
  patches_ = {storage_.reserve((rows + kPatch + 1) * stride), rows, columns, stride};
  for (int y = 0; y <= rows; ++y) std::fill_n(patches_[y + 1] - width, width, 0);
  if (std::exchange(width_, width) != width) offsets_ = feature_offsets(width);
}

std::array<FeatureOffsets, kPatchFeatures> feature_offsets(int width) {
  std::array<FeatureOffsets, kPatchFeatures> offsets{};
  const auto at = [&](int plane, int y, int x) { return (y * kPlanes + plane) * width + x; };
  auto* next = offsets.data();
  for (int channel = 0; channel < kFeatureCount; ++channel) {
    for (int pixel = 0; pixel < kPatch * kPatch; ++pixel) {
      *next++ = {at(channel, pixel / kPatch, pixel % kPatch), at(kPlanes - 1, 0, 0)};
    }
  }
  constexpr int kSide = kCells.size();
  for (int plane = kFeatureCount; plane < 2 * kFeatureCount; ++plane) {
    const auto cell = [&](int i) { return at(plane, kCells[i / kSide], kCells[i % kSide]); };
    for (int a = 0; a < kSide * kSide; ++a) {
      for (int b = a + 1; b < kSide * kSide; ++b) *next++ = {cell(a), cell(b)};
    }
  }
  return offsets;
}

std::size_t PatchChannels::scratch_floats() const {
  return std::max(resampler_.scratch_floats(),
                  filter_scratch(patches_.columns, heavy_.view().radius));
}

void PatchChannels::build(const Features& features, int channel, float* scratch) {
  const Out shrunk = shrunk_[channel].view();
  resampler_.run(features.planes[channel], shrunk, {0, shrunk.rows}, scratch);
  const auto smooth_into = [&](int plane, const Taps& taps) {
    const auto to = patches_.crop(kMargin, plane * width_ + kMargin, shrunk.rows, shrunk.columns);
    const float gain = features.scales[channel] * kFeatureUnit;
    USBONE_DISPATCH(ChannelKernels, smooth)(shrunk, to, {taps.view(), taps.view()}, gain, scratch);
    mirror_margins(to);
  };
  smooth_into(channel, light_);
  smooth_into(kFeatureCount + channel, heavy_);
}

}  // namespace usbone::detail
