#pragma once
// Networks. As on the CPU, activations are planes of words (one float, or four 8-bit channels)
// whose rows lie end to end between zeros, so a convolution is a sum over fixed offsets. Every
// kernel writes its planes whole, with zeros beyond the frame's size.
#include "memory.cuh"

namespace usbone::detail::device {

/// Some planes of one level.
struct Planes {
  Image<int> level;
  int words;  ///< In each plane.
  Constant<int> list;
  int count;

  /// Calls `word(y, x)` for the pixels of the layer's plane.
  template <class Word>
  USBONE_DEVICE void fill(Frame frame, Word word) const {
    const View<int> out = frame(level, frame(list)[place().layer]);
    for_items(out.rows > 0 ? words : 0, [&](int at) {
      const int y = at / level.stride;
      const int x = at % level.stride;
      out.data[at] = y < out.rows && x < out.columns ? word(y, x) : 0;
    });
  }
};

/// Packs `block` x `block` pixels of an image, times `gain` or through the root, into channels.
struct NetworkInput {
  static constexpr int kThreads = kBlockThreads;
  Image<> image;
  Planes to;
  float gain;
  bool root;
  int block;
  bool quantised;

  USBONE_DEVICE void run(Frame frame) const {
    const View<float> in = frame(image);
    to.fill(frame, [&](int y, int x) {
      const auto channel = [&](int c) {
        const int row = y * block + c / block;
        const int column = x * block + c % block;
        if (row >= in.rows || column >= in.columns) return 0.0F;
        const float value = clamp(in[row][column] * gain, 0.0F, 1.0F);
        return root ? sqrtf(value) : value;
      };
      if (!quantised) return bits(channel(place().layer));
      unsigned word = 0;
      for (int c = 0; c < block * block; ++c) {
        word |= static_cast<unsigned>(fmaf(channel(c), 255, 0.5F)) << 8 * c;
      }
      return static_cast<int>(word);
    });
  }
};

/// Pooling or upsampling. No activation is negative, so the zeros past an odd size never win.
struct Resize {
  static constexpr int kThreads = kBlockThreads;
  Planes from;
  Planes to;
  bool pool;
  bool quantised;

  [[nodiscard]] USBONE_DEVICE int larger(int a, int b) const {
    if (!quantised) return max(a, b);
    unsigned word = 0;
    USBONE_UNROLL
    for (int c = 0; c < 4; ++c) word |= max(a & 255U << 8 * c, b & 255U << 8 * c);
    return static_cast<int>(word);
  }

  USBONE_DEVICE void run(Frame frame) const {
    const View<int> in = frame(from.level, frame(from.list)[place().layer]);
    to.fill(frame, [&](int y, int x) {
      if (!pool) return in[y / 2][x / 2];
      const int* upper = in[2 * y] + 2 * x;
      return larger(larger(upper[0], upper[1]), larger(upper[in.stride], upper[in.stride + 1]));
    });
  }
};

/// A warp makes 32 pixels of 16 channels, its layer. Each lane ends with four pixels of one block
/// of four channels, which is how the tensor cores hand out their sums.
struct Convolve {
  static constexpr int kThreads = 128;
  static constexpr int kChannels = 16;
  static constexpr int kPixels = 32;
  Planes to;
  Constant<int> offsets;  ///< For each term, from a pixel of plane 0.
  int terms;              ///< A multiple of 4.
  Constant<int> weights;  ///< By layer, term, block and channel.
  Constant<float> gains;
  Constant<float> biases;
  bool quantised;
  bool linear;

  template <class Sum>
  USBONE_DEVICE void finish(Frame frame, int first, const Sum (&sums)[4][4]) const {
    const View<int> out = frame(to.level);
    const int block = 4 * place().layer + lane() % 4;
    const bool packed = quantised && !linear;
    USBONE_UNROLL
    for (int p = 0; p < 4; ++p) {
      const int at = first + 8 * p + lane() / 4;
      const bool inside = at / to.level.stride < out.rows && at % to.level.stride < out.columns;
      const auto put = [&](int plane, int word) {
        if (plane < to.count)
          out.data[frame(to.list)[plane] * to.level.pitch + at] = inside ? word : 0;
      };
      unsigned word = 0;
      USBONE_UNROLL
      for (int c = 0; c < 4; ++c) {
        const int channel = 4 * block + c;
        const float value =
            fmaf(static_cast<float>(sums[p][c]), frame(gains)[channel], frame(biases)[channel]);
        word |= static_cast<unsigned>(clamp(value, 0.0F, 255.0F)) << 8 * c;
        if (!packed) put(channel, bits(linear ? value : max(value, 0.0F)));
      }
      if (packed) put(block, static_cast<int>(word));
    }
  }

  template <class Sum, class Product>
  USBONE_DEVICE void plainly(Frame frame, int first, const int* pixels, const int* own,
                             Product product) const {
    Sum sums[4][4] = {};
    for (int term = 0; term < terms; ++term) {
      const int* in = pixels + frame(offsets)[term];
      USBONE_UNROLL
      for (int i = 0; i < 16; ++i) {
        sums[i / 4][i % 4] +=
            product(in[i / 4 * 8], own[term * kChannels + lane() % 4 * 4 + i % 4]);
      }
    }
    finish(frame, first, sums);
  }

  USBONE_DEVICE void on_tensor_cores(Frame frame, int first, const int* pixels,
                                     const int* own) const {
    // Row r of product h is channel 4 * (r / 2) + 2 * h + r % 2, so that a lane gets a whole block.
    const int row = lane() / 4;
    const int* weight = own + lane() % 4 * kChannels + row / 2 * 4 + row % 2;
    const int* offset = frame(offsets) + lane() % 4;
    int halves[4][2][2] = {};
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int term = 0; term < terms; term += 4) {
      const int* in = pixels + offset[term];
      const int both[2] = {weight[term * kChannels], weight[term * kChannels + 2]};
      USBONE_UNROLL
      for (int i = 0; i < 8; ++i) tensor_multiply(halves[i / 2][i % 2], in[i / 2 * 8], both[i % 2]);
    }
    int sums[4][4];
    USBONE_UNROLL
    for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] = halves[i / 4][i / 2 % 2][i % 2];
    finish(frame, first, sums);
  }

  USBONE_DEVICE void run(Frame frame) const {
    const int first = (place().block * kThreads + place().thread) / kWarp * kPixels;
    if (frame.state().rows == 0 || first >= to.words) return;
    const int* pixels = frame(to.level).data + first + lane() / 4;
    const int* own = frame(weights) + static_cast<Offset>(place().layer) * terms * kChannels;
    if (!quantised) {
      plainly<float>(frame, first, pixels, own,
                     [](int a, int b) { return from_bits(a) * from_bits(b); });
    } else if (frame.header().tensor_cores == kSound) {
      on_tensor_cores(frame, first, pixels, own);
    } else {
      plainly<int>(frame, first, pixels, own, [](int a, int b) { return byte_products(a, b); });
    }
  }
};

/// Unpacks channels into pixels, through the sigmoid.
struct NetworkOutput {
  static constexpr int kThreads = kBlockThreads;
  Planes from;
  Image<> to;
  int block;

  USBONE_DEVICE void run(Frame frame) const {
    const View<int> in = frame(from.level);
    const View<float> out = frame(to);
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const int plane = frame(from.list)[y % block * block + x % block];
      out[y][x] = sigmoid(from_bits(in[y / block][x / block + plane * from.level.pitch]));
    });
  }
};

}  // namespace usbone::detail::device
