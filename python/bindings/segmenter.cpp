#include <pybind11/stl/filesystem.h>

#include <usbone/segmenter.hpp>

#include "convert.hpp"

namespace usbone::python {
namespace {

py::tuple segment(Segmenter& segmenter, const py::array& frame, Pair step,
                  std::optional<Pair> range, const std::optional<Geometry>& geometry) {
  const FrameView pixels = frame_view(frame);
  const Surface& surface = *unlocked([&] {
    return &segmenter(pixels, spacing(step), value_range(range), geometry.value_or(Geometry{}));
  });
  return to_tuple(surface);
}

Array<float> to_frame(const Array<float>& probability, const GridTuple& grid, int rows,
                      int columns) {
  Array<float> out({rows, columns});
  const auto from = view(probability);
  const auto to = out_view(out);
  const Grid placed = to_grid(grid);
  unlocked([&] { probability_in_frame(from, placed, to); });
  return out;
}

void bind_geometry(py::module_& module) {
  using namespace py::literals;
  py::class_<Fan>(module, "Fan")
      .def(py::init<float, float, float, float, float, float>(), py::kw_only(), "apex_row"_a,
           "apex_column"_a, "inner_mm"_a, "outer_mm"_a, "first_angle"_a, "last_angle"_a);
  py::enum_<Geometry::Kind>(module, "FieldKind")
      .value("search", Geometry::Kind::search)
      .value("linear", Geometry::Kind::linear)
      .value("fan", Geometry::Kind::fan);
  py::class_<Geometry>(module, "Geometry")
      .def(py::init<Geometry::Kind, int, int, int, int, Fan>(), "kind"_a, py::kw_only(),
           "top"_a = 0, "left"_a = 0, "height"_a = 0, "width"_a = 0, "fan"_a = Fan{});
}

}  // namespace

void bind_segmenter(py::module_& module) {
  bind_geometry(module);
  // A message may quote a path or a piece of a damaged file, which need not be UTF-8.
  static py::handle model_error =
      py::exception<ModelError>(module, "ModelError", PyExc_ValueError).release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const ModelError& error) {
      py::set_error(model_error, py::bytes(error.what()).attr("decode")("utf-8", "replace"));
    }
  });
  py::class_<Model>(module, "Model")
      .def_static("bundled", &Model::bundled)
      .def_static("bundled_names", &Model::bundled_names)
      .def_static("load", &Model::load)
      .def_static("from_bytes", &Model::from_bytes)
      .def_property_readonly("method", &Model::method)
      .def_property_readonly("description", &Model::description)
      .def_property_readonly("reads_phase", &Model::reads_phase)
      .def("bytes", [](const Model& model) { return py::bytes(model.bytes()); });
  py::class_<Segmenter>(module, "Segmenter")
      .def(py::init<const Model&, int>())
      .def("segment", &segment);
  module.def("probability_in_frame", &to_frame);
}

}  // namespace usbone::python
