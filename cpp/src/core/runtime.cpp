#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <usbone/runtime.hpp>

#include "core/check.hpp"
#include "core/isa.hpp"

#ifdef USBONE_X86
#include <cpuid.h>
#endif
#ifdef __linux__
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace usbone {
namespace detail {
namespace {

constexpr std::array kIsaNames{"baseline", "dotprod",    "avx2", "avxvnni",
                               "avx512",   "avx512vnni", "amx"};

// Linux keeps AMX's registers from a process until it asks for them with arch_prctl. See "Using
// XSTATE features in user space applications" in the kernel's documentation.
enum class AmxCall : std::uint16_t { supported = 0x1021, permitted = 0x1022, request = 0x1023 };

bool ask_system([[maybe_unused]] AmxCall call) {
#if defined(USBONE_X86) && defined(__linux__)
  constexpr unsigned long kTileData = 18;
  const auto code = static_cast<long>(call);
  if (call == AmxCall::request) return syscall(SYS_arch_prctl, code, kTileData) == 0;
  std::uint64_t features = 0;
  return syscall(SYS_arch_prctl, code, &features) == 0 && (features >> kTileData & 1) != 0;
#else
  return false;
#endif
}

#ifdef USBONE_X86
/// CPUID's leaf 7, for the features that Clang 14 cannot name.
struct ExtendedFeatures {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  explicit ExtendedFeatures(unsigned part) { __get_cpuid_count(7, part, &eax, &ebx, &ecx, &edx); }
};
#endif

bool processor_has(Isa isa) {
#ifdef USBONE_X86
  constexpr unsigned kAvxVnni = 1U << 4;
  constexpr unsigned kAmxTileAndInt8 = 3U << 24;
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  const bool avx512vnni = avx512 && __builtin_cpu_supports("avx512vnni");
  if (isa == Isa::avx2) return avx2;
  if (isa == Isa::avxvnni) return avx2 && (ExtendedFeatures(1).eax & kAvxVnni) != 0;
  if (isa == Isa::avx512) return avx512;
  if (isa == Isa::avx512vnni) return avx512vnni;
  if (isa == Isa::amx) {
    return avx512vnni && (ExtendedFeatures(0).edx & kAmxTileAndInt8) == kAmxTileAndInt8 &&
           ask_system(AmxCall::supported);
  }
#elif defined(USBONE_ARM64) && defined(__ARM_FEATURE_DOTPROD)  // As on all of Apple's.
  if (isa == Isa::dotprod) return true;
#elif defined(USBONE_ARM64) && defined(__linux__)
  if (isa == Isa::dotprod) return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#endif
  return isa == Isa::baseline;
}

/// The best that the processor has and USBONE_ISA allows.
Isa choose_isa() {
  Isa isa = Isa::amx;
  const char* wanted = std::getenv("USBONE_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (wanted != nullptr && *wanted != '\0') {
    const auto* found = std::find(kIsaNames.begin(), kIsaNames.end(), std::string_view(wanted));
    if (found == kIsaNames.end()) {
      fail("USBONE_ISA must be baseline, dotprod, avx2, avxvnni, avx512, avx512vnni or amx, got '",
           wanted, "'");
    }
    isa = static_cast<Isa>(found - kIsaNames.begin());
    if (isa == Isa::amx) ask_system(AmxCall::request);  // To name it is to ask for it.
  }
  while (!processor_has(isa)) isa = static_cast<Isa>(static_cast<int>(isa) - 1);
  return isa;
}

Isa chosen_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

}  // namespace

Isa active_isa() { return std::min(chosen_isa(), Isa::avx512vnni); }
bool amx_possible() { return chosen_isa() == Isa::amx; }
bool amx_enabled() { return amx_possible() && ask_system(AmxCall::permitted); }

}  // namespace detail

const char* version() { return USBONE_VERSION; }

const char* instruction_set() {
  using namespace detail;
  return kIsaNames[static_cast<std::size_t>(amx_enabled() ? Isa::amx : active_isa())];
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < detail::kIsaNames.size(); ++i) {
    if (detail::processor_has(static_cast<detail::Isa>(i)))
      names.emplace_back(detail::kIsaNames[i]);
  }
  return names;
}

bool enable_amx() { return detail::amx_possible() && detail::ask_system(detail::AmxCall::request); }

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace usbone
