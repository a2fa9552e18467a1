#pragma once
// Networks. As on the CPU, activations are planes of words (one float, or four 8-bit channels)
// whose rows lie end to end between zeros, so a convolution is a sum over fixed offsets. Every
// kernel writes its planes whole, with zeros beyond the frame's size.
#include "memory.cuh"

namespace usbone::detail::device {

/// Some planes of one level.
struct Planes {
  Image<int> level;
  GridSize most;  ///< The level's size for the largest grid.
  Constant<int> list;
  int count;

  /// Writes a pixel of a plane: `word`, or 0 beyond the frame's size.
  USBONE_DEVICE void put(View<int> planes, int plane, int y, int x, int word) const {
    if (y >= most.rows || x >= most.columns) return;
    planes.data[plane * level.pitch + (y * level.stride + x)] =
        y < planes.rows && x < planes.columns ? word : 0;
  }

  /// Calls `word(y, x)` for the pixels of the layer's plane.
  template <class Word>
  USBONE_DEVICE void fill(Frame frame, Word word) const {
    const View<int> out = frame(level, frame(list)[place().layer]);
    for_pixels(out.rows > 0 ? most.rows : 0, most.columns,
               [&](int y, int x) { out[y][x] = y < out.rows && x < out.columns ? word(y, x) : 0; });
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

/// Of each channel. No activation is negative, so floats compare as their bits do.
USBONE_DEVICE int larger(int a, int b, bool quantised) {
  if (!quantised) return max(a, b);
  unsigned word = 0;
  USBONE_UNROLL
  for (int c = 0; c < 4; ++c) word |= max(a & 255U << 8 * c, b & 255U << 8 * c);
  return static_cast<int>(word);
}

/// Pooling or upsampling of what no single convolution made. The zeros past an odd size never win.
struct Resize {
  static constexpr int kThreads = kBlockThreads;
  Planes from;
  Planes to;
  bool pool;
  bool quantised;

  USBONE_DEVICE void run(Frame frame) const {
    const View<int> in = frame(from.level, frame(from.list)[place().layer]);
    to.fill(frame, [&](int y, int x) {
      if (!pool) return in[y / 2][x / 2];
      const auto pair = [&](int row) {
        return larger(in[row][2 * x], in[row][2 * x + 1], quantised);
      };
      return larger(pair(2 * y), pair(2 * y + 1), quantised);
    });
  }
};

/// A warp makes eight squares of 2 x 2 pixels, for the 16 channels of its layer. Each lane ends
/// with one square of one block of four channels, which is how the tensor cores hand out their
/// sums. So a lane can also pool or upsample what it has made, which saves that a launch.
///
/// The sum runs over terms, each a tap of an input plane, in steps of four.
struct Convolve {
  static constexpr int kThreads = 128;
  static constexpr int kChannels = 16;
  static constexpr int kSquares = 8;
  static constexpr int kStepTerms = 4;
  static constexpr int kLeastRound = 3;
  static constexpr int kRound = 3 * kLeastRound;  ///< The most steps that are fetched together.
  enum Then { kNothing, kPool, kUpsample };

  Planes to;
  int then;
  Planes resized;         ///< Where the planes go once pooled or upsampled.
  int steps;              ///< A multiple of kLeastRound.
  Constant<int> offsets;  ///< For each term, from a pixel of plane 0; then a spare round.
  Constant<int> weights;  ///< At `weight_index`.
  Constant<float> gains;
  Constant<float> biases;
  bool quantised;
  bool linear;
  float ceiling;  ///< The largest of its results, if they are bytes.

  /// Row r of the tensor cores' product h is channel 4 * (r / 2) + 2 * h + r % 2, so that a lane
  /// gets a whole block. A lane's two weights lie together, and a step's in the order of the lanes.
  static USBONE_SHARED Offset weight_index(int steps, int term, int channel) {
    const int own = channel % kChannels;
    const int owner = (own / 4 * 2 + own % 2) * kStepTerms + term % kStepTerms;
    const Offset step = static_cast<Offset>(channel / kChannels) * steps + term / kStepTerms;
    return (step * kWarp + owner) * 2 + own / 2 % 2;
  }

  /// From a square's corner to its pixel `p`.
  [[nodiscard]] USBONE_DEVICE int within_square(int p) const {
    return p / 2 * to.level.stride + p % 2;
  }
  static USBONE_DEVICE int first_channel() { return kChannels * place().layer + 4 * (lane() % 4); }

  /// Writes a square of the plane that is number `index` in the lists.
  USBONE_DEVICE void put(Frame frame, View<int> out, View<int> other, int index, int y, int x,
                         const int (&words)[4]) const {
    if (index >= to.count) return;
    const int plane = frame(to.list)[index];
    const int other_plane = frame(resized.list)[index];
    int peak = 0;
    USBONE_UNROLL
    for (int p = 0; p < 4; ++p) {
      const int row = y + p / 2;
      const int column = x + p % 2;
      to.put(out, plane, row, column, words[p]);
      if (row < out.rows && column < out.columns) peak = larger(peak, words[p], quantised);
      for (int q = 0; then == kUpsample && q < 4; ++q) {
        resized.put(other, other_plane, 2 * row + q / 2, 2 * column + q % 2, words[p]);
      }
    }
    if (then == kPool) resized.put(other, other_plane, y / 2, x / 2, peak);
  }

  USBONE_DEVICE void finish(Frame frame, View<int> out, int y, int x,
                            const float (&sums)[4][4]) const {
    const View<int> other = frame.working(resized.level);
    const auto value = [&](int p, int c) {
      return fmaf(sums[p][c], frame(gains)[first_channel() + c],
                  frame(biases)[first_channel() + c]);
    };
    int words[4] = {};
    if (quantised && !linear) {
      USBONE_UNROLL
      for (int i = 0; i < 16; ++i) {
        const auto level = static_cast<unsigned>(clamp(value(i / 4, i % 4), 0.0F, ceiling));
        words[i / 4] |= static_cast<int>(level << 8 * (i % 4));
      }
      return put(frame, out, other, first_channel() / 4, y, x, words);
    }
    USBONE_UNROLL
    for (int c = 0; c < 4; ++c) {
      USBONE_UNROLL
      for (int p = 0; p < 4; ++p) words[p] = bits(linear ? value(p, c) : max(value(p, c), 0.0F));
      put(frame, out, other, first_channel() + c, y, x, words);
    }
  }

  template <class Sum, class Product>
  USBONE_DEVICE void plainly(Frame frame, const int* corner, Product product,
                             float (&totals)[4][4]) const {
    Sum sums[4][4] = {};
    for (int term = 0; term < steps * kStepTerms; ++term) {
      const int* in = corner + frame(offsets)[term];
      USBONE_UNROLL
      for (int i = 0; i < 16; ++i) {
        const int weight = frame(weights)[weight_index(steps, term, first_channel() + i % 4)];
        sums[i / 4][i % 4] += product(in[within_square(i / 4)], weight);
      }
    }
    USBONE_UNROLL
    for (int i = 0; i < 16; ++i) {
      const Sum sum = sums[i / 4][i % 4];
      totals[i / 4][i % 4] = static_cast<float>(sum);
    }
  }

  /// A lane's two weights for one step.
  struct alignas(8) Halves {
    int word[2];
  };

  /// Fetches all that so many steps need, so as to wait for memory only once, and then sums them.
  template <int Steps>
  USBONE_DEVICE void round(const int* corner, const int (&offset)[kRound], const Halves* weight,
                           int (&sums)[4][2][2]) const {
    int pixels[Steps][4];
    Halves halves[Steps];
    USBONE_UNROLL
    for (int k = 0; k < Steps; ++k) {
      USBONE_UNROLL
      for (int p = 0; p < 4; ++p) pixels[k][p] = corner[offset[k] + within_square(p)];
      halves[k] = weight[k * kWarp];
    }
    USBONE_UNROLL
    for (int k = 0; k < Steps; ++k) {
      USBONE_UNROLL
      for (int i = 0; i < 8; ++i)
        tensor_multiply(sums[i / 2][i % 2], pixels[k][i / 2], halves[k].word[i % 2]);
    }
  }

  USBONE_DEVICE void on_tensor_cores(Frame frame, const int* corner, float (&totals)[4][4]) const {
    const int* own = frame(weights) + weight_index(steps, 0, kChannels * place().layer);
    const Halves* weight = reinterpret_cast<const Halves*>(own) + lane();
    int sums[4][2][2] = {};
    // A pixel's address needs its offset, so offsets are fetched a round early.
    int offset[kRound];
    int next[kRound];
    const auto fetch = [&](int (&into)[kRound], int step) {
      const int* first = frame(offsets) + step * kStepTerms + lane() % kStepTerms;
      USBONE_UNROLL
      for (int k = 0; k < kRound; ++k) into[k] = first[k * kStepTerms];
    };
    fetch(offset, 0);
    int done = 0;
    for (; done + kRound <= steps; done += kRound, weight += kRound * kWarp) {
      fetch(next, done + kRound);
      round<kRound>(corner, offset, weight, sums);
      USBONE_UNROLL
      for (int k = 0; k < kRound; ++k) offset[k] = next[k];
    }
    if (steps - done == 2 * kLeastRound) round<2 * kLeastRound>(corner, offset, weight, sums);
    if (steps - done == kLeastRound) round<kLeastRound>(corner, offset, weight, sums);
    USBONE_UNROLL
    for (int i = 0; i < 16; ++i) {
      const int sum = sums[i / 4][i / 2 % 2][i % 2];
      totals[i / 4][i % 4] = static_cast<float>(sum);
    }
  }

  USBONE_DEVICE void run(Frame frame) const {
    const int across = divide_up(to.most.columns, 2);
    const int count = across * divide_up(to.most.rows, 2);
    const int first = (place().block * kThreads + place().thread) / kWarp * kSquares;
    if (frame.state().rows == 0 || first >= count) return;
    const int square = first + lane() / 4;
    const int y = square / across * 2;
    const int x = square % across * 2;
    const View<int> planes = frame.working(to.level);
    const int* corner = square < count ? planes[y] + x : planes.data;
    float sums[4][4] = {};
    if (first / across * 2 >= planes.rows) {
      // All of the warp's squares lie below this frame's grid, and become zeros.
    } else if (!quantised) {
      plainly<float>(frame, corner, [](int a, int b) { return from_bits(a) * from_bits(b); }, sums);
    } else if (frame.header().tensor_cores == kSound) {
      on_tensor_cores(frame, corner, sums);
    } else {
      plainly<int>(frame, corner, [](int a, int b) { return byte_products(a, b); }, sums);
    }
    finish(frame, planes, y, x, sums);
  }
};

/// Unpacks channels into pixels, through the sigmoid.
/// The GPU computes every tile, and then zeroes the closed ones to agree with the CPU.
struct NetworkOutput {
  static constexpr int kThreads = kBlockThreads;
  struct Gate {
    Offset offset;  ///< Of its plane, in bytes from the frame's State.
    int stride;
    int shift;  ///< From the grid's pixels to its tiles.
  };
  Planes from;
  Image<> to;
  int block;
  Constant<Gate> gates;
  int gate_count;

  USBONE_DEVICE void run(Frame frame) const {
    const View<int> in = frame(from.level);
    const View<float> out = frame(to);
    for_pixels(out.rows, out.columns, [&](int y, int x) {
      const int plane = frame(from.list)[y % block * block + x % block];
      float found = sigmoid(from_bits(in[y / block][x / block + plane * from.level.pitch]));
      for (int i = 0; i < gate_count; ++i) {
        const Gate gate = frame(gates)[i];
        const int* scores = reinterpret_cast<const int*>(frame.own + gate.offset);
        const float score = from_bits(scores[(y >> gate.shift) * gate.stride + (x >> gate.shift)]);
        found = score > 0 ? found : 0;
      }
      out[y][x] = found;
    });
  }
};

}  // namespace usbone::detail::device
