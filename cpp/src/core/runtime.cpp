#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <usbone/runtime.hpp>

#include "core/check.hpp"
#include "core/isa.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace usbone {
namespace detail {
namespace {

constexpr std::array kIsaNames{"baseline", "avx2", "avx512", "avx512vnni"};

Isa best_isa() {
#ifdef USBONE_X86
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (!wide) return Isa::avx2;
    return __builtin_cpu_supports("avx512vnni") ? Isa::avx512vnni : Isa::avx512;
  }
#endif
  return Isa::baseline;
}

Isa choose_isa() {
  const char* wanted = std::getenv("USBONE_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (wanted == nullptr || *wanted == '\0') return best_isa();
  const auto* found = std::find(kIsaNames.begin(), kIsaNames.end(), std::string_view(wanted));
  if (found == kIsaNames.end()) {
    fail("USBONE_ISA must be baseline, avx2, avx512 or avx512vnni, got '", wanted, "'");
  }
  return std::min(best_isa(), static_cast<Isa>(found - kIsaNames.begin()));
}

}  // namespace

Isa active_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

}  // namespace detail

const char* version() { return USBONE_VERSION; }

const char* instruction_set() {
  return detail::kIsaNames[static_cast<std::size_t>(detail::active_isa())];
}

std::vector<std::string> instruction_sets() {
  const auto* first = detail::kIsaNames.begin();
  return {first, first + static_cast<int>(detail::best_isa()) + 1};
}

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace usbone
