#include <chrono>
#include <usbone/training.hpp>

#include "convert.hpp"

namespace usbone::python {
namespace {

using training::FrameSampler;

Array<std::uint8_t> to_grey(const py::array& frame, std::optional<Pair> range) {
  const FrameView pixels = frame_view(frame);
  Array<std::uint8_t> result({pixels.rows, pixels.columns});
  const auto out = out_view(result);
  unlocked([&] { training::grey_levels(pixels, value_range(range), out); });
  return result;
}

GridTuple load(FrameSampler& sampler, const py::array& frame, Pair step,
               const std::optional<Geometry>& geometry) {
  const FrameView pixels = frame_view(frame);
  return unlocked([&] {
    return to_tuple(
        sampler.load(pixels, spacing(step), std::nullopt, geometry.value_or(Geometry{})));
  });
}

Array<float> features(FrameSampler& sampler) {
  const auto image = sampler.image();
  Array<float> result({int{kFeatureCount}, image.rows, image.columns});
  const auto out = feature_views(result.mutable_data(), image.rows, image.columns);
  unlocked([&] { sampler.features(out); });
  return result;
}

py::object survivors(FrameSampler& sampler, double low, double high) {
  Array<std::uint8_t> result({sampler.image().rows, sampler.image().columns});
  const auto out = out_view(result);
  unlocked([&] { sampler.survivors(low, high, out); });
  return result.view("bool");
}

Array<std::int16_t> patch_features(const FrameSampler& sampler,
                                   const Array<std::int32_t>& positions,
                                   const std::vector<int>& ids) {
  const auto at = view(positions);
  Array<std::int16_t> result({static_cast<int>(ids.size()), at.rows});
  const auto out = out_view(result);
  unlocked([&] { sampler.patch_features(at, ids, out); });
  return result;
}

Array<std::int32_t> grow_tree(const Array<std::int16_t>& samples,
                              const Array<std::uint16_t>& labels, int min_child, int max_depth,
                              std::uint64_t seed, const py::function& progress) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point due;
  const auto report = [&](int settled) {
    if (Clock::now() < due) return;
    due = Clock::now() + std::chrono::milliseconds(100);
    const py::gil_scoped_acquire acquire;
    progress(settled);
  };
  // The samples may have spare columns at the end.
  auto values = view(samples);
  const auto masks = view(labels);
  values.columns = std::min(values.columns, masks.rows);
  const auto nodes = unlocked(
      [&] { return training::grow_tree(values, masks, {min_child, max_depth, seed}, report); });
  Array<std::int32_t> result({static_cast<int>(nodes.size()), 3});
  std::int32_t* next = result.mutable_data();
  for (const training::TreeNode& node : nodes) {
    for (const std::int32_t field : {node.feature, node.threshold, node.child}) *next++ = field;
  }
  return result;
}

Array<std::uint8_t> near_contour(const Array<double>& contour, int rows, Pair step, double radius) {
  Array<std::uint8_t> result({rows, static_cast<int>(contour.size())});
  training::mark_near_contour(contour.data(), spacing(step), radius, out_view(result));
  return result;
}

}  // namespace

void bind_training(py::module_& module) {
  module.attr("PATCH_FEATURES") = training::kPatchFeatures;
  module.attr("FEATURE_UNIT") = training::kFeatureUnit;
  py::class_<FrameSampler>(module, "FrameSampler")
      .def(py::init([](double pitch_mm, const FeatureTuple& parameters, int max_rows) {
             return std::make_unique<FrameSampler>(
                 pitch_mm, from_tuple<FeatureParameters>(parameters), max_rows);
           }),
           py::arg("pitch_mm"), py::arg("features"), py::arg("max_rows") = 0)
      .def("load", &load, py::arg("frame"), py::arg("spacing"), py::arg("geometry") = py::none())
      .def("image", [](const FrameSampler& sampler) { return copy(sampler.image()); })
      .def("features", &features)
      .def("survivors", &survivors)
      .def("select_scale", &FrameSampler::select_scale, py::call_guard<py::gil_scoped_release>())
      .def("patch_features", &patch_features);
  module.def("grow_tree", &grow_tree);
  module.def("to_grey", &to_grey);
  module.def("field_shares", [](const GridTuple& grid, const Array<float>& positions) {
    Array<float> shares = copy(view(positions));
    training::to_field_shares(to_grid(grid), out_view(shares));
    return shares;
  });
  module.def("near_contour", &near_contour);
}

}  // namespace usbone::python
