// Takes the place of cuda/native.cpp in a build without nvcc.
#include <usbone/gpu_plan.hpp>

namespace usbone::gpu {
namespace {

[[noreturn]] void refuse() {
  throw std::runtime_error("cannot use the GPU: the library was built without nvcc");
}

}  // namespace

struct Executor::Impl {};

bool built_in() { return false; }
std::string device_name(int) { refuse(); }
Executor::Executor(const Plan&, int, int) { refuse(); }
Executor::~Executor() = default;
void Executor::run(const Launch&, Stream) { refuse(); }
std::shared_ptr<void> allocate(std::size_t, bool, int) { refuse(); }
std::shared_ptr<void> make_stream(int) { refuse(); }
void copy(void*, const void*, std::size_t, Stream, int) { refuse(); }
void synchronise(Stream, int) { refuse(); }

}  // namespace usbone::gpu
