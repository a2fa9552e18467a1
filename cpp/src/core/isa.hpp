#pragma once
#include <cstdint>

// Each *_simd.cpp file is compiled once for each instruction set, and instantiates a class
// template of static functions for it. USBONE_DISPATCH picks the instance to call.
// Only the convolution has an instance for avx512vnni.
namespace usbone::detail {

enum class Isa : std::uint8_t { baseline, avx2, avx512, avx512vnni };

Isa active_isa();

}  // namespace usbone::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#ifdef USBONE_X86
#define USBONE_DISPATCH(Kernels, function)                       \
  (active_isa() >= Isa::avx512 ? &Kernels<Isa::avx512>::function \
   : active_isa() == Isa::avx2 ? &Kernels<Isa::avx2>::function   \
                               : &Kernels<Isa::baseline>::function)
#else
#define USBONE_DISPATCH(Kernels, function) (&Kernels<Isa::baseline>::function)
#endif
// NOLINTEND(bugprone-macro-parentheses)
