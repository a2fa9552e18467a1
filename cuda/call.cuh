#pragma once
// Starting a call, and reading the caller's arrays.
#include "memory.cuh"

namespace usbone::detail::device {

/// Starts a call. It is the only launch whose arguments change, so the others can be a graph.
struct Begin {
  static constexpr int kThreads = kWarp;
  Call call;
  int rows;  ///< The grid's size, unless FindField is to find it.
  int columns;

  USBONE_DEVICE void run(Frame frame) const {
    const bool busy = place().frame < call.frames;
    if (lane() == 0) frame.state() = {{}, {}, busy ? rows : 0, busy ? columns : 0, {}};
    if (place().frame != 0) return;
    if (lane() == 0) frame.header().call = call;
    if (shuffle(frame.header().tensor_cores, 0) == kUnchecked) check_tensor_cores(frame.header());
  }

  /// No test without a GPU can prove which lane holds what, so each card is asked once.
  static USBONE_DEVICE void check_tensor_cores(Header& header) {
    const auto word = [](int seed) { return static_cast<int>((seed + 1) * 2654435761U); };
    int sums[2] = {lane(), -lane()};
    tensor_multiply(sums, word(lane()), word(kWarp + lane()));
    for (int k = 0; k < 8; ++k) {
      const int row = 2 * (lane() % 4) + k / 4;
      sums[k / 4] -= byte_products(word(lane() / 4 * 4 + k % 4), word(kWarp + 4 * row + k % 4));
    }
    const bool wrong = sync_any(sums[0] != lane() || sums[1] != -lane());
    if (lane() == 0) header.tensor_cores = wrong ? kFaulty : kSound;
  }
};

/// Copies each channel of an input to a layer of an image.
struct Import {
  static constexpr int kThreads = kBlockThreads;
  int input;
  Image<> to;

  USBONE_DEVICE void run(Frame frame) const {
    const Array array = frame.header().call.inputs[input];
    const View<float> out = frame(to, place().layer);
    for_pixels(out.rows, out.columns,
               [&](int y, int x) { out[y][x] = frame.read(array, y, x, place().layer); });
  }
};

}  // namespace usbone::detail::device
