// Any triangles and echoes are refused with std::invalid_argument, or give sound results.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <usbone/registration.hpp>

using namespace usbone;

namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

/// Mostly on a lattice, so that points often coincide or line up, and now and then any double.
double number(FuzzedDataProvider& input, double step) {
  const auto small = input.ConsumeIntegral<std::int8_t>();
  if (small != -128) return small * step;
  const auto bits = input.ConsumeIntegral<std::uint64_t>();
  double any = 0;
  std::memcpy(&any, &bits, sizeof any);
  return any;
}

Vector3 triple(FuzzedDataProvider& input, double step) {
  return {number(input, step), number(input, step), number(input, step)};
}

Mesh some_mesh(FuzzedDataProvider& input) {
  std::vector<Vector3> vertices(input.ConsumeIntegralInRange(0, 12));
  for (Vector3& vertex : vertices) vertex = triple(input, 0.1);
  std::vector<Face> faces(input.ConsumeIntegralInRange(0, 12));
  for (Face& face : faces) {
    for (std::int32_t& index : face) index = input.ConsumeIntegralInRange(-1, 12);
  }
  return {vertices, faces};
}

Sweep some_sweep(FuzzedDataProvider& input) {
  Sweep sweep;
  while (input.remaining_bytes() > 0) {
    std::vector<Echo> echoes(input.ConsumeIntegralInRange(0, 30));
    const Vector3 first = triple(input, 0.25);
    const Vector3 along = triple(input, 0.01);
    const Vector3 beam = triple(input, 1);
    const double confidence = std::abs(number(input, 1.0 / 127));
    for (double i = 0; Echo& echo : echoes) {
      echo = {{first[0] + i * along[0], first[1] + i * along[1], first[2] + i * along[2]},
              beam,
              confidence};
      ++i;
    }
    try {
      sweep.add(echoes.data(), echoes.size());
    } catch (const std::invalid_argument&) {
      continue;
    }
  }
  return sweep;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  try {
    const bool own_surface = input.ConsumeBool();
    std::optional<Matrix4> start;
    if (input.ConsumeBool())
      start = {1, 0, 0, number(input, 1), 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    const Mesh given = own_surface ? Mesh() : some_mesh(input);
    const Sweep sweep = some_sweep(input);
    const Mesh seen = sweep.mesh();
    const Registration fit = Registrar(own_surface ? seen : given, 1)(sweep, start);
    require(std::ranges::all_of(fit.matrix, [](double value) { return std::isfinite(value); }));
    require(fit.trusted() == fit.reason.empty() && fit.inliers.size() == sweep.points().size());
    require(fit.error_mm({}) >= 0 && (!fit.trusted() || std::isfinite(fit.mean_error_mm)));
  } catch (const std::invalid_argument&) {
    return 0;
  }
  return 0;
}
