#include "convert.hpp"

namespace usbone::python {
namespace {

/// Runs `kernel(in, out)` into a new array of the input's size.
template <class Kernel>
Array<float> map_image(const Array<float>& image, const Kernel& kernel) {
  const auto in = view(image);
  Array<float> result({in.rows, in.columns});
  const auto out = out_view(result);
  unlocked([&] { kernel(in, out); });
  return result;
}

Array<float> preprocess(Kernels& kernels, const Array<float>& frame, Pair step,
                        const FeatureTuple& parameters) {
  return map_image(frame, [&](auto in, auto out) {
    kernels.preprocess(in, spacing(step), out, from_tuple<FeatureParameters>(parameters));
  });
}

Array<float> features(Kernels& kernels, const Array<float>& frame, Pair step,
                      const FeatureTuple& parameters) {
  const auto in = view(frame);
  Array<float> result({int{kFeatureCount}, in.rows, in.columns});
  const auto out = feature_views(result.mutable_data(), in.rows, in.columns);
  unlocked(
      [&] { kernels.features(in, spacing(step), out, from_tuple<FeatureParameters>(parameters)); });
  return result;
}

Array<float> weighted_distance(Kernels& kernels, const Array<float>& weight,
                               const Array<std::uint8_t>& seeds, Pair step) {
  const auto mask = view(seeds);
  return map_image(
      weight, [&](auto in, auto out) { kernels.weighted_distance(in, mask, spacing(step), out); });
}

Array<float> forest(Kernels& kernels, const Array<float>& channels, const Model& model,
                    const std::vector<double>& scales) {
  if (channels.ndim() != 3 || channels.shape(0) != kFeatureCount) {
    throw py::value_error("features must have the shape (6, rows, columns)");
  }
  const auto in = feature_views(channels.data(), side(channels, 1), side(channels, 2));
  Array<float> result({in[0].rows, in[0].columns});
  const auto out = out_view(result);
  unlocked([&] { kernels.forest(model, in, out, scales); });
  return result;
}

Array<float> phase_symmetry(Kernels& kernels, const Array<float>& frame,
                            const SymmetryTuple& parameters) {
  return map_image(frame, [&](auto in, auto out) {
    kernels.phase_symmetry(in, out, from_tuple<SymmetryParameters>(parameters));
  });
}

Array<float> local_phase(Kernels& kernels, const Array<float>& frame, Pair step,
                         const PhaseTuple& parameters) {
  return map_image(frame, [&](auto in, auto out) {
    kernels.local_phase(in, spacing(step), out, from_tuple<LocalPhaseParameters>(parameters));
  });
}

Array<float> network(Kernels& kernels, const Array<float>& image, const Array<float>& phase,
                     const Model& model) {
  const auto second = view(phase);
  return map_image(image, [&](auto in, auto out) { kernels.network(model, in, second, out); });
}

Array<std::int32_t> trace(Kernels& kernels, const Array<float>& probability,
                          const TraceTuple& parameters) {
  const auto in = view(probability);
  Array<std::int32_t> result(in.columns);
  std::int32_t* rows = result.mutable_data();
  unlocked([&] { kernels.trace(in, rows, from_tuple<TraceParameters>(parameters)); });
  return result;
}

}  // namespace

void bind_kernels(py::module_& module) {
  py::class_<Kernels>(module, "Kernels")
      .def(py::init<int>())
      .def("preprocess", &preprocess)
      .def("features", &features)
      .def("weighted_distance", &weighted_distance)
      .def("forest", &forest)
      .def("phase_symmetry", &phase_symmetry)
      .def("local_phase", &local_phase)
      .def("network", &network)
      .def("trace", &trace);
}

}  // namespace usbone::python
