#include "logistic/logistic.hpp"

#include <cmath>

#include "geometry/resample.hpp"
#include "logistic/hysteresis.hpp"
#include "model/model_file.hpp"

namespace usbone::detail {
namespace {

class LogisticClassifier final : public Classifier {
 public:
  explicit LogisticClassifier(const Logistic& model) : model_(model) {
    model.features.plan(extractor_);
  }

  float classify(In image, Out scores, Pool& pool) override {
    if (contrast(image, pool) < model_.min_contrast) return 0;
    const Features& features = extractor_.extract(image, pool);
    if (features.ridge_peak < model_.features.min_ridge) return 0;
    hysteresis_.threshold(features, model_.low, model_.high, pool);
    std::array<float, kFeatureCount> weights{};
    for (int i = 0; i < kFeatureCount; ++i) weights[i] = model_.weights[i] * features.scales[i];
    pool.bands(image.rows, 0, [&](Rows rows, float*) {
      for (int y = rows.begin; y < rows.end; ++y) {
        const std::span<Run> runs = hysteresis_.runs(y);
        const auto score = USBONE_DISPATCH(LogisticKernels, score);
        score(features.planes, weights.data(), model_.bias, y, runs.data(),
              static_cast<int>(runs.size()), scores);
      }
    });
    return 1;
  }

 private:
  /// How much darker the darkest block of the image is than the brightest, from 0 to 1.
  float contrast(In image, Pool& pool) {
    constexpr double kBlockMm = 3;
    const auto count = [&](int side) {
      return static_cast<int>(std::ceil(side * model_.features.pitch_mm / kBlockMm));
    };
    const Out blocks = blocks_.reshape(count(image.rows), count(image.columns));
    resampler_.plan(image.rows, image.columns, blocks.rows, blocks.columns);
    pool.bands(blocks.rows, resampler_.scratch_floats(),
               [&](Rows rows, float* scratch) { resampler_.run(image, blocks, rows, scratch); });
    float darkest = 255;
    float brightest = 1;
    for (int y = 0; y < blocks.rows; ++y) {
      const auto [low, high] = std::minmax_element(blocks[y], blocks[y] + blocks.columns);
      darkest = std::min(darkest, *low);
      brightest = std::max(brightest, *high);
    }
    return 1 - darkest / brightest;
  }

  const Logistic& model_;
  Resampler resampler_;
  Plane<> blocks_;
  FeatureExtractor extractor_;
  Hysteresis hysteresis_;
};

}  // namespace

Logistic::Logistic(const ModelFile& file)
    : features(file),
      low(static_cast<float>(file.number("/parameters/low_threshold", 0, 1))),
      high(static_cast<float>(file.number("/parameters/high_threshold", 0, 1))),
      min_contrast(static_cast<float>(file.number("/parameters/min_contrast", 0, 1))),
      weights(file.tensor<float>("weight", {kFeatureCount})),
      bias(file.tensor<float>("bias", {1})[0]) {
  if (high < low) fail("high_threshold, ", high, ", is below low_threshold, ", low);
}

std::unique_ptr<Classifier> Logistic::make_classifier() const {
  return std::make_unique<LogisticClassifier>(*this);
}

}  // namespace usbone::detail
