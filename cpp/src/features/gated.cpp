#include "features/gated.hpp"

#include "model/model_file.hpp"
#include "portable/features.hpp"

namespace usbone::detail {

FeatureRecipe::FeatureRecipe(const ModelFile& file)
    : pitch_mm(file.number("/pitch_mm")),
      min_contrast(static_cast<float>(file.number("/parameters/min_contrast", 0, 1))),
      min_ridge(static_cast<float>(file.number("/parameters/min_ridge", 0, 255))) {
  const auto read = [&](const char* name) {
    return file.number(std::string("/parameters/features/") + name);
  };
  parameters = {.sigma_mm = read("sigma_mm"),
                .gabor_wavelength_mm = read("gabor_wavelength_mm"),
                .gabor_sigma_mm = read("gabor_sigma_mm"),
                .gabor_threshold = read("gabor_threshold"),
                .gabor_weight = read("gabor_weight"),
                .shadow_offset_mm = read("shadow_offset_mm"),
                .depth_scale_mm = read("depth_scale_mm"),
                .weight_floor = read("weight_floor")};
  check(parameters);
}

GatedFeatures::GatedFeatures(const FeatureRecipe& recipe) : recipe_(recipe) {
  extractor_.plan(recipe.parameters, {recipe.pitch_mm, recipe.pitch_mm});
}

Out GatedFeatures::plan_blocks(int rows, int columns) {
  const auto count = [&](int side) {
    return ceiling(side * (recipe_.pitch_mm / kContrastBlockMm));
  };
  resampler_.plan(rows, columns, count(rows), count(columns));
  return blocks_.reshape(count(rows), count(columns));
}

void GatedFeatures::reserve(int rows, int columns, Pool& pool) {
  plan_blocks(rows, columns);
  pool.reserve(resampler_.scratch_floats());
  extractor_.reserve(rows, columns, pool);
}

/// How much darker the darkest block of the image is than the brightest, from 0 to 1.
float GatedFeatures::contrast(In image, Pool& pool) {
  const Out blocks = plan_blocks(image.rows, image.columns);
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

const Features* GatedFeatures::extract(In image, Pool& pool) {
  if (contrast(image, pool) < recipe_.min_contrast) return nullptr;
  const Features& features = extractor_.extract(image, pool);
  return features.ridge_peak < recipe_.min_ridge ? nullptr : &features;
}

}  // namespace usbone::detail
