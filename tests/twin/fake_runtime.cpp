// As much of the CUDA runtime as cuda/native.cpp uses, on host memory and the CPU twin.
#include "fake_runtime.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <usbone/gpu_plan.hpp>

#include "kernels.cuh"

using namespace usbone::detail::device;

extern "C" const char* twin_launch(const char* name, const int* grid, int threads, int shared_bytes,
                                   const Arena* memory, const void* kernel,
                                   std::size_t kernel_bytes);

namespace {

#define USBONE_SIZE(Name) sizeof(Name),
constexpr std::size_t kSizes[] = {USBONE_FOR_EACH_KERNEL(USBONE_SIZE)};

using Work = std::function<bool()>;

/// As the runtime does, this copies the arguments at once.
Work capture(const void* function, dim3 grid, dim3 block, void** arguments, std::size_t shared) {
  const auto index = static_cast<const std::size_t*>(function) - kSizes;
  std::vector<double> kernel(kSizes[index] / sizeof(double) + 1);
  std::memcpy(kernel.data(), arguments[1], kSizes[index]);
  return [=, arena = *static_cast<Arena*>(arguments[0])] {
    const int blocks[] = {static_cast<int>(grid.x), static_cast<int>(grid.y),
                          static_cast<int>(grid.z)};
    return twin_launch(usbone::gpu::kernel_names()[index].c_str(), blocks,
                       static_cast<int>(block.x), static_cast<int>(shared), &arena, kernel.data(),
                       kSizes[index]) == nullptr;
  };
}

cudaError_t status(bool fine, cudaError_t error = cudaErrorLaunchFailure) {
  return fine ? cudaSuccess : error;
}

bool exists(int device) { return device >= 0 && device < twin::kDevices; }

/// As in the real runtime, nearly any call gives a thread without a context one, making it if need
/// be.
void bind(int device = twin::current_device()) {
  twin::context = &twin::has_context[device];
  *twin::context = true;
}

int get_context(void** context) {
  *context = twin::context;
  return 0;
}

int set_context(void* context) {
  twin::context = static_cast<bool*>(context);
  return 0;
}

}  // namespace

namespace usbone::gpu {
const void* kernel_function(int index) { return kSizes + index; }
}  // namespace usbone::gpu

struct CUgraph_st {
  std::vector<Work> chain;
};
struct CUgraphExec_st : CUgraph_st {};

// clang-format off
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "a launch failed"; }
cudaError_t cudaGetDeviceCount(int* count) { *count = twin::kDevices; return cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { *device = twin::current_device(); return cudaSuccess; }
cudaError_t cudaSetDevice(int device) { if (exists(device)) bind(device); return status(exists(device), cudaErrorInvalidDevice); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* about, int device) { about->major = 9; return status(exists(device), cudaErrorInvalidDevice); }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { bind(); return status(twin::current_device() != twin::kDeviceWithoutCode, cudaErrorNoKernelImageForDevice); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { bind(); return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { bind(); return cudaSuccess; }
cudaError_t cudaMalloc(void** at, size_t bytes) { bind(); *at = bytes >> 32 ? nullptr : std::malloc(bytes); return status(*at, cudaErrorMemoryAllocation); }
cudaError_t cudaMallocHost(void** at, size_t bytes) { return cudaMalloc(at, bytes); }
cudaError_t cudaFree(void* at) { bind(); std::free(at); return cudaSuccess; }
cudaError_t cudaFreeHost(void* at) { return cudaFree(at); }
cudaError_t cudaMemsetAsync(void* at, int value, size_t bytes, cudaStream_t) { bind(); std::memset(at, value, bytes); return cudaSuccess; }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) { bind(); std::memcpy(to, from, bytes); return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { bind(); return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { bind(); return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { bind(); return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { bind(); return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { bind(); return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { bind(); return cudaSuccess; }
cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) { bind(); *graph = new CUgraph_st; return cudaSuccess; }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { bind(); delete graph; return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { bind(); delete graph; return cudaSuccess; }
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* made, cudaGraph_t graph, unsigned long long) { bind(); *made = new CUgraphExec_st{*graph}; return cudaSuccess; }
// clang-format on

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  const std::string wanted = name;
  *function = nullptr;
  if (wanted == "cuCtxGetCurrent") *function = reinterpret_cast<void*>(get_context);
  if (wanted == "cuCtxSetCurrent") *function = reinterpret_cast<void*>(set_context);
  return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* after, size_t count,
                                   const cudaKernelNodeParams* launch) {
  // A node is its number, and must wait for the one before it.
  const bool chained = graph->chain.empty() ? count == 0
                                            : count == 1 && reinterpret_cast<std::size_t>(*after) ==
                                                                graph->chain.size();
  graph->chain.push_back(capture(launch->func, launch->gridDim, launch->blockDim,
                                 launch->kernelParams, launch->sharedMemBytes));
  *node = reinterpret_cast<cudaGraphNode_t>(graph->chain.size());
  return status(chained);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  bool fine = true;
  for (const Work& work : graph->chain) fine = fine && work();
  return status(fine);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared, cudaStream_t) {
  return status(capture(function, grid, block, arguments, shared)());
}
