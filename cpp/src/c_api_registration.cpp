#include <cstddef>
#include <cstring>
#include <usbone/registration.hpp>

#include "c_api.hpp"

struct usbone_mesh {
  usbone::Mesh mesh;
};
struct usbone_sweep {
  usbone::Sweep sweep;
};
struct usbone_registrar {
  usbone::Registrar registrar;
};
struct usbone_registration {
  usbone::Registration registration;
};

namespace {

using usbone::detail::create;
using usbone::detail::fail;
using usbone::detail::guarded;
using usbone::detail::required;

static_assert(sizeof(usbone_echo) == sizeof(usbone::Echo));
static_assert(sizeof(usbone_sweep_point) == sizeof(usbone::SweepPoint) &&
              offsetof(usbone_sweep_point, frame) == offsetof(usbone::SweepPoint, frame));
static_assert(USBONE_IMPRECISE == static_cast<int>(usbone::Verdict::imprecise));

template <class Row>
std::vector<Row> rows_of(const char* name, const void* data, std::size_t count) {
  std::vector<Row> rows(count);
  if (count > 0) std::memcpy(rows.data(), required(name, data), count * sizeof(Row));
  return rows;
}

std::optional<usbone::Matrix4> matrix_at(const double* values) {
  if (values == nullptr) return std::nullopt;
  usbone::Matrix4 matrix;
  std::memcpy(matrix.data(), values, sizeof matrix);
  return matrix;
}

}  // namespace

usbone_status usbone_mesh_create(const usbone_mesh_view* triangles, usbone_mesh** mesh) {
  return create(mesh, [&] {
    const auto& [vertices, vertex_count, faces, face_count] = *required("triangles", triangles);
    usbone::check_face_count(face_count);
    return usbone::Mesh(rows_of<usbone::Vector3>("vertices", vertices, vertex_count),
                        rows_of<usbone::Face>("faces", faces, face_count));
  });
}

usbone_status usbone_sweep_create(usbone_sweep** sweep) {
  return create(sweep, [] { return usbone::Sweep(); });
}

usbone_status usbone_sweep_copy(const usbone_sweep* sweep, usbone_sweep** copy) {
  return create(copy, [&] { return required("sweep", sweep)->sweep; });
}

usbone_status usbone_sweep_mesh(const usbone_sweep* sweep, usbone_mesh** mesh) {
  return create(mesh, [&] { return required("sweep", sweep)->sweep.mesh(); });
}

usbone_status usbone_registrar_create(const usbone_mesh* bone, int threads,
                                      usbone_registrar** registrar) {
  return create(registrar,
                [&] { return usbone::Registrar(required("bone", bone)->mesh, threads); });
}

usbone_status usbone_register_sweep(usbone_registrar* registrar, const usbone_sweep* sweep,
                                    const double* start, usbone_registration** registration) {
  return create(registration, [&] {
    return required("registrar", registrar)
        ->registrar(required("sweep", sweep)->sweep, matrix_at(start));
  });
}

usbone_status usbone_register_points(usbone_registrar* registrar, const double* points,
                                     size_t point_count, const double* start,
                                     usbone_registration** registration) {
  return create(registration, [&] {
    const auto* rows = reinterpret_cast<const usbone::Vector3*>(points);
    return required("registrar", registrar)->registrar(rows, point_count, matrix_at(start));
  });
}

void usbone_mesh_free(usbone_mesh* mesh) { delete mesh; }
void usbone_sweep_free(usbone_sweep* sweep) { delete sweep; }
void usbone_registrar_free(usbone_registrar* registrar) { delete registrar; }
void usbone_registration_free(usbone_registration* registration) { delete registration; }

usbone_status usbone_sweep_add(usbone_sweep* sweep, const usbone_segmenter* segmenter,
                               const double* image_to_world) {
  return guarded([&] {
    const usbone::Surface* surface = required("segmenter", segmenter)->last;
    if (surface == nullptr) fail("the segmenter holds no surface: call usbone_segment first");
    const std::optional<usbone::Matrix4> pose = matrix_at(image_to_world);
    if (!pose) fail("image_to_world is a null pointer");
    required("sweep", sweep)->sweep.add(*surface, *pose);
  });
}

usbone_status usbone_sweep_add_echoes(usbone_sweep* sweep, const usbone_echo* echoes,
                                      size_t echo_count) {
  return guarded([&] {
    required("sweep", sweep)->sweep.add(reinterpret_cast<const usbone::Echo*>(echoes), echo_count);
  });
}

usbone_status usbone_sweep_reserve(usbone_sweep* sweep, size_t point_count) {
  return guarded([&] { required("sweep", sweep)->sweep.reserve(point_count); });
}

usbone_status usbone_sweep_clear(usbone_sweep* sweep) {
  return guarded([&] { required("sweep", sweep)->sweep.clear(); });
}

usbone_status usbone_mesh_read(const usbone_mesh* mesh, usbone_mesh_view* view) {
  return guarded([&] {
    *required("view", view) = {};
    const usbone::Mesh& from = required("mesh", mesh)->mesh;
    *view = {.vertices = reinterpret_cast<const double*>(from.vertices().data()),
             .vertex_count = from.vertices().size(),
             .faces = reinterpret_cast<const int32_t*>(from.faces().data()),
             .face_count = from.faces().size()};
  });
}

usbone_status usbone_sweep_read(const usbone_sweep* sweep, usbone_sweep_view* view) {
  return guarded([&] {
    *required("view", view) = {};
    const usbone::Sweep& from = required("sweep", sweep)->sweep;
    *view = {.points = reinterpret_cast<const usbone_sweep_point*>(from.points().data()),
             .point_count = from.points().size(),
             .frames = from.frames(),
             .skipped = from.skipped()};
  });
}

usbone_status usbone_registration_read(const usbone_registration* registration,
                                       usbone_registration_view* view) {
  return guarded([&] {
    *required("view", view) = {};
    const usbone::Registration& from = required("registration", registration)->registration;
    *view = {.matrix = {},
             .trusted = static_cast<int32_t>(from.trusted()),
             .verdict = static_cast<int32_t>(from.verdict),
             .reason = from.reason.c_str(),
             .residual_mm = from.residual_mm,
             .mean_error_mm = from.mean_error_mm,
             .distances_mm = from.distances_mm.data(),
             .inliers = from.inliers.data(),
             .point_count = from.inliers.size()};
    std::memcpy(view->matrix, from.matrix.data(), sizeof view->matrix);
  });
}

usbone_status usbone_registration_error(const usbone_registration* registration,
                                        const double* targets, size_t target_count,
                                        double* errors_mm) {
  return guarded([&] {
    const usbone::Registration& from = required("registration", registration)->registration;
    for (const usbone::Vector3& target :
         rows_of<usbone::Vector3>("targets", targets, target_count)) {
      *required("errors_mm", errors_mm) = from.error_mm(target);
      ++errors_mm;
    }
  });
}
