#include "methods/logistic/logistic.hpp"

#include "methods/logistic/hysteresis.hpp"
#include "model/model_file.hpp"

namespace usbone::detail {
namespace {

class LogisticClassifier final : public Classifier {
 public:
  explicit LogisticClassifier(const Logistic& model) : model_(model), extractor_(model.features) {}

  void reserve(int rows, int columns, Pool& pool) override {
    extractor_.reserve(rows, columns, pool);
    hysteresis_.reserve(rows, columns);
  }

  float classify(In image, Out scores, Pool& pool) override {
    const Features* features = extractor_.extract(image, pool);
    if (features == nullptr) return 0;
    hysteresis_.threshold(*features, model_.low, model_.high, pool);
    std::array<float, kFeatureCount> weights{};
    for (int i = 0; i < kFeatureCount; ++i) weights[i] = model_.weights[i] * features->scales[i];
    pool.bands(image.rows, 0, [&](Rows rows, float*) {
      for (int y = rows.begin; y < rows.end; ++y) {
        const std::span<Run> runs = hysteresis_.runs(y);
        const auto score = USBONE_DISPATCH(LogisticKernels, score);
        score(features->planes, weights.data(), model_.bias, y, runs.data(),
              static_cast<int>(runs.size()), scores);
      }
    });
    return 1;
  }

 private:
  const Logistic& model_;
  GatedFeatures extractor_;
  Hysteresis hysteresis_;
};

}  // namespace

Logistic::Logistic(const ModelFile& file)
    : features(file),
      low(static_cast<float>(file.number("/parameters/low_threshold", 0, 1))),
      high(static_cast<float>(file.number("/parameters/high_threshold", 0, 1))),
      weights(file.tensor<float>("weight", {kFeatureCount})),
      bias(file.tensor<float>("bias", {1})[0]) {
  if (high < low) fail("high_threshold, ", high, ", is below low_threshold, ", low);
}

std::unique_ptr<Classifier> Logistic::make_classifier() const {
  return std::make_unique<LogisticClassifier>(*this);
}

}  // namespace usbone::detail
