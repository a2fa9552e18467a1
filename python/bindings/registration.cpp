#include <cstring>
#include <usbone/registration.hpp>

#include "convert.hpp"

namespace usbone::python {
namespace {

/// The rows of an array, which the Python layer has given the right width.
template <class Row, class T>
std::vector<Row> rows_of(const Array<T>& array) {
  std::vector<Row> rows(array.nbytes() / sizeof(Row));
  if (!rows.empty()) std::memcpy(rows.data(), array.data(), rows.size() * sizeof(Row));
  return rows;
}

template <class T, std::size_t N>
Array<T> array_of(const std::vector<std::array<T, N>>& rows) {
  return Array<T>({rows.size(), N}, reinterpret_cast<const T*>(rows.data()));
}

Matrix4 matrix_of(const Array<double>& array) { return rows_of<Matrix4>(array).at(0); }

/// @param apex The fan's (row, column), or none for a linear probe.
Surface surface_of(const Array<float>& points, const Array<float>& confidence,
                   const std::optional<Pair>& apex) {
  if (points.size() != 2 * confidence.size())
    throw py::value_error("each point needs a confidence");
  Surface surface;
  if (apex) {
    surface.grid.fan = {.apex_row = static_cast<float>((*apex)[0]),
                        .apex_column = static_cast<float>((*apex)[1]),
                        .outer_mm = 1};
  }
  surface.points.reserve(confidence.size());
  for (py::ssize_t i = 0; i < confidence.size(); ++i) {
    surface.points.push_back(
        {points.data()[2 * i], points.data()[2 * i + 1], confidence.data()[i]});
  }
  return surface;
}

void bind_sweep(py::module_& module) {
  py::class_<Sweep>(module, "Sweep")
      .def(py::init())
      .def(py::init<const Sweep&>())
      .def(py::init(
          [](const Array<std::uint8_t>& records, std::int64_t frames, std::int64_t skipped) {
            return Sweep(rows_of<SweepPoint>(records), frames, skipped);
          }))
      .def("add",
           [](Sweep& sweep, const Array<float>& points, const Array<float>& confidence,
              const std::optional<Pair>& apex, const Array<double>& pose) {
             sweep.add(surface_of(points, confidence, apex), matrix_of(pose));
           })
      .def("add_echoes",
           [](Sweep& sweep, const Array<double>& table) {
             const std::vector<Echo> echoes = rows_of<Echo>(table);
             sweep.add(echoes.data(), echoes.size());
           })
      .def("clear", &Sweep::clear)
      .def("__len__", [](const Sweep& sweep) { return sweep.points().size(); })
      .def("records",
           [](const Sweep& sweep) {
             return py::bytes(reinterpret_cast<const char*>(sweep.points().data()),
                              sweep.points().size() * sizeof(SweepPoint));
           })
      .def_property_readonly("frames", &Sweep::frames)
      .def_property_readonly("skipped", &Sweep::skipped)
      .def("mesh", [](const Sweep& sweep) { return unlocked([&] { return sweep.mesh(); }); });
  module.def("beam_directions", [](const Array<float>& points, const Array<float>& confidence,
                                   const std::optional<Pair>& apex, const Array<double>& pose) {
    const Surface surface = surface_of(points, confidence, apex);
    const Matrix4 matrix = matrix_of(pose);
    std::vector<Vector3> directions;
    directions.reserve(surface.points.size());
    for (const Point& point : surface.points) {
      directions.push_back(to_echo(point, surface.grid.fan, matrix).direction);
    }
    return array_of(directions);
  });
}

auto fields_of(Registration& fit) {
  return std::tie(fit.matrix, fit.verdict, fit.reason, fit.distances_mm, fit.inliers,
                  fit.residual_mm, fit.mean_error_mm, fit.covariance, fit.centre, fit.rivals);
}
using Fields =
    std::tuple<Matrix4, Verdict, std::string, std::vector<float>, std::vector<std::uint8_t>, double,
               double, std::array<double, 36>, Vector3, std::vector<Matrix4>>;

void bind_result(py::module_& module) {
  py::enum_<Verdict>(module, "Verdict")
      .value("trusted", Verdict::trusted)
      .value("poor_fit", Verdict::poor_fit)
      .value("wrong_side", Verdict::wrong_side)
      .value("slides", Verdict::slides)
      .value("rolls", Verdict::rolls)
      .value("ambiguous", Verdict::ambiguous)
      .value("imprecise", Verdict::imprecise);
  py::class_<Registration>(module, "Registration")
      .def_readonly("matrix", &Registration::matrix)
      .def_readonly("verdict", &Registration::verdict)
      .def_readonly("reason", &Registration::reason)
      .def_readonly("residual_mm", &Registration::residual_mm)
      .def_readonly("mean_error_mm", &Registration::mean_error_mm)
      .def("distances_mm",
           [](const Registration& fit) {
             return Array<float>(std::ssize(fit.distances_mm), fit.distances_mm.data());
           })
      .def("inliers",
           [](const Registration& fit) {
             return Array<std::uint8_t>(std::ssize(fit.inliers), fit.inliers.data());
           })
      .def("error_mm",
           [](const Registration& fit, const Array<double>& targets) {
             std::vector<double> errors;
             for (const Vector3& target : rows_of<Vector3>(targets))
               errors.push_back(fit.error_mm(target));
             return Array<double>(std::ssize(errors), errors.data());
           })
      .def(py::pickle([](Registration fit) { return py::cast(fields_of(fit)); },
                      [](const py::object& state) {
                        Registration fit;
                        fields_of(fit) = state.cast<Fields>();
                        return fit;
                      }));
}

}  // namespace

void bind_registration(py::module_& module) {
  module.def("check_face_count", &check_face_count);
  module.attr("MIN_SCAN_POINTS") = kMinScanPoints;
  py::class_<Mesh>(module, "Mesh")
      .def(py::init([](const Array<double>& vertices, const Array<std::int32_t>& faces) {
        return Mesh(rows_of<Vector3>(vertices), rows_of<Face>(faces));
      }))
      .def("vertices", [](const Mesh& mesh) { return array_of(mesh.vertices()); })
      .def("faces", [](const Mesh& mesh) { return array_of(mesh.faces()); })
      .def_property_readonly("area_mm2", &Mesh::area_mm2);
  module.def("check_bone", &check_bone);
  bind_sweep(module);
  bind_result(module);
  using Start = std::optional<Matrix4>;
  py::class_<Registrar>(module, "Registrar")
      .def(py::init([](const Mesh& bone, int threads) {
        return unlocked([&] { return Registrar(bone, threads); });
      }))
      .def("fit_sweep",
           [](Registrar& registrar, const Sweep& sweep, const Start& start) {
             return unlocked([&] { return registrar(sweep, start); });
           })
      .def("fit_points", [](Registrar& registrar, const Array<double>& points, const Start& start) {
        const auto* rows = reinterpret_cast<const Vector3*>(points.data());
        const std::size_t count = points.size() / 3;
        return unlocked([&] { return registrar(rows, count, start); });
      });
}

}  // namespace usbone::python
