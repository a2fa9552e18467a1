#pragma once
// The convolution of winograd.hpp. Each lane is a square, and a vector takes the next squares of
// the list from whichever rows they lie in. So narrow levels and small open areas fill it too.
#include "core/lanes_simd.hpp"
#include "methods/network/convolution_simd.hpp"
#include "methods/network/winograd.hpp"

namespace usbone::detail {
namespace {

constexpr int kGroupVectors = kVectorItem.strips * kStripWords / kLanes;

/// The lanes of a vector that lie in one run. Their squares span two vectors of words in each row,
/// and each mask has a bit for each of those words.
struct Piece {
  std::ptrdiff_t at;  ///< Where the square of lane 0 would start, if it lay in that run.
  std::uint32_t own;
  std::uint32_t in_image[2];  ///< For the squares' upper row, and their lower one.
};

struct Pieces {
  Piece pieces[kLanes];
  int count;

  /// For the squares from number `first`.
  void find(const Level& level, const SquareList& squares, int first) {
    const auto bits = [](int begin, int end) {
      return static_cast<std::uint32_t>((std::uint64_t{1} << end) - (std::uint64_t{1} << begin));
    };
    const SquareRun* run = squares.runs;
    for (int left = squares.run_count; left > 1; left -= left / 2) {
      if (run[left / 2].first <= first) run += left / 2;
    }
    count = 0;
    for (; run->first < min(first + kLanes, squares.count); ++run) {
      const int x = run->x + 2 * (first - run->first);
      const std::uint32_t own =
          bits(2 * max(run->first - first, 0), 2 * min(run[1].first - first, kLanes));
      const std::uint32_t inside = own & bits(max(-x, 0), min(level.columns - x, 2 * kLanes));
      pieces[count++] = {std::ptrdiff_t{run->y} * level.stride + x,
                         own,
                         {run->y >= 0 ? inside : 0, run->y + 1 < level.rows ? inside : 0}};
    }
  }
};

/// B' times four values, which lie `Stride` apart.
template <int Stride>
USBONE_INLINE void transform_line(Bytes* line) {
  const Bytes a = line[0], b = line[Stride], c = line[2 * Stride], d = line[3 * Stride];
  line[0] = a - c;
  line[Stride] = b + c;
  line[2 * Stride] = c - b;
  line[3 * Stride] = b - d;
}

/// Writes one vector of transformed patches, for each place and input plane. A pixel that is stale
/// or outside the image reaches only the results that the plain convolution would take it to.
[[gnu::noinline]] void transform_patches(const Convolution& convolution, const Pieces& pieces,
                                         Ints* patches) {
  const std::ptrdiff_t stride = convolution.level.stride;
  const std::ptrdiff_t planes = convolution.terms / 9;
  for (std::ptrdiff_t plane = 0; plane < planes; ++plane) {
    const float* corner = convolution.level.first_plane + convolution.offsets[9 * plane];
    // For each row: two vectors from the patches' first column, and two from their third.
    const auto source = [&](const Piece& piece, int i) {
      return corner + piece.at + i / 4 * stride + i / 2 % 2 * 2 + i % 2 * kLanes;
    };
    Floats words[kPlaces];
    USBONE_UNROLL
    for (int i = 0; i < kPlaces; ++i) words[i] = load(source(pieces.pieces[0], i));
    for (int p = 1; p < pieces.count; ++p) {
      const Piece& piece = pieces.pieces[p];
      USBONE_UNROLL
      for (int i = 0; i < kPlaces; ++i) {
        words[i] = load_lanes(source(piece, i), piece.own >> i % 2 * kLanes, words[i]);
      }
    }
    Bytes patch[kPlaces];
    USBONE_UNROLL
    for (int i = 0; i < kPlaces; i += 2) {
      patch[i] = Bytes(every_other<0>(words[i], words[i + 1]));
      patch[i + 1] = Bytes(every_other<1>(words[i], words[i + 1]));
    }
    USBONE_UNROLL
    for (int y = 0; y < 4; ++y) transform_line<1>(patch + 4 * y);
    USBONE_UNROLL
    for (int x = 0; x < 4; ++x) transform_line<4>(patch + x);
    USBONE_UNROLL
    for (int place = 0; place < kPlaces; ++place) {
      patches[(place * planes + plane) * kGroupVectors] =
          Ints(patch[place] + static_cast<std::uint8_t>(patch_offset(place)));
    }
  }
}

/// A' times four sums, which lie `Stride` apart. The middle two are both even or both odd.
template <int Stride>
USBONE_INLINE void untransform_line(const Ints* line, Ints& first, Ints& second) {
  const Ints half = (line[Stride] + line[2 * Stride]) >> 1;
  first = line[0] + half;
  second = half - line[2 * Stride] - line[3 * Stride];
}

/// From the sums of one block of channels, whose places lie `Stride` apart, to their plane.
template <int Stride>
USBONE_INLINE void finish_squares(const Convolution& convolution, int block, const Pieces& pieces,
                                  const Ints* sums) {
  Floats values[4][kChannelBlock];  // By pixel of the square.
  USBONE_UNROLL
  for (int c = 0; c < kChannelBlock; ++c) {
    Ints columns[2][4];
    Ints square[4];
    USBONE_UNROLL
    for (int y = 0; y < 4; ++y) {
      untransform_line<Stride>(sums + 4 * y * Stride + c, columns[0][y], columns[1][y]);
    }
    USBONE_UNROLL
    for (int x = 0; x < 2; ++x) untransform_line<1>(columns[x], square[x], square[2 + x]);
    const float gain = convolution.gains[block * kChannelBlock + c];
    const float bias = convolution.biases[block * kChannelBlock + c];
    USBONE_UNROLL
    for (int i = 0; i < 4; ++i) values[i][c] = to_floats(square[i]) * gain + bias;
  }
  Floats rows[2][2];
  USBONE_UNROLL
  for (int y = 0; y < 2; ++y) {
    const auto left = Floats(saturated_bytes(values[2 * y], convolution.ceiling));
    const auto right = Floats(saturated_bytes(values[2 * y + 1], convolution.ceiling));
    rows[y][0] = interleave<0>(left, right);
    rows[y][1] = interleave<1>(left, right);
  }
  float* plane = convolution.level.row(convolution.to.planes[block], 0);
  const std::ptrdiff_t stride = convolution.level.stride;
  for (int p = 0; p < pieces.count; ++p) {
    const Piece piece = pieces.pieces[p];
    USBONE_UNROLL
    for (int i = 0; i < 4; ++i) {
      store_lanes(plane + piece.at + i / 2 * stride + i % 2 * kLanes,
                  piece.in_image[i / 2] >> i % 2 * kLanes, rows[i / 2][i % 2]);
    }
  }
}

/// `Blocks` blocks of channels for `Vectors` vectors of squares.
template <int Blocks, int Vectors>
[[gnu::noinline]] void make_squares(const Convolution& convolution, int block, const Pieces* pieces,
                                    const Ints* patches) {
  constexpr int kChannels = Blocks * kChannelBlock;
  const int planes = convolution.terms / 9;
  const std::ptrdiff_t block_words = std::ptrdiff_t{planes + 1} * kPlaces * kChannelBlock;
  const std::uint32_t* weights = convolution.winograd_weights + block * block_words;
  Ints all_sums[kPlaces * Vectors * kChannels];
  for (int place = 0; place < kPlaces; ++place) {
    Ints sums[Vectors][kChannels];
    USBONE_UNROLL
    for (int c = 0; c < kChannels; ++c) {
      const std::uint32_t* start = weights + c / kChannelBlock * block_words + c % kChannelBlock;
      USBONE_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v][c] = load<std::int32_t>(start) - Ints{};
    }
    const Ints* const last = patches + std::ptrdiff_t{planes} * kGroupVectors;
    do {
      weights += kChannelBlock;
      USBONE_UNROLL
      for (int c = 0; c < kChannels; ++c) {
        const std::uint32_t* own = weights + c / kChannelBlock * block_words;
        USBONE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          sums[v][c] = add_byte_products(sums[v][c], patches[v], own, c % kChannelBlock);
        }
      }
    } while ((patches += kGroupVectors) != last);
    weights += kChannelBlock;
    USBONE_UNROLL
    for (int i = 0; i < Vectors * kChannels; ++i) {
      all_sums[place * Vectors * kChannels + i] = sums[i / kChannels][i % kChannels];
    }
  }
  for (int v = 0; v < Vectors; ++v) {
    for (int b = 0; b < Blocks; ++b) {
      finish_squares<Vectors * kChannels>(convolution, block + b, pieces[v],
                                          all_sums + v * kChannels + b * kChannelBlock);
    }
  }
}

template <int Blocks>
void make_group(const Convolution& convolution, int block, const Pieces* pieces,
                const Ints* patches, int vectors) {
  for (int v = 0; v < vectors; v += kVectorsInRegisters) {
    const auto kernel = vectors - v == 1   ? make_squares<Blocks, 1>
                        : vectors - v == 2 ? make_squares<Blocks, 2>
                                           : make_squares<Blocks, kVectorsInRegisters>;
    kernel(convolution, block, pieces + v, patches + v);
  }
}

void convolve_squares(const Convolution& convolution, int first, int last, float* scratch) {
  const int parts = divide_up(convolution.blocks, kVectorItem.blocks);
  auto* patches = reinterpret_cast<Ints*>(scratch);
  Pieces pieces[kGroupVectors];
  for (int item = first; item < last; ++item) {
    const int square = item / parts * kGroupVectors * kLanes;
    const int vectors = min(kGroupVectors, divide_up(convolution.squares.count - square, kLanes));
    const int block = item % parts * kVectorItem.blocks;
    for (int v = 0; v < vectors && (block == 0 || item == first); ++v) {
      pieces[v].find(convolution.level, convolution.squares, square + v * kLanes);
      transform_patches(convolution, pieces[v], patches + v);
    }
    const int blocks = min(kVectorItem.blocks, convolution.blocks - block);
    if (blocks == kBlocksInRegisters) {
      make_group<kBlocksInRegisters>(convolution, block, pieces, patches, vectors);
      continue;
    }
    for (int b = block; b < block + blocks; ++b) {
      make_group<1>(convolution, b, pieces, patches, vectors);
    }
  }
}

}  // namespace
}  // namespace usbone::detail
