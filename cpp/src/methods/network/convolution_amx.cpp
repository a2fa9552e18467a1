// The 8-bit convolution on Intel's AMX, which multiplies a 16 x 16 matrix of words, channels by
// terms, with another, terms by pixels. A strip of a plane is a row of the second just as it lies.
#include "methods/network/convolution_simd.hpp"

namespace usbone::detail {
namespace {

constexpr int kMatrixWords = kMatrixSide * kMatrixSide;
constexpr int kMatrixBlocks = kMatrixSide / kChannelBlock;
constexpr std::ptrdiff_t kRowBytes = std::ptrdiff_t{4} * kMatrixSide;
constexpr int kCachedWeights = 4096;  // Words that fit the first-level cache beside the pixels.
static_assert(kStripWords == kMatrixSide && kLanes == kStripWords);

// Registers 0 to 3 hold sums, by group of channels and then by strip.
constexpr int kWeights = 4;
constexpr int kPixels = 6;

// GCC 12's intrinsics do not tell the compiler which memory they touch.
template <int Register>
USBONE_INLINE void load_matrix(const void* from) {
  __asm__ volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(kRowBytes), "i"(Register)
                   : "memory");
}

/// As `load_matrix`, but with `passing` it pushes nothing out of the first-level cache.
template <int Register>
USBONE_INLINE void load_matrix(const void* from, bool passing) {
  if (!passing) return load_matrix<Register>(from);
  __asm__ volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(kRowBytes), "i"(Register)
                   : "memory");
}

template <int Register>
USBONE_INLINE void store_matrix(void* to) {
  __asm__ volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(kRowBytes), "i"(Register)
                   : "memory");
}

template <int Register>
USBONE_INLINE void clear_matrix() {
  __asm__ volatile("tilezero %%tmm%c0" ::"i"(Register));
}

template <int Group, int Strip>
USBONE_INLINE void add_product() {
  __asm__ volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(2 * Group + Strip),
                   "i"(kWeights + Group), "i"(kPixels + Strip));
}

/// While it lives, the thread's eight registers are whole matrices. Then they are released, so
/// that the system need not save them whenever it switches threads.
struct Registers {
  Registers() {
    static constexpr struct alignas(64) {
      std::uint8_t palette[16] = {1};
      std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } kShapes;
    __asm__ volatile("ldtilecfg %0" ::"m"(kShapes));
  }
  Registers(const Registers&) = delete;
  Registers& operator=(const Registers&) = delete;
  ~Registers() { __asm__ volatile("tilerelease"); }
};

/// Copies each term of a strip to a row of its own. Spare rows meet weights of 0.
void gather_terms(const Convolution& convolution, int start, float* rows) {
  const float* origin = convolution.level.first_plane + start;
  const std::ptrdiff_t* offsets = convolution.offsets;
  const int terms = convolution.terms;
#pragma GCC unroll 9
  for (int term = 0; term < terms; ++term)
    store(rows + term * kStripWords, load(origin + offsets[term]));
}

/// `Groups` groups of 16 channels for `Strips` strips.
template <int Groups, int Strips>
void multiply(const Convolution& convolution, int block, const int* starts, const float* pixels,
              std::ptrdiff_t words) {
  const std::uint32_t* weights = convolution.matrices + block / kMatrixBlocks * words;
  const bool passing = convolution.terms * convolution.blocks * kChannelBlock > kCachedWeights;
  clear_matrix<0>();
  if constexpr (Strips == 2) clear_matrix<1>();
  if constexpr (Groups == 2) clear_matrix<2>();
  if constexpr (Groups == 2 && Strips == 2) clear_matrix<3>();
  for (std::ptrdiff_t at = 0; at < words; at += kMatrixWords) {
    load_matrix<kWeights>(weights + at, passing);
    load_matrix<kPixels>(pixels + at);
    add_product<0, 0>();
    if constexpr (Strips == 2) {
      load_matrix<kPixels + 1>(pixels + words + at);
      add_product<0, 1>();
    }
    if constexpr (Groups == 2) {
      load_matrix<kWeights + 1>(weights + words + at, passing);
      add_product<1, 0>();
      if constexpr (Strips == 2) add_product<1, 1>();
    }
  }
  Ints sums[Strips][Groups * kMatrixSide];
  store_matrix<0>(sums[0]);
  if constexpr (Strips == 2) store_matrix<1>(sums[1]);
  if constexpr (Groups == 2) store_matrix<2>(sums[0] + kMatrixSide);
  if constexpr (Groups == 2 && Strips == 2) store_matrix<3>(sums[1] + kMatrixSide);

  for (int b = 0; b < min(Groups * kMatrixBlocks, convolution.blocks - block); ++b) {
    finish<Strips>(convolution, block + b, starts,
                   [&](int strip, int c) { return sums[strip][b * kChannelBlock + c]; });
  }
}

}  // namespace

template <Isa I>
void ConvolutionKernels<I>::convolve(const Convolution& convolution, int first, int last,
                                     float* scratch) {
  const Registers registers;
  const int parts = divide_up(convolution.blocks, kMatrixItem.blocks);
  const std::ptrdiff_t words =
      std::ptrdiff_t{round_up(convolution.terms, kMatrixSide)} * kStripWords;
  for (int item = first; item < last; ++item) {
    const int strip = item / parts * kMatrixItem.strips;
    const int strips = min(kMatrixItem.strips, convolution.strips.count - strip);
    const int* starts = convolution.strips.starts + strip;
    const int block = item % parts * kMatrixItem.blocks;
    if (block == 0 || item == first) {
      for (int i = 0; i < strips; ++i) gather_terms(convolution, starts[i], scratch + i * words);
    }
    const auto kernel = convolution.blocks - block > kMatrixBlocks
                            ? (strips == 2 ? multiply<2, 2> : multiply<2, 1>)
                            : (strips == 2 ? multiply<1, 2> : multiply<1, 1>);
    kernel(convolution, block, starts, scratch, words);
  }
}

template struct ConvolutionKernels<Isa::amx>;

}  // namespace usbone::detail
