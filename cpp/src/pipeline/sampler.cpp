#include <usbone/training.hpp>

#include "core/check.hpp"
#include "grid/scanlines.hpp"
#include "methods/forest/channels.hpp"
#include "methods/logistic/hysteresis.hpp"

namespace usbone::training {

using namespace detail;

void grey_levels(const FrameView& frame, std::optional<ValueRange> range,
                 ImageView<std::uint8_t> out) {
  Pool pool(1);
  Plane<std::uint8_t> storage;
  const Grey grey = to_grey(frame, range, storage, pool);
  check_shape("out", out, grey.rows, grey.columns);
  for (int y = 0; y < grey.rows; ++y) std::copy_n(grey[y], grey.columns, out[y]);
}

void to_field_shares(const Grid& grid, ImageView<float> positions) {
  check_between("the length of a position", positions.columns, 2, 2);
  const Field field = field_of(grid);
  for (int i = 0; i < positions.rows; ++i) {
    const Position at{positions[i][0], positions[i][1]};
    positions[i][0] = field.share_down(at);
    positions[i][1] = field.share_across(at);
  }
}

struct FrameSampler::Impl {
  explicit Impl(GridRule rule) : scanlines(rule) {}

  [[nodiscard]] In image() const {
    if (scanlines.grid().rows == 0) fail("no frame with an echo area is loaded");
    return scanlines.image();
  }

  const Features& features() {
    if (extracted == nullptr) extracted = &extractor.extract(image(), pool);
    return *extracted;
  }

  Pool pool{1};
  Scanlines scanlines;
  FeatureExtractor extractor;
  const Features* extracted = nullptr;
  Hysteresis hysteresis;
  PatchChannels channels;
};

FrameSampler::FrameSampler(double pitch_mm, const FeatureParameters& parameters, int max_rows)
    : impl_(std::make_unique<Impl>(GridRule{.pitch_mm = pitch_mm, .max_rows = max_rows})) {
  impl_->extractor.plan(parameters, {pitch_mm, pitch_mm});
}

FrameSampler::~FrameSampler() = default;

const Grid& FrameSampler::load(const FrameView& frame, Spacing spacing,
                               std::optional<ValueRange> range, const Geometry& geometry) {
  impl_->extracted = nullptr;
  return impl_->scanlines.load(frame, spacing, range, geometry, impl_->pool);
}

ImageView<const float> FrameSampler::image() const { return impl_->image(); }

void FrameSampler::features(const FeatureViews<float>& out) {
  export_features(impl_->features(), out, impl_->pool);
}

void FrameSampler::survivors(double low, double high, ImageView<std::uint8_t> out) {
  check_shape("out", out, image().rows, image().columns);
  Hysteresis& hysteresis = impl_->hysteresis;
  hysteresis.threshold(impl_->features(), static_cast<float>(low), static_cast<float>(high),
                       impl_->pool);
  for (int y = 0; y < out.rows; ++y) {
    std::fill_n(out[y], out.columns, 0);
    for (const Run& run : hysteresis.runs(y)) {
      if (run.parent == kStrong) std::fill(out[y] + run.begin, out[y] + run.end, 1);
    }
  }
}

std::array<int, 2> FrameSampler::select_scale(double scale) {
  check_scale(scale);
  const Features& features = impl_->features();
  PatchChannels& channels = impl_->channels;
  channels.plan(image().rows, image().columns, scale);
  impl_->pool.run(kFeatureCount, channels.scratch_floats(),
                  [&](int channel, float* scratch) { channels.build(features, channel, scratch); });
  return {channels.patches().rows, channels.patches().columns};
}

void FrameSampler::patch_features(ImageView<const std::int32_t> positions,
                                  const std::vector<int>& ids, ImageView<std::int16_t> out) const {
  const auto patches = impl_->channels.patches();
  check_shape("positions", positions, positions.rows, 2);
  check_shape("out", out, static_cast<int>(ids.size()), positions.rows);
  std::vector<const std::int16_t*> corners(positions.rows);
  for (int p = 0; p < positions.rows; ++p) {
    check_between("a patch's row", positions[p][0], 0, patches.rows - 1);
    check_between("a patch's column", positions[p][1], 0, patches.columns - 1);
    corners[p] = patches[positions[p][0]] + positions[p][1];
  }
  for (int f = 0; f < out.rows; ++f) {
    check_between("a feature id", ids[f], 0, kPatchFeatures - 1);
    const FeatureOffsets offsets = impl_->channels.offsets()[ids[f]];
    for (int p = 0; p < positions.rows; ++p) {
      out[f][p] = static_cast<std::int16_t>(corners[p][offsets.plus] - corners[p][offsets.minus]);
    }
  }
}

}  // namespace usbone::training
