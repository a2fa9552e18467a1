#include "core/plane.hpp"

#include <cstring>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace usbone::detail {
namespace {

thread_local int resident_scopes = 0;

}  // namespace

ResidentScope::ResidentScope() { ++resident_scopes; }
ResidentScope::~ResidentScope() { --resident_scopes; }

Memory::Memory(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= kHugePage ? kHugePage : 64;
  std::size_t space = bytes + alignment;
  block_.reset(std::calloc(space, 1));
  if (!block_) throw std::bad_alloc();
  start_ = block_.get();
  std::align(alignment, bytes, start_, space);
#ifdef __linux__
  // Prefetching stops at the end of each page. This is only a hint, and may fail.
  if (alignment == kHugePage) madvise(start_, bytes, MADV_HUGEPAGE);
#endif
  if (resident_scopes > 0) std::memset(start_, 0, bytes);
}

}  // namespace usbone::detail
