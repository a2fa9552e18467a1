// The kernels, as nvcc builds them into the library.
#define USBONE_DEFINE_KERNELS
#include "kernels.cuh"

namespace usbone::gpu {

const void* kernel_function(int index) {
#define USBONE_ADDRESS(Name) reinterpret_cast<const void*>(&usbone_##Name),
  static const void* const functions[] = {USBONE_FOR_EACH_KERNEL(USBONE_ADDRESS)};
  return functions[index];
}

}  // namespace usbone::gpu
