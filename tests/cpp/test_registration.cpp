#include <doctest/doctest.h>
#include <usbone/usbone.h>

#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <usbone/registration.hpp>

#include "allocations.hpp"
#include "phantom.hpp"

using namespace usbone;

namespace {

constexpr int kSideMm = 60;
constexpr Vector3 kShift{40, -70, 200};

/// A hilly sheet with no symmetry.
double height(double x, double y) {
  const auto hill = [&](double at_x, double at_y, double width, double top) {
    return top * std::exp(-(std::pow(x - at_x, 2) + std::pow(y - at_y, 2)) / (width * width));
  };
  return hill(15, 18, 9, 11) + hill(44, 14, 7, -8) + hill(38, 45, 12, 13) + hill(10, 48, 6, 6);
}

Mesh hills() {
  std::vector<Vector3> vertices;
  std::vector<Face> faces;
  for (int y = 0; y <= kSideMm; ++y) {
    for (int x = 0; x <= kSideMm; ++x) {
      const int here = static_cast<int>(vertices.size());
      vertices.push_back({1.0 * x, 1.0 * y, height(x, y)});
      if (x == kSideMm || y == kSideMm) continue;
      faces.push_back({here, here + 1, here + kSideMm + 2});
      faces.push_back({here, here + kSideMm + 2, here + kSideMm + 1});
    }
  }
  return {vertices, faces};
}

/// A frame across the hills, seen from above by a tracker that is turned a quarter and shifted.
std::vector<Echo> frame_at(double y) {
  std::vector<Echo> echoes;
  for (int i = 5; i < 4 * kSideMm - 5; ++i) {
    const double x = i / 4.0;
    echoes.push_back({{kShift[0] - y, kShift[1] + x, kShift[2] + height(x, y)}, {0, 0, -1}, 0.9});
  }
  return echoes;
}

Sweep swept() {
  Sweep sweep;
  for (int y = 2; y < kSideMm; y += 2) {
    const std::vector<Echo> echoes = frame_at(y);
    sweep.add(echoes.data(), echoes.size());
  }
  return sweep;
}

void check_found(const double* matrix) {
  const Matrix4 truth{0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  for (int row = 0; row < 3; ++row) {
    double origin = matrix[4 * row + 3];
    for (int i = 0; i < 3; ++i) {
      CHECK(std::abs(matrix[4 * row + i] - truth[4 * row + i]) < 0.003);
      origin += matrix[4 * row + i] * kShift[i];
    }
    CHECK(std::abs(origin) < 0.15);
  }
}

}  // namespace

TEST_CASE("a sweep is registered alike on any number of threads") {
  const Sweep sweep = swept();
  const Registration fit = Registrar(hills(), 1)(sweep);
  CHECK_MESSAGE(fit.trusted(), fit.reason);
  check_found(fit.matrix.data());
  CHECK(fit.error_mm({30, 30, 0}) < fit.error_mm({300, 30, 0}));
  const Registration shared = Registrar(hills(), 3)(sweep);
  CHECK(shared.matrix == fit.matrix);
  CHECK(shared.covariance == fit.covariance);
}

TEST_CASE("a sweep's mesh covers what was scanned") {
  const Mesh mesh = swept().mesh();
  CHECK(mesh.area_mm2() > 0.85 * hills().area_mm2());
  double worst = 0;
  for (const auto& [x, y, z] : mesh.vertices()) {
    worst = std::max(worst, std::abs(z - kShift[2] - height(y - kShift[1], kShift[0] - x)));
  }
  CHECK(worst < 0.5);
}

TEST_CASE("rescanning among strays allocates nothing") {
  Sweep sweep;
  sweep.reserve(3000);
  std::minstd_rand random(1);
  std::vector<std::vector<Echo>> frames;
  for (int y = 10; y < 20; ++y) frames.push_back(frame_at(y));
  const long before = allocations();
  for (int number = 0; number < 3000; ++number) {
    const std::vector<Echo>& echoes = frames[number % frames.size()];
    sweep.add(echoes.data(), echoes.size());
    Echo stray = echoes[random() % echoes.size()];
    stray.position[2] += 3.0 + static_cast<double>(random() % 30);
    sweep.add(&stray, 1);
  }
  CHECK(allocations() == before);
  CHECK(sweep.points().size() < 1100);
}

TEST_CASE("bad geometry is refused, and changes nothing") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_AS(Mesh({{0, 0, 0}, {9, 0, 0}, {0, 9, nan}}, {{0, 1, 2}}), std::invalid_argument);
  CHECK_THROWS_AS(Mesh({{0, 0, 0}, {9, 0, 0}, {0, 9, 0}}, {{0, 1, 3}}), std::invalid_argument);
  CHECK_THROWS_AS(Registrar{Mesh()}, std::invalid_argument);
  Sweep sweep;
  std::vector<Echo> echoes = frame_at(5);
  echoes.back().position[1] = 1e300;
  CHECK_THROWS_AS(sweep.add(echoes.data(), echoes.size()), std::invalid_argument);
  Matrix4 lost;
  lost.fill(nan);
  sweep.add(Surface{}, lost);
  CHECK((sweep.points().empty() && sweep.frames() == 0 && sweep.skipped() == 1));
}

TEST_CASE("the C interface goes from echoes to a registration") {
  const Mesh bone = hills();
  const usbone_mesh_view triangles{bone.vertices()[0].data(), bone.vertices().size(),
                                   bone.faces()[0].data(), bone.faces().size()};
  usbone_mesh* mesh = nullptr;
  usbone_registrar* registrar = nullptr;
  usbone_sweep* sweep = nullptr;
  usbone_registration* fit = nullptr;
  REQUIRE(usbone_mesh_create(&triangles, &mesh) == USBONE_OK);
  REQUIRE(usbone_registrar_create(mesh, 1, &registrar) == USBONE_OK);
  usbone_mesh_free(mesh);
  REQUIRE(usbone_sweep_create(&sweep) == USBONE_OK);
  CHECK(usbone_register_sweep(registrar, sweep, nullptr, &fit) == USBONE_INVALID_ARGUMENT);
  CHECK(std::string(usbone_last_error()).find("too few points") != std::string::npos);

  for (int y = 2; y < kSideMm; y += 2) {
    const std::vector<Echo> echoes = frame_at(y);
    const auto* first = reinterpret_cast<const usbone_echo*>(echoes.data());
    REQUIRE(usbone_sweep_add_echoes(sweep, first, echoes.size()) == USBONE_OK);
  }
  REQUIRE(usbone_register_sweep(registrar, sweep, nullptr, &fit) == USBONE_OK);
  usbone_registration_view result;
  usbone_sweep_view points;
  REQUIRE(usbone_registration_read(fit, &result) == USBONE_OK);
  REQUIRE(usbone_sweep_read(sweep, &points) == USBONE_OK);
  CHECK((result.trusted == 1 && result.point_count == points.point_count && points.frames == 29));
  check_found(result.matrix);
  const double target[3] = {30, 30, 0};
  double error_mm = 0;
  CHECK(usbone_registration_error(fit, target, 1, &error_mm) == USBONE_OK);
  CHECK((error_mm > 0 && error_mm < 2));

  REQUIRE(usbone_sweep_mesh(sweep, &mesh) == USBONE_OK);
  usbone_mesh_view seen;
  CHECK(usbone_mesh_read(mesh, &seen) == USBONE_OK);
  CHECK(seen.face_count == swept().mesh().faces().size());
  usbone_mesh_free(mesh);
  usbone_registration_free(fit);
  usbone_registrar_free(registrar);
  usbone_sweep_free(sweep);
}

TEST_CASE("the C interface adds a segmenter's last frame") {
  usbone_model* model = nullptr;
  usbone_segmenter* segmenter = nullptr;
  usbone_sweep* sweep = nullptr;
  REQUIRE(usbone_model_bundled("logistic", &model) == USBONE_OK);
  REQUIRE(usbone_segmenter_create(model, 1, &segmenter) == USBONE_OK);
  REQUIRE(usbone_sweep_create(&sweep) == USBONE_OK);
  const Matrix4 pose{0.1, 0, 0, 0, 0, 0.1, 0, 0, 0, 0, 1, 7, 0, 0, 0, 1};
  CHECK(usbone_sweep_add(sweep, segmenter, pose.data()) == USBONE_INVALID_ARGUMENT);

  const Phantom phantom(330, 320);
  usbone_frame frame{};
  frame.data = phantom.pixels.data();
  frame.rows = phantom.rows;
  frame.columns = phantom.columns;
  frame.row_mm = frame.column_mm = 0.1;
  usbone_surface surface;
  REQUIRE(usbone_segment(segmenter, &frame, &surface) == USBONE_OK);
  CHECK(usbone_sweep_add(sweep, segmenter, pose.data()) == USBONE_OK);
  usbone_sweep_view view;
  REQUIRE(usbone_sweep_read(sweep, &view) == USBONE_OK);
  REQUIRE(view.point_count > 0);
  CHECK((view.points[0].position[2] == doctest::Approx(7) && view.points[0].direction[1] == 1));
  usbone_sweep_free(sweep);
  usbone_segmenter_free(segmenter);
  usbone_model_free(model);
}
