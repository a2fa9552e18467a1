#include "methods/foroughi/foroughi.hpp"

#include <cmath>

#include "core/pointwise.hpp"
#include "features/features.hpp"
#include "model/model_file.hpp"
#include "portable/foroughi.hpp"

namespace usbone::detail {
namespace {

class ForoughiClassifier final : public Classifier {
 public:
  explicit ForoughiClassifier(const Foroughi& model) : model_(model) {}

  void reserve(int rows, int columns, Pool& pool) override {
    blurred_.reshape(rows, columns);
    shadow_.reshape(rows, columns);
    pool.reserve(filter_scratch(columns, model_.blur.view().radius));
  }

  float classify(In image, Out scores, Pool& pool) override {
    const auto peak_of = USBONE_DISPATCH(PointwiseKernels, peak);
    const Out blurred = blurred_.reshape(image.rows, image.columns);
    const Out shadow = shadow_.reshape(image.rows, image.columns);
    const Separable blur{model_.blur.view(), model_.blur.view()};
    const std::size_t room = filter_scratch(image.columns, blur.across.radius);
    const float brightest = pool.bands_max(image.rows, room, [&](Rows rows, float* scratch) {
      USBONE_DISPATCH(FilterKernels, blur)(image, blurred, blur, rows, scratch);
      return peak_of(blurred, rows);
    });
    if (brightest < model_.min_brightness) return 0;

    USBONE_DISPATCH(FeatureKernels, shadow)(blurred, shadow, 0);
    const ForoughiPass pass{.blurred = blurred,
                            .gain = 1 / brightest,
                            .reflection = scores,
                            .shadow = shadow,
                            .ridge_gain = model_.ridge_gain,
                            .bone_threshold = model_.bone_threshold,
                            .margin_rows = model_.margin_rows,
                            .near_weights = model_.near_weights.data(),
                            .near_count = static_cast<int>(model_.near_weights.size())};
    const float reflection_peak = pool.bands_max(image.rows, 0, [&](Rows rows, float*) {
      USBONE_DISPATCH(ForoughiKernels, measure)(pass, rows);
      return peak_of(scores, rows);
    });
    if (reflection_peak == 0) return 0;
    const float shadow_peak =
        pool.bands_max(image.rows, 0, [&](Rows rows, float*) { return peak_of(shadow, rows); });
    const float peak = pool.bands_max(image.rows, 0, [&](Rows rows, float*) {
      const auto combine = USBONE_DISPATCH(ForoughiKernels, combine);
      combine(pass, 1 / reflection_peak, shadow_gain(shadow_peak), rows);
      return peak_of(scores, rows);
    });
    return 1 / std::max(peak, model_.peak_floor);
  }

 private:
  const Foroughi& model_;
  Plane<> blurred_;
  Plane<> shadow_;
};

}  // namespace

Foroughi::Foroughi(const ModelFile& file) {
  const auto read = [&](const char* name, double low, double high) {
    return static_cast<float>(file.number(std::string("/parameters/") + name, low, high));
  };
  const double pitch_mm = file.number("/pitch_mm");
  blur = Taps(gaussian(read("sigma_mm", 0.01, 10) / pitch_mm, 3));
  const std::vector<double> bell = gaussian(read("shadow_sigma_mm", 0.01, 10) / pitch_mm);
  const std::size_t centre = bell.size() / 2;
  for (std::size_t k = centre; k < bell.size(); ++k) {
    near_weights.push_back(static_cast<float>(bell[k] / bell[centre]));
  }
  ridge_gain = static_cast<float>(read("ridge_gain_mm2", 0, 1e3) / (pitch_mm * pitch_mm));
  bone_threshold = read("bone_threshold", 0.001, 1);
  margin_rows = static_cast<int>(std::lround(read("margin_mm", 0, kMaxSpanMm) / pitch_mm));
  min_brightness = read("min_brightness", 1, 255);
  peak_floor = read("peak_floor", 1e-6, 1);
}

std::unique_ptr<Classifier> Foroughi::make_classifier() const {
  return std::make_unique<ForoughiClassifier>(*this);
}

}  // namespace usbone::detail
