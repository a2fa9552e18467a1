#include <usbone/gpu_cache.hpp>
#include <usbone/gpu_plan.hpp>

#include "convert.hpp"

namespace usbone::python {
namespace {

using gpu::Launch;
using gpu::Plan;

void* pointer(std::intptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Device memory, pinned memory or a stream, which lives as long as this does.
struct Resource {
  std::shared_ptr<void> handle;
};

/// Any Python value, as the key of a cache.
struct Key {
  bool operator==(const Key& other) const { return value.equal(other.value); }
  py::object value;
};

py::tuple decode(const Plan& plan, const Array<float>& words) {
  const auto bytes = static_cast<std::size_t>(words.nbytes());
  if (words.size() < plan.layout.probability) throw py::value_error("the result is too short");
  Surface surface;
  plan.decode(words.data(), surface);
  if (bytes < plan.result_bytes) surface.probability = {};
  return to_tuple(surface);
}

void bind_input(py::module_& module) {
  using namespace py::literals;
  py::enum_<PixelType>(module, "PixelType")
      .value("uint8", PixelType::uint8)
      .value("uint16", PixelType::uint16)
      .value("int16", PixelType::int16)
      .value("float32", PixelType::float32)
      .value("float64", PixelType::float64);
  const auto make = [](std::intptr_t address, PixelType type, int channels,
                       std::ptrdiff_t frame_stride, std::ptrdiff_t row_stride,
                       std::ptrdiff_t column_stride, std::ptrdiff_t channel_stride) {
    gpu::Input input{.first = {}, .frame_stride = frame_stride};
    input.first.data = pointer(address);
    input.first.type = type;
    input.first.channels = channels;
    input.first.row_stride = row_stride;
    input.first.column_stride = column_stride;
    input.first.channel_stride = channel_stride;
    return input;
  };
  py::class_<gpu::Input>(module, "Input")
      .def(py::init(make), py::kw_only(), "address"_a, "type"_a, "channels"_a, "frame_stride"_a,
           "row_stride"_a, "column_stride"_a, "channel_stride"_a)
      .def("skip", [](gpu::Input input, int frames) {
        input.first.data = static_cast<const char*>(input.first.data) + frames * input.frame_stride;
        return input;
      });
}

void bind_cache(py::module_& module) {
  using Cache = gpu::PlanCache<Key, py::object>;
  py::class_<Cache>(module, "PlanCache")
      .def(py::init<std::size_t>(), py::arg("max_bytes"))
      .def("find",
           [](Cache& cache, const py::object& key) {
             const py::object* job = cache.find({key});
             return job != nullptr ? *job : py::none();
           })
      .def("add", [](Cache& cache, const py::object& key, std::size_t bytes,
                     const py::function& make) { return cache.add({key}, bytes, make); });
}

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

  using Layout = gpu::ResultLayout;
  py::class_<Layout>(module, "ResultLayout")
      .def_readonly("count", &Layout::count)
      .def_readonly("points", &Layout::points)
      .def_readonly("confidence", &Layout::confidence)
      .def_readonly("segment_starts", &Layout::segment_starts)
      .def_readonly("probability", &Layout::probability);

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
      .def_readonly("layout", &Plan::layout)
      .def("arena_bytes", &Plan::arena_bytes)
      .def("arena_argument",
           [](const Plan& plan, std::intptr_t arena) {
             return py::bytes(plan.arena_argument(pointer(arena)));
           })
      .def("begin",
           [](const Plan& plan, std::vector<gpu::Input> inputs, int frames,
              std::optional<Pair> range, const std::optional<Geometry>& geometry,
              std::intptr_t result) {
             inputs.resize(2);
             Launch launch;
             plan.begin(inputs[0], inputs[1], frames, value_range(range),
                        geometry.value_or(Geometry{}), pointer(result), launch);
             return launch;
           })
      .def("decode", &decode)
      .def("used_tensor_cores", [](const Plan& plan, const Array<float>& words) {
        if (words.size() < plan.layout.points) throw py::value_error("the result is too short");
        return Plan::used_tensor_cores(words.data());
      });
  module.def("kernel_names", &gpu::kernel_names);
}

}  // namespace

void bind_gpu(py::module_& module) {
  bind_input(module);
  bind_cache(module);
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
  py::class_<Resource>(module, "Resource")
      .def_property_readonly("ptr", [](const Resource& resource) {
        return reinterpret_cast<std::intptr_t>(resource.handle.get());
      });
  module.def("gpu_allocate", [](std::size_t bytes, bool pinned, int device) {
    return Resource{gpu::allocate(bytes, pinned, device)};
  });
  module.def("gpu_stream", [](int device) { return Resource{gpu::make_stream(device)}; });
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
