// The native executor, on the CUDA runtime. The runtime is linked statically and looks for the
// driver only when it is first used, so the library loads on machines that have none.
#include <cuda_runtime_api.h>

#include <type_traits>
#include <usbone/gpu_plan.hpp>

namespace usbone::gpu {

const void* kernel_function(int index);  // In module.cu.

namespace {

constexpr int kLeastCapability = 75;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, so that later calls start afresh.
  const auto cause = [&]() -> std::string {
    switch (status) {
      case cudaErrorInsufficientDriver:
        return "there is no NVIDIA driver, or it is older than CUDA " +
               std::to_string(CUDART_VERSION / 1000);
      case cudaErrorNoDevice: return "there is no NVIDIA GPU";
      case cudaErrorInvalidDevice: return "there is no GPU with that number";
      case cudaErrorMemoryAllocation: return "it has no memory left";
      case cudaErrorNoKernelImageForDevice:
      case cudaErrorInvalidDeviceFunction:
        return "the library was built with no code for it; add its compute capability to "
               "CMAKE_CUDA_ARCHITECTURES";
      default: return cudaGetErrorString(status);
    }
  };
  throw std::runtime_error("cannot use the GPU: " + cause());
}

/// The driver's calls for the calling thread's context, which the runtime has no terms for.
struct Driver {
  Driver() {
    find("cuCtxGetCurrent", get_context);
    find("cuCtxSetCurrent", set_context);
  }

  template <class Function>
  static void find(const char* name, Function& function) {
    void* found = nullptr;
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(name, &found, CUDART_VERSION / 1000 * 1000,
                                           cudaEnableDefault));
#else
    check(cudaGetDriverEntryPoint(name, &found, cudaEnableDefault));
#endif
    if (found == nullptr) check(cudaErrorInsufficientDriver);
    function = reinterpret_cast<Function>(found);
  }

  int (*get_context)(void**) = nullptr;
  int (*set_context)(void*) = nullptr;
};

const Driver& driver() {
  static const Driver found;
  return found;
}

/// Makes a device current, and then gives the caller their context back, or none if they had none.
/// cudaSetDevice cannot do that: it would make a context on device 0, which holds its memory.
class OnDevice {
 public:
  explicit OnDevice(int device) : driver_(driver()) {
    driver_.get_context(&previous_);
    int current = -1;
    if (previous_ != nullptr) check(cudaGetDevice(&current));
    switched_ = current != device;
    if (switched_) check(cudaSetDevice(device));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (switched_) driver_.set_context(previous_);
  }

 private:
  const Driver& driver_;
  void* previous_ = nullptr;
  bool switched_ = false;
};

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// Owns what `make(&handle)` creates on a device, and destroys it there, from any thread.
template <class Handle, class Make>
Owned<Handle> own(int device, cudaError_t (*destroy)(Handle), const Make& make) {
  const OnDevice scope(device);
  Handle handle = nullptr;
  check(make(&handle));
  return {handle, [=](Handle made) noexcept {
            try {
              const OnDevice again(device);
              destroy(made);
            } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
              // The runtime has shut down, as at the program's exit, and has freed everything.
            }
          }};
}

cudaError_t wait_and_destroy(cudaEvent_t event) {
  cudaEventSynchronize(event);
  return cudaEventDestroy(event);
}

/// A launch in the runtime's terms. It points into its arguments.
struct Node {
  Node(const Launch& launch, const std::string& arena, int batch)
      : arguments{const_cast<char*>(arena.data()), const_cast<char*>(launch.arguments.data())} {
    parameters.func = const_cast<void*>(kernel_function(launch.kernel));
    parameters.gridDim = dim3(launch.blocks, launch.layers, batch);
    parameters.blockDim = dim3(launch.threads);
    parameters.sharedMemBytes = launch.shared_bytes;
    parameters.kernelParams = arguments;
  }

  void* arguments[2];
  cudaKernelNodeParams parameters{};
};

}  // namespace

bool built_in() { return true; }

std::string device_name(int device) {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device));
  const std::string name = properties.name;
  if (10 * properties.major + properties.minor < kLeastCapability) {
    throw std::runtime_error("cannot use the GPU: " + name +
                             " is too old; it needs compute capability 7.5");
  }
  // Asking about a kernel loads it, which shows whether any of the library's code fits the card.
  const OnDevice scope(device);
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel_function(0)));
  return name;
}

std::shared_ptr<void> allocate(std::size_t bytes, bool pinned, int device) {
  return own(device, pinned ? cudaFreeHost : cudaFree, [&](void** made) {
    return pinned ? cudaMallocHost(made, bytes) : cudaMalloc(made, bytes);
  });
}

std::shared_ptr<void> make_stream(int device) {
  return own(device, cudaStreamDestroy, [](cudaStream_t* made) {
    return cudaStreamCreateWithFlags(made, cudaStreamNonBlocking);
  });
}

void copy(void* to, const void* from, std::size_t bytes, Stream stream, int device) {
  const OnDevice scope(device);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
}

void synchronise(Stream stream, int device) {
  const OnDevice scope(device);
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
}

struct Executor::Impl {
  int batch;
  int device;
  std::shared_ptr<void> arena;
  std::string arena_argument;
  Owned<cudaGraphExec_t> graph;
  Owned<cudaEvent_t> done;  // After the last work that used the arena, so it is destroyed first.
};

Executor::Executor(const Plan& plan, int batch, int device) {
  const OnDevice scope(device);
  const std::shared_ptr<void> arena = allocate(plan.arena_bytes(batch), false, device);
  check(cudaMemsetAsync(arena.get(), 0, plan.arena_bytes(batch), cudaStreamPerThread));
  copy(arena.get(), plan.constants.data(), plan.constants.size(), cudaStreamPerThread, device);
  synchronise(cudaStreamPerThread, device);

  const std::string argument = plan.arena_argument(arena.get());
  const auto graph =
      own(device, cudaGraphDestroy, [](cudaGraph_t* made) { return cudaGraphCreate(made, 0); });
  cudaGraphNode_t last = nullptr;
  for (const Launch& launch : plan.launches) {
    cudaGraphNode_t before = last;
    const Node node(launch, argument, batch);
    check(cudaGraphAddKernelNode(&last, graph.get(), before != nullptr ? &before : nullptr,
                                 before != nullptr ? 1 : 0, &node.parameters));
  }
  const auto replay = own(device, cudaGraphExecDestroy, [&](cudaGraphExec_t* made) {
    return cudaGraphInstantiateWithFlags(made, graph.get(), 0);
  });
  const auto done = own(device, wait_and_destroy, [](cudaEvent_t* made) {
    return cudaEventCreateWithFlags(made, cudaEventDisableTiming);
  });
  impl_ = std::make_unique<Impl>(Impl{.batch = batch,
                                      .device = device,
                                      .arena = arena,
                                      .arena_argument = argument,
                                      .graph = replay,
                                      .done = done});
}

Executor::~Executor() = default;

void Executor::run(const Launch& begin, Stream stream) {
  const Impl& self = *impl_;
  const OnDevice scope(self.device);
  auto* queue = static_cast<cudaStream_t>(stream);
  const Node node(begin, self.arena_argument, self.batch);
  const cudaKernelNodeParams& first = node.parameters;
  check(cudaStreamWaitEvent(queue, self.done.get(), 0));
  check(cudaLaunchKernel(first.func, first.gridDim, first.blockDim, first.kernelParams, 0, queue));
  check(cudaGraphLaunch(self.graph.get(), queue));
  check(cudaEventRecord(self.done.get(), queue));
}

}  // namespace usbone::gpu
