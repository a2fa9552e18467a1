#pragma once
#include <cstdint>

// Each *_simd.cpp file is compiled once for each width of vector, and instantiates a class
// template of static functions for it. USBONE_DISPATCH picks the instance to call. The other
// instruction sets add only products of bytes, so only the convolution has instances for them.
namespace usbone::detail {

/// Slowest first. A processor may lack one and have the next.
enum class Isa : std::uint8_t { baseline, dotprod, avx2, avxvnni, avx512, avx512vnni, amx };

/// The instruction set of the vectors. It is never `amx`, which a process may gain at any time.
Isa active_isa();

/// Whether the processor and the system have AMX, and USBONE_ISA does not rule it out.
bool amx_possible();

/// Whether, besides, this process may use it. It asks the system, so it is not for every frame.
bool amx_enabled();

/// Whether one instruction adds four products of bytes to a 32-bit sum.
constexpr bool has_byte_products(Isa isa) {
  return isa == Isa::dotprod || isa == Isa::avxvnni || isa >= Isa::avx512vnni;
}

}  // namespace usbone::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#ifdef USBONE_X86
#define USBONE_DISPATCH(Kernels, function)                       \
  (active_isa() >= Isa::avx512 ? &Kernels<Isa::avx512>::function \
   : active_isa() >= Isa::avx2 ? &Kernels<Isa::avx2>::function   \
                               : &Kernels<Isa::baseline>::function)
#else
#define USBONE_DISPATCH(Kernels, function) (&Kernels<Isa::baseline>::function)
#endif
// NOLINTEND(bugprone-macro-parentheses)
