#pragma once
// Foroughi's method.
#include "memory.cuh"
#include "portable/foroughi.hpp"

namespace usbone::detail::device {

/// Foroughi's reflection, and the shadow from the sum below each pixel to the weighted mean.
struct Reflection {
  static constexpr int kThreads = kBlockThreads;
  Image<> blurred, reflection, shadow;
  float ridge_gain, bone_threshold;
  int margin_rows;
  Constant<float> near_weights;
  int near_count;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(blurred);
    const View<float> bright = frame(reflection);
    const View<float> dark = frame(shadow);
    const float gain = reciprocal(frame.peak(kIntensityPeak));
    float peaks[2] = {};
    for_pixels(in.rows, in.columns, [&](int y, int x) {
      const float level = in[y][x] * gain;
      float echo = 0;
      float mean = 0;
      if (y >= margin_rows && level >= bone_threshold) {
        echo = brightness_term(level);
        if (y > 0 && y + 1 < in.rows && x > 0 && x + 1 < in.columns) {
          const float around = in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1];
          echo += ridge_term(in[y][x], around, gain * ridge_gain);
        }
        float sum = dark[y][x];
        auto total = static_cast<float>(in.rows - y);
        for (int k = 0; k < min(near_count, in.rows - y); ++k) {
          sum -= frame(near_weights)[k] * in[y + k][x];
          total -= frame(near_weights)[k];
        }
        mean = y + 1 < in.rows ? mean_below(sum, total, gain) : level;
      }
      peaks[0] = max(peaks[0], bright[y][x] = echo);
      peaks[1] = max(peaks[1], dark[y][x] = mean);
    });
    frame.raise_peak(kReflectionPeak, peaks[0]);
    frame.raise_peak(kShadowPeak, peaks[1]);
  }
};

/// Foroughi's score, in place of the reflection.
struct ShadowedReflection {
  static constexpr int kThreads = kBlockThreads;
  Image<> reflection, shadow;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> score = frame(reflection);
    const View<float> mean = frame(shadow);
    const float gain = reciprocal(frame.peak(kReflectionPeak));
    const float below_gain = shadow_gain(frame.peak(kShadowPeak));
    float high = 0;
    for_pixels(score.rows, score.columns, [&](int y, int x) {
      score[y][x] = bone_score(score[y][x], gain, mean[y][x], below_gain);
      high = max(high, score[y][x]);
    });
    frame.raise_peak(kScorePeak, high);
  }
};

}  // namespace usbone::detail::device
