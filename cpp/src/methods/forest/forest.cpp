#include "methods/forest/forest.hpp"

#include "methods/forest/detector.hpp"
#include "model/model_file.hpp"

namespace usbone::detail {
namespace {

class ForestClassifier final : public Classifier {
 public:
  explicit ForestClassifier(const Forest& forest) : forest_(forest), extractor_(forest.features) {}

  void reserve(int rows, int columns, Pool& pool) override {
    extractor_.reserve(rows, columns, pool);
    pool.reserve(detector_.plan(rows, columns, forest_.scales));
  }

  float classify(In image, Out scores, Pool& pool) override {
    const Features* features = extractor_.extract(image, pool);
    if (features == nullptr) return 0;
    const float peak = detector_.detect(forest_.trees, forest_.scales, *features, scores, pool);
    return 1 / std::max(peak, forest_.peak_floor);
  }

 private:
  const Forest& forest_;
  GatedFeatures extractor_;
  ForestDetector detector_;
};

}  // namespace

Forest::Forest(const ModelFile& file)
    : features(file),
      trees(file),
      scales(file.numbers("/parameters/scales")),
      peak_floor(static_cast<float>(file.number("/parameters/peak_floor", 1e-4, 1))) {
  check_scales(scales);
}

std::unique_ptr<Classifier> Forest::make_classifier() const {
  return std::make_unique<ForestClassifier>(*this);
}

}  // namespace usbone::detail
