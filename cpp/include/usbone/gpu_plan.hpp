#pragma once
#include <string>
#include <usbone/gpu.hpp>
#include <usbone/parameters.hpp>
#include <vector>

// Work for the GPU as a plain list of launches, and the native means of running one. This is what
// the Python layer needs; it is not part of the stable interface.
namespace usbone::gpu {

/// The kernels of cuda/kernel_list.cuh, in order.
USBONE_API const std::vector<std::string>& kernel_names();

/// A kernel takes two structs by value: `Plan::arena_argument`, and its own `arguments`.
/// Its grid is (blocks, layers, the frames of the batch).
struct Launch {
  int kernel = 0;
  int blocks = 1;
  int layers = 1;
  int threads = 1;
  int shared_bytes = 0;
  std::string arguments;
};

/// Arrays of like frames in device memory, `frame_stride` bytes apart.
struct Input {
  FrameView first;
  std::ptrdiff_t frame_stride = 0;
};

/// Where the parts of a segmenter's result lie, in 4-byte words.
struct ResultLayout {
  int count = 0;  ///< The number of points.
  int points = 0;
  int confidence = 0;
  int segment_starts = 0;
  int probability = 0;
};

/// Everything that is known before the data. It needs no GPU.
struct Plan {
  USBONE_API static Plan segment(const Model& model, int rows, int columns, Spacing spacing);
  /// As `usbone::probability_in_frame`, into a result that is already 0.
  USBONE_API static Plan probability_in_frame(const Grid& grid, int rows, int columns);

  // As the members of usbone::Kernels. Results are contiguous.
  USBONE_API static Plan preprocess(int rows, int columns, Spacing spacing,
                                    const FeatureParameters& parameters);
  USBONE_API static Plan features(int rows, int columns, Spacing spacing,
                                  const FeatureParameters& parameters);
  USBONE_API static Plan weighted_distance(int rows, int columns, Spacing spacing);
  USBONE_API static Plan forest(int rows, int columns, const Model& model,
                                const std::vector<double>& scales);
  USBONE_API static Plan phase_symmetry(int rows, int columns,
                                        const SymmetryParameters& parameters);
  USBONE_API static Plan local_phase(int rows, int columns, Spacing spacing,
                                     const LocalPhaseParameters& parameters);
  USBONE_API static Plan network(int rows, int columns, const Model& model);
  USBONE_API static Plan trace(int rows, int columns, const TraceParameters& parameters);

  /// The arena starts as `constants`, then zeros.
  [[nodiscard]] std::size_t arena_bytes(int batch) const {
    return constants.size() + batch * frame_bytes;
  }
  [[nodiscard]] USBONE_API std::string arena_argument(void* arena) const;

  /// Sets `launch` to the one that precedes `launches` and names the caller's memory.
  /// Each frame's result takes `result_bytes`.
  USBONE_API void begin(const Input& first, const Input& second, int frames,
                        std::optional<ValueRange> range, const Geometry& geometry, void* result,
                        Launch& launch) const;

  /// Reads a segmenter's result in host memory, up to `layout.probability`. What lies from there
  /// on is not read, but `surface.probability` views it.
  /// @throws std::invalid_argument if the frame was refused.
  USBONE_API void decode(const void* result, Surface& surface) const;
  /// Whether the tensor cores passed their check on the card that made a segmenter's result.
  [[nodiscard]] USBONE_API static bool used_tensor_cores(const void* result);

  std::string constants;
  std::size_t frame_bytes = 0;
  std::size_t result_bytes = 0;
  std::vector<Launch> launches;
  int rows = 0;  ///< Of the largest grid.
  int columns = 0;

  // For a segmenter:
  double pitch_mm = 0;
  int max_rows = 0;
  int frame_rows = 0;
  int frame_columns = 0;
  Spacing spacing;
  ResultLayout layout;
};

/// Replays a plan as a CUDA graph. Calls on different streams are ordered, as they share the arena.
class Executor {
 public:
  USBONE_API Executor(const Plan& plan, int batch, int device);
  USBONE_API ~Executor();
  USBONE_API void run(const Launch& begin, Stream stream);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Memory on the device, or pinned on the host.
USBONE_API std::shared_ptr<void> allocate(std::size_t bytes, bool pinned, int device);
/// A Stream that does not wait for the default one.
USBONE_API std::shared_ptr<void> make_stream(int device);
USBONE_API void copy(void* to, const void* from, std::size_t bytes, Stream stream, int device);
USBONE_API void synchronise(Stream stream, int device);

}  // namespace usbone::gpu
