// Runs the GPU's kernel sources on the CPU. Each thread of a block is a fibre, which runs until it
// reaches a barrier; blocks run one after another.
#undef _FORTIFY_SOURCE  // Its longjmp refuses to change stacks.
#include <ucontext.h>

#include <csetjmp>
#include <string>
#include <utility>
#include <vector>

#include "kernels.cuh"

namespace usbone::detail::device {
namespace {

enum class Waiting { kForWarp, kForBlock, kForWork };

struct Fibre {
  jmp_buf context;
  Waiting waiting = Waiting::kForWork;
  int turn = 0;  // Values are handed over through alternate slots, so one barrier is enough.
  int slots[2][2] = {};
  std::vector<char> stack;
};

Fibre fibres[1024];
jmp_buf scheduler;
Place here;
void (*body)(Arena, const void*);
Arena arena;
const void* arguments;
bool any_gathered, any_result, backwards, faulty_tensor_cores;
std::vector<float> dynamic_memory;

void wait(Waiting reason) {
  fibres[here.thread].waiting = reason;
  if (_setjmp(fibres[here.thread].context) == 0) _longjmp(scheduler, 1);
}

[[noreturn]] void serve() {
  while (true) {
    wait(Waiting::kForWork);
    body(arena, arguments);
  }
}

[[gnu::noinline]] void resume(int thread) {
  here.thread = thread;
  Fibre& fibre = fibres[thread];
  if (fibre.stack.empty()) {
    fibre.stack.resize(64 * 1024);
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {fibre.stack.data(), 0, fibre.stack.size()};
    makecontext(&start, serve, 0);
    if (_setjmp(scheduler) == 0) setcontext(&start);
  }
  if (_setjmp(scheduler) == 0) _longjmp(fibres[thread].context, 1);
}

int count(int first, int last, Waiting reason) {
  int found = 0;
  for (int thread = first; thread < last; ++thread) found += fibres[thread].waiting == reason;
  return found;
}

/// Returns false if only some threads reach a barrier, which is undefined on a GPU.
bool run_block() {
  const int warps = here.threads / kWarp;
  for (int thread = 0; thread < here.threads; ++thread) fibres[thread].turn = 0;
  while (true) {
    for (int w = 0; w < warps; ++w) {
      const int first = kWarp * (backwards ? warps - 1 - w : w);
      int shuffling = kWarp;
      while (shuffling == kWarp) {
        for (int i = 0; i < kWarp; ++i) resume(first + (backwards ? kWarp - 1 - i : i));
        shuffling = count(first, first + kWarp, Waiting::kForWarp);
      }
      if (shuffling != 0) return false;
    }
    const int waiting = count(0, here.threads, Waiting::kForBlock);
    if (waiting != here.threads) return waiting == 0;
    any_result = std::exchange(any_gathered, false);
  }
}

/// Shows two values to the warp, and returns a function that reads any lane's.
auto share(int first, int second) {
  Fibre& own = fibres[here.thread];
  const int turn = own.turn ^= 1;
  own.slots[turn][0] = first;
  own.slots[turn][1] = second;
  wait(Waiting::kForWarp);
  return
      [=](int from, int which) { return fibres[here.thread - lane() + from].slots[turn][which]; };
}

}  // namespace

Place place() { return here; }
void sync_block() { wait(Waiting::kForBlock); }
bool sync_any(bool value) {
  any_gathered |= value;
  sync_block();
  return any_result;
}
int shuffle(int value, int from) { return share(value, 0)(from, 0); }
int atomic_min(int* at, int value) { return std::exchange(*at, min(*at, value)); }
int atomic_max(int* at, int value) { return std::exchange(*at, max(*at, value)); }
int atomic_add(int* at, int value) { return std::exchange(*at, *at + value); }
float* block_memory() { return dynamic_memory.data(); }

void tensor_multiply(int (&sums)[2], int a, int b) {
  const auto word = share(a, b);
  for (int k = 0; k < 8; ++k) {
    const int row = 2 * (lane() % 4) + k / 4;
    sums[k / 4 ^ faulty_tensor_cores] +=
        byte_products(word(lane() / 4 * 4 + k % 4, 0), word(4 * row + k % 4, 1));
  }
}

extern "C" void twin_set(bool reverse_order, bool swap_tensor_sums) {
  backwards = reverse_order;
  faulty_tensor_cores = swap_tensor_sums;
}

/// Returns what a GPU would object to, or null.
extern "C" const char* twin_launch(const char* name, const int* grid, int threads, int shared_bytes,
                                   const Arena* memory, const void* kernel,
                                   std::size_t kernel_bytes) {
  body = nullptr;
#define USBONE_FIND(Name)                                                                     \
  if (name == std::string("usbone_" #Name) && kernel_bytes == sizeof(Name) &&                 \
      threads == Name::kThreads) {                                                            \
    body = [](Arena at, const void* own) { static_cast<const Name*>(own)->run(at.frame()); }; \
  }
  USBONE_FOR_EACH_KERNEL(USBONE_FIND)
  if (body == nullptr) return "no kernel has this name, block size and size of arguments";
  if (shared_bytes > 48 * 1024 || min(grid[0], grid[1]) < 1 || max(grid[1], grid[2]) > 65535)
    return "invalid launch";
  arena = *memory;
  arguments = kernel;
  const int blocks = grid[0] * grid[1] * grid[2];
  for (int i = 0; i < blocks; ++i) {
    const int block = backwards ? blocks - 1 - i : i;
    here = {
        0, threads, block % grid[0], grid[0], block / grid[0] % grid[1], block / grid[0] / grid[1]};
    dynamic_memory.assign(shared_bytes / sizeof(float) + 1, NAN);
    if (!run_block()) return "only some threads reached a barrier";
    if (!std::isnan(dynamic_memory.back())) return "a write past the end of shared memory";
  }
  return nullptr;
}

}  // namespace usbone::detail::device
