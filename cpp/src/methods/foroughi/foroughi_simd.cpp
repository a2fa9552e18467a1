#include "core/simd.hpp"
#include "methods/foroughi/foroughi.hpp"
#include "portable/foroughi.hpp"

namespace usbone::detail {

template <Isa I>
void ForoughiKernels<I>::measure(const ForoughiPass& pass, Rows rows) {
  const In image = pass.blurred;
  for (int y = rows.begin; y < rows.end; ++y) {
    // A weight of 1 - bell is the plain sum below, less a short filter.
    const int near = min(pass.near_count, image.rows - y);
    auto total = static_cast<float>(image.rows - y);
    for (int k = 0; k < near; ++k) total -= pass.near_weights[k];
    const bool inner_row = y > 0 && y + 1 < image.rows;
    for (int x = 0; x < image.columns; x += kLanes) {
      const Floats centre = load(image[y] + x);
      const Floats level = centre * pass.gain;
      Floats reflection{};
      Floats shadow{};
      if (y >= pass.margin_rows &&
          max_lane(first_lanes(level, image.columns - x, 0)) >= pass.bone_threshold) {
        reflection = brightness_term(level);
        if (inner_row) {
          const Floats around = load(image[y - 1] + x) + load(image[y + 1] + x) +
                                load(image[y] + x - 1) + load(image[y] + x + 1);
          const Ints column = lane_index() + x;
          const Floats ridge = ridge_term(centre, around, pass.gain * pass.ridge_gain);
          reflection += ((column > 0) & (column + 1 < image.columns)) ? ridge : Floats{};
        }
        shadow = load(pass.shadow[y] + x);
        for (int k = 0; k < near; ++k) shadow -= pass.near_weights[k] * load(image[y + k] + x);
        // The last row has nothing below it, and so no evidence of a shadow.
        shadow = y + 1 < image.rows ? mean_below(shadow, total, pass.gain) : level;
      }
      const Ints bright = level >= pass.bone_threshold;
      store(pass.reflection[y] + x, bright ? reflection : Floats{});
      store(pass.shadow[y] + x, bright ? shadow : Floats{});
    }
  }
}

template <Isa I>
void ForoughiKernels<I>::combine(const ForoughiPass& pass, float gain, float below_gain,
                                 Rows rows) {
  for (int y = rows.begin; y < rows.end; ++y) {
    for (int x = 0; x < pass.blurred.columns; x += kLanes) {
      float* reflection = pass.reflection[y] + x;
      store(reflection, bone_score(load(reflection), gain, load(pass.shadow[y] + x), below_gain));
    }
  }
}

template struct ForoughiKernels<kIsa>;

}  // namespace usbone::detail
