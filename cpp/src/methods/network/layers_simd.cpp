#include "core/bytes_simd.hpp"
#include "core/lanes_simd.hpp"
#include "core/maths_simd.hpp"
#include "methods/network/layers.hpp"

// Rows are made in the scratch and then copied, since whole vectors would overwrite the zeros
// between them.
namespace usbone::detail {
namespace {

void put_row(const Level& level, int plane, int y, const float* line) {
  std::memcpy(level.row(plane, y), line, level.columns * sizeof(float));
}

}  // namespace

template <Isa I>
void LayerKernels<I>::input(In image, float gain, bool root, int block, bool quantised,
                            const Level& level, PlaneList to, Rows rows, float* scratch) {
  const int stride = round_up(level.columns, kTile);
  const auto pixels = [&](int y, int x) {
    if (y >= image.rows || x >= image.columns) return Floats{};
    const Floats value = clamp(load(image[y] + x) * gain, splat(0), splat(1));
    return first_lanes(root ? sqrt(value) : value, image.columns - x, 0);
  };
  for (int y = rows.begin; y < rows.end; ++y) {
    for (int x = 0; x < level.columns; x += kLanes) {
      Floats channels[4] = {};
      if (block == 1) channels[0] = pixels(y, x);
      for (int dy = 0; block == 2 && dy < 2; ++dy) {
        const Floats left = pixels(2 * y + dy, 2 * x);
        const Floats right = pixels(2 * y + dy, 2 * x + kLanes);
        channels[2 * dy] = every_other<0>(left, right);
        channels[2 * dy + 1] = every_other<1>(left, right);
      }
      Ints word{};
      for (int c = 0; c < 4; ++c) word |= truncate(channels[c] * 255 + 0.5F) << 8 * c;
      if (quantised) channels[0] = Floats(word);
      for (int c = 0; c < to.count; ++c) store(scratch + c * stride + x, channels[c]);
    }
    for (int c = 0; c < to.count; ++c) put_row(level, to.planes[c], y, scratch + c * stride);
  }
}

// No activation is negative, so the zeros past an odd size never win.
template <Isa I>
void LayerKernels<I>::pool(const Level& large, PlaneList from, const Level& small, PlaneList to,
                           bool quantised, Rows rows, float* scratch) {
  const auto larger = [quantised](Floats a, Floats b) {
    return quantised ? Floats(max(Bytes(a), Bytes(b))) : max(a, b);
  };
  for (int i = 0; i < from.count; ++i) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const float* upper = large.row(from.planes[i], 2 * y);
      const float* lower = upper + large.stride;
      for (int x = 0; x < small.columns; x += kLanes) {
        const Floats left = larger(load(upper + 2 * x), load(lower + 2 * x));
        const Floats right = larger(load(upper + 2 * x + kLanes), load(lower + 2 * x + kLanes));
        store(scratch + x, larger(every_other<0>(left, right), every_other<1>(left, right)));
      }
      put_row(small, to.planes[i], y, scratch);
    }
  }
}

template <Isa I>
void LayerKernels<I>::upsample(const Level& small, PlaneList from, const Level& large, PlaneList to,
                               Rows rows, float* scratch) {
  for (int i = 0; i < from.count; ++i) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const float* source = small.row(from.planes[i], y / 2);
      for (int x = 0; x < small.columns && (y % 2 == 0 || y == rows.begin); x += kLanes) {
        const Floats words = load(source + x);
        store(scratch + 2 * x, interleave<0>(words, words));
        store(scratch + 2 * x + kLanes, interleave<1>(words, words));
      }
      put_row(large, to.planes[i], y, scratch);
    }
  }
}

template <Isa I>
void LayerKernels<I>::output(const Level& level, PlaneList from, int block, Out probability, int y,
                             int begin, int end) {
  const float* even = level.row(from.planes[y % block * block], y / block);
  const float* odd = level.row(from.planes[y % block * block + block - 1], y / block);
  for (int x = begin / kLanes * kLanes; x < end; x += kLanes) {
    const Floats logits =
        block == 1 ? load(even + x) : interleave<0>(load(even + x / 2), load(odd + x / 2));
    // The other lanes may hold stale bytes, which as floats are often denormal, and so slow.
    const Ints wanted = (lane_index() >= begin - x) & (lane_index() < end - x);
    const Floats found = sigmoid(Floats(Ints(logits) & wanted));
    store(probability[y] + x, wanted ? found : load(probability[y] + x));
  }
}

template struct LayerKernels<kIsa>;

}  // namespace usbone::detail
