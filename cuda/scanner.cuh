#pragma once
// Scans for the field finder with a whole block, every thread of which gets the same answers.
// portable/area.hpp describes the calls.
#include "memory.cuh"
#include "portable/area.hpp"

namespace usbone::detail::device {

class BlockScanner {
 public:
  static constexpr int kThreads = 512;
  static constexpr int kLinesAtOnce = 16;

  /// `cell` lies in shared memory.
  explicit USBONE_DEVICE BlockScanner(int* cell) : cell_(cell) {}

  template <class Body>
  static USBONE_DEVICE void each(int count, Body body) {
    sync_block();
    for (int i = place().thread; i < count; i += kThreads) body(i);
    sync_block();
  }

  template <class Body>
  static USBONE_DEVICE void each(int rows, int columns, Body body) {
    each(rows * columns, [&](int i) { body(i / columns, i % columns); });
  }

  template <class Term>
  [[nodiscard]] USBONE_DEVICE int total(int count, Term term) const {
    int own = 0;
    for (int i = place().thread; i < count; i += kThreads) own += term(i);
    return gather(0, own, [](int* at, int part) { atomic_add(at, part); });
  }

  template <class Term>
  [[nodiscard]] USBONE_DEVICE int greatest(int count, Term term) const {
    int own = 0;
    for (int i = place().thread; i < count; i += kThreads) own = max(own, term(i));
    return gather(0, own, [](int* at, int value) { atomic_max(at, value); });
  }

  template <class Term>
  static USBONE_DEVICE void totals(int groups, int count, Term term, int* out) {
    each(groups, [&](int group) { out[group] = 0; });
    const Share share(groups);
    int own = 0;
    for (int i = share.first; share.works && i < count; i += share.stride)
      own += term(share.group, i);
    if (own != 0) atomic_add(out + share.group, own);
    sync_block();
  }

  template <class Test>
  static USBONE_DEVICE void firsts(int groups, int count, Test test, int* out) {
    each(groups, [&](int group) { out[group] = count; });
    const Share share(groups);
    // Another thread's find ends the search early.
    for (int i = share.first; share.works && i < fresh(out + share.group); i += share.stride) {
      if (test(share.group, i)) atomic_min(out + share.group, i);
    }
    sync_block();
  }

  /// A warp reads along each row.
  [[nodiscard]] USBONE_DEVICE int blank_rows(View<unsigned char> image) const {
    return first_live(image.rows, image.columns, place().thread / kWarp, kWarps, lane(), kWarp,
                      [&](int y, int x) { return image[y][x]; });
  }

  /// A warp reads across the columns.
  [[nodiscard]] USBONE_DEVICE int blank_columns(View<unsigned char> image, bool from_right) const {
    return first_live(
        image.columns, image.rows, lane(), kWarp, place().thread / kWarp, kWarps,
        [&](int x, int y) { return image[y][from_right ? image.columns - 1 - x : x]; });
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;

  /// A thread's items, where each of at most kThreads groups has as many threads.
  struct Share {
    int group;
    int first;
    int stride;
    bool works;

    explicit USBONE_DEVICE Share(int groups)
        : group(place().thread % groups),
          first(place().thread / groups),
          stride(kThreads / groups),
          works(first < stride) {}
  };

  template <class Atomic>
  USBONE_DEVICE int gather(int start, int value, Atomic atomic) const {
    if (place().thread == 0) *cell_ = start;
    sync_block();
    if (value != start) atomic(cell_, value);
    sync_block();
    const int result = *cell_;
    sync_block();
    return result;
  }

  /// The first of `lines` lines of `length` pixels that is not blank. This thread has every
  /// `line_stride`th line from `own_line`, and on it every `stride`th pixel from `own_pixel`.
  template <class Pixel>
  USBONE_DEVICE int first_live(int lines, int length, int own_line, int line_stride, int own_pixel,
                               int stride, Pixel pixel) const {
    constexpr int kAhead = 8;  // Loads that wait together.
    const int level = pixel(0, 0);
    for (int first = 0; first < lines; first += line_stride) {
      const int line = min(first + own_line, lines - 1);
      int contrast = 0;
      for (int i = own_pixel; i < length && contrast <= kBorderTolerance; i += kAhead * stride) {
        USBONE_UNROLL
        for (int k = 0; k < kAhead; ++k) {
          contrast = max(contrast, difference(pixel(line, min(i + k * stride, length - 1)), level));
        }
      }
      if (!sync_any(contrast > kBorderTolerance)) continue;
      return gather(lines, contrast > kBorderTolerance ? line : lines,
                    [](int* at, int value) { atomic_min(at, value); });
    }
    return lines;
  }

  int* cell_;
};

}  // namespace usbone::detail::device
