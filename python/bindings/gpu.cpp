#include <usbone/gpu_plan.hpp>

#include "convert.hpp"

namespace usbone::python {
namespace {

using gpu::Launch;
using gpu::Plan;

/// (address, type, channels, frame stride, row stride, column stride, channel stride).
using InputTuple = std::array<std::intptr_t, 7>;

void* pointer(std::intptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

gpu::Input input(const InputTuple& fields) {
  FrameView view;
  view.data = pointer(fields[0]);
  view.type = static_cast<PixelType>(std::clamp<std::intptr_t>(fields[1], 0, 4));
  view.channels = static_cast<int>(fields[2]);
  view.row_stride = fields[4];
  view.column_stride = fields[5];
  view.channel_stride = fields[6];
  return {view, fields[3]};
}

struct Memory {
  std::shared_ptr<void> block;
};

void bind_plans(py::module_& module) {
  py::class_<Launch>(module, "Launch")
      .def_property_readonly(
          "name", [](const Launch& launch) { return gpu::kernel_names()[launch.kernel]; })
      .def_readonly("blocks", &Launch::blocks)
      .def_readonly("layers", &Launch::layers)
      .def_readonly("threads", &Launch::threads)
      .def_readonly("shared_bytes", &Launch::shared_bytes)
      .def_property_readonly("arguments",
                             [](const Launch& launch) { return py::bytes(launch.arguments); });

  py::class_<Plan>(module, "Plan")
      .def_static("segment",
                  [](int rows, int columns, Pair step, const Model& model) {
                    return Plan::segment(model, rows, columns, spacing(step));
                  })
      .def_static("probability_in_frame",
                  [](int rows, int columns, const GridTuple& grid) {
                    return Plan::probability_in_frame(to_grid(grid), rows, columns);
                  })
      .def_static("preprocess",
                  [](int rows, int columns, Pair step, const FeatureTuple& fields) {
                    return Plan::preprocess(rows, columns, spacing(step),
                                            from_tuple<FeatureParameters>(fields));
                  })
      .def_static("features",
                  [](int rows, int columns, Pair step, const FeatureTuple& fields) {
                    return Plan::features(rows, columns, spacing(step),
                                          from_tuple<FeatureParameters>(fields));
                  })
      .def_static("weighted_distance",
                  [](int rows, int columns, Pair step) {
                    return Plan::weighted_distance(rows, columns, spacing(step));
                  })
      .def_static("forest", &Plan::forest)
      .def_static("phase_symmetry",
                  [](int rows, int columns, const SymmetryTuple& fields) {
                    return Plan::phase_symmetry(rows, columns,
                                                from_tuple<SymmetryParameters>(fields));
                  })
      .def_static("local_phase",
                  [](int rows, int columns, Pair step, const PhaseTuple& fields) {
                    return Plan::local_phase(rows, columns, spacing(step),
                                             from_tuple<LocalPhaseParameters>(fields));
                  })
      .def_static("network", &Plan::network)
      .def_static("trace",
                  [](int rows, int columns, const TraceTuple& fields) {
                    return Plan::trace(rows, columns, from_tuple<TraceParameters>(fields));
                  })
      .def_property_readonly("constants",
                             [](const Plan& plan) { return py::bytes(plan.constants); })
      .def_readonly("frame_bytes", &Plan::frame_bytes)
      .def_readonly("result_bytes", &Plan::result_bytes)
      .def_readonly("launches", &Plan::launches)
      .def_readonly("rows", &Plan::rows)
      .def_readonly("columns", &Plan::columns)
      .def_property_readonly("layout",
                             [](const Plan& plan) {
                               const gpu::ResultLayout& at = plan.layout;
                               return std::array{at.count, at.points, at.confidence,
                                                 at.segment_starts, at.probability};
                             })
      .def("arena_bytes", &Plan::arena_bytes)
      .def("arena_argument",
           [](const Plan& plan, std::intptr_t arena) {
             return py::bytes(plan.arena_argument(pointer(arena)));
           })
      .def("begin",
           [](const Plan& plan, const InputTuple& first, const InputTuple& second, int frames,
              std::optional<Pair> range, const std::optional<GeometryTuple>& geometry,
              std::intptr_t result) {
             Launch launch;
             plan.begin(input(first), input(second), frames, value_range(range),
                        to_geometry(geometry), pointer(result), launch);
             return launch;
           })
      .def("counts", [](const Plan& plan, const Array<float>& words) {
        if (words.size() < plan.layout.points) throw py::value_error("the result is too short");
        const gpu::Counts counts = plan.counts(words.data());
        return py::make_tuple(to_tuple(counts.grid), counts.points, counts.segments,
                              counts.tensor_cores);
      });
  module.def("kernel_names", &gpu::kernel_names);
}

}  // namespace

void bind_gpu(py::module_& module) {
  bind_plans(module);
  const py::call_guard<py::gil_scoped_release> unlock;
  module.def("gpu_built_in", &gpu::built_in);
  module.def("gpu_name", &gpu::device_name, unlock);
  py::class_<gpu::Executor>(module, "Executor")
      .def(py::init<const Plan&, int, int>())
      .def(
          "run",
          [](gpu::Executor& executor, const Launch& begin, std::intptr_t stream) {
            executor.run(begin, pointer(stream));
          },
          unlock);
  py::class_<Memory>(module, "Memory")
      .def(py::init([](std::size_t bytes, bool pinned, int device) {
        return Memory{gpu::allocate(bytes, pinned, device)};
      }))
      .def_property_readonly("ptr", [](const Memory& memory) {
        return reinterpret_cast<std::intptr_t>(memory.block.get());
      });
  module.def(
      "gpu_copy",
      [](std::intptr_t to, std::intptr_t from, std::size_t bytes, std::intptr_t stream,
         int device) { gpu::copy(pointer(to), pointer(from), bytes, pointer(stream), device); },
      unlock);
  module.def(
      "gpu_synchronise",
      [](std::intptr_t stream, int device) { gpu::synchronise(pointer(stream), device); }, unlock);
}

}  // namespace usbone::python
