#pragma once
// How kernels find their data. A plan's one allocation, the arena, starts with a Header and the
// constants; then each frame of a batch has a State and its working memory. Launches are fixed,
// so they cover the largest grid, and each kernel reads the actual size from the State.
#include "device.cuh"
#include "portable/forest.hpp"
#include "portable/grid.hpp"

namespace usbone::detail::device {

enum Type { kUint8, kUint16, kInt16, kFloat32, kFloat64 };  // As usbone::PixelType.

/// One of the caller's arrays. Strides are in bytes.
struct Array {
  const char* data;
  Offset frame_stride, row_stride, column_stride, channel_stride;
  int type;
  int channels;
};

/// What changes from one call to the next.
struct Call {
  Array inputs[2];
  char* result;
  Offset result_stride;  ///< From one frame's result to the next.
  int frames;            ///< Any further frames of the batch are idle.
  int has_range;
  float black;
  float gain;
  Geometry geometry;  ///< With its rectangle within the frame.
};

USBONE_DEVICE bool needs_white(const Call& call) {
  return call.has_range == 0 && call.inputs[0].type != kUint8;
}

enum TensorCores { kUnchecked, kSound, kFaulty };

struct Header {
  Call call;
  int tensor_cores;
};

enum Peak {
  // The first six are those of the features.
  kIntensityPeak,
  kLogPeak,
  kShadowPeak,
  kDepthPeak,
  kBorderPeak,
  kCentralityPeak,
  kScorePeak,
  kReflectionPeak,
  kPhasePeak,
  kVaries,
  kBrightest,
  kDarkness,
  kHighest,
  kNegatedLowest,
  kPeakCount,
  kNoPeak = kPeakCount,
};

struct State {
  Field field;
  GridSize upright;  ///< The area at the grid's pitch.
  int rows;          ///< Of the grid. With 0, kernels have nothing to do.
  int columns;
  int peaks[kPeakCount];  ///< As `ordered` floats, which start at 0.
};

/// The start of a segmenter's result. Then come, for each column of the largest grid, a point
/// (row, column), a confidence and a segment's start; and then the probability.
struct Summary {
  Field field;
  int rows;
  int columns;
  int points;
  int segments;
  float lowest;  ///< Of the frame's values, where they were needed.
  float highest;
  int is_float;
  int needs_white;
  int tensor_cores;
  int spare[3];
};

template <class T>
struct View {
  T* data;
  int rows;
  int columns;
  Offset stride;

  USBONE_SHARED T* operator[](int row) const { return data + row * stride; }
  [[nodiscard]] USBONE_SHARED View crop(int top, int left, int height, int width) const {
    return {(*this)[top] + left, height, width, stride};
  }
};

/// How an image's size follows from the grid's.
struct Extent {
  double factor = 1;   ///< Rounded up.
  int patch_side = 0;  ///< If not 0: so many pixels for each of a forest's patches at `factor`.
  int fixed_rows = 0;  ///< If not 0, the size is fixed.
  int fixed_columns = 0;

  [[nodiscard]] USBONE_SHARED int of(int size, int fixed) const {
    if (size == 0) return 0;
    if (fixed > 0) return fixed;
    return patch_side > 0 ? patch_side * patch_count(size, factor) : ceiling(size * factor);
  }
};

/// Read-only data that all frames share.
template <class T>
struct Constant {
  Offset offset = 0;
};

/// A stack of images of one frame.
template <class T = float>
struct Image {
  Offset offset = 0;  ///< In bytes, from the frame's State or from its result.
  Offset pitch = 0;   ///< Elements from one layer to the next.
  int stride = 0;
  bool in_result = false;
  Extent extent;

  [[nodiscard]] USBONE_SHARED Image layer(int index) const {
    Image image = *this;
    image.offset += index * pitch * static_cast<Offset>(sizeof(T));
    return image;
  }
};

/// One frame of a batch, as a kernel sees it.
struct Frame {
  char* arena;
  char* own;

  [[nodiscard]] USBONE_DEVICE Header& header() const { return *reinterpret_cast<Header*>(arena); }
  [[nodiscard]] USBONE_DEVICE State& state() const { return *reinterpret_cast<State*>(own); }
  [[nodiscard]] USBONE_DEVICE bool idle() const { return place().frame >= header().call.frames; }
  [[nodiscard]] USBONE_DEVICE char* result() const {
    return header().call.result + place().frame * header().call.result_stride;
  }
  [[nodiscard]] USBONE_DEVICE float peak(int which) const {
    return from_ordered(state().peaks[which]);
  }
  /// The whole warp must call it.
  USBONE_DEVICE void raise_peak(int which, float value) const {
    if (which != kNoPeak) raise(&state().peaks[which], value);
  }

  template <class T>
  USBONE_DEVICE const T* operator()(Constant<T> constant) const {
    return reinterpret_cast<const T*>(arena + constant.offset);
  }

  template <class T>
  USBONE_DEVICE View<T> operator()(const Image<T>& image, int layer = 0) const {
    return view(image.in_result ? result() : own, image, layer);
  }

  /// An image that is not in the result. The compiler then knows that it is in global memory.
  template <class T>
  [[nodiscard]] USBONE_DEVICE View<T> working(const Image<T>& image) const {
    return view(own, image, 0);
  }

  template <class T>
  USBONE_DEVICE View<T> view(char* start, const Image<T>& image, int layer) const {
    return {reinterpret_cast<T*>(start + image.offset) + layer * image.pitch,
            image.extent.of(state().rows, image.extent.fixed_rows),
            image.extent.of(state().columns, image.extent.fixed_columns), image.stride};
  }

  /// One value of one of the caller's arrays.
  [[nodiscard]] USBONE_DEVICE float read(const Array& array, int y, int x, int channel) const {
    const char* at = array.data + place().frame * array.frame_stride + y * array.row_stride +
                     x * array.column_stride + channel * array.channel_stride;
    switch (array.type) {
      case kUint8: return *reinterpret_cast<const unsigned char*>(at);
      case kUint16: return *reinterpret_cast<const unsigned short*>(at);
      case kInt16: return *reinterpret_cast<const short*>(at);
      case kFloat32: return *reinterpret_cast<const float*>(at);
      default: return static_cast<float>(*reinterpret_cast<const double*>(at));
    }
  }
};

/// The first argument of every kernel.
struct Arena {
  char* start;
  Offset first_frame;
  Offset frame_bytes;

  [[nodiscard]] USBONE_DEVICE Frame frame() const {
    return {start, start + first_frame + place().frame * frame_bytes};
  }
};

/// Shares `count` items among all threads of a layer.
template <class Body>
USBONE_DEVICE void for_items(int count, Body body) {
  const Place at = place();
  for (int i = at.block * at.threads + at.thread; i < count; i += at.blocks * at.threads) body(i);
}

template <class Body>
USBONE_DEVICE void for_pixels(int rows, int columns, Body body) {
  for_items(rows * columns, [&](int i) { body(i / columns, i % columns); });
}

/// Shares `count` items among the threads of one block.
template <class Body>
USBONE_DEVICE void block_for(int count, Body body) {
  for (int i = place().thread; i < count; i += place().threads) body(i);
}

/// A kernel is a struct of its arguments, with a `run(Frame)` and a block size, `kThreads`.
/// Most have this one.
inline constexpr int kBlockThreads = 256;

}  // namespace usbone::detail::device
