#include <usbone/kernels.hpp>

#include "core/check.hpp"
#include "core/pointwise.hpp"
#include "features/features.hpp"
#include "methods/forest/detector.hpp"
#include "methods/forest/forest.hpp"
#include "methods/network/network.hpp"
#include "methods/network/runner.hpp"
#include "phase/local_phase.hpp"
#include "phase/symmetry.hpp"
#include "pipeline/model.hpp"
#include "trace/trace.hpp"

namespace usbone {

using namespace detail;

namespace {

constexpr float kInfinite = std::numeric_limits<float>::infinity();
constexpr float kLargest = 1e12F;  // Leaves room for the kernels' sums and squares.

}  // namespace

struct Kernels::Impl {
  explicit Impl(int threads) : pool(threads) {}

  bool import_within(In from, Out plane, float low, float high) {
    return 0 == pool.bands_max(from.rows, 0, [&](Rows rows, float*) {
      return USBONE_DISPATCH(PointwiseKernels, import)(from, plane, rows, low, high) ? 0.0F : 1.0F;
    });
  }

  In import(const char* name, In from, int slot = 0) {
    check_size(name, from.data, from.rows, from.columns);
    const Out plane = inputs[slot].reshape(from.rows, from.columns);
    if (!import_within(from, plane, -kLargest, kLargest)) {
      fail(name, " contains NaN or infinite values, or values beyond ", kLargest);
    }
    return plane;
  }

  void deliver(In plane, Out out, float factor = 1, float ceiling = kInfinite) {
    check_shape("out", out, plane.rows, plane.columns);
    pool.bands(plane.rows, 0, [&](Rows rows, float*) {
      USBONE_DISPATCH(PointwiseKernels, scale)(plane, out, rows, factor, ceiling);
    });
  }

  Pool pool;
  std::array<Plane<>, kFeatureCount> inputs;
  Plane<> result;
  FeatureExtractor extractor;
  TransposedPlanes weights;
  DistanceSolver solver;
  ForestDetector detector;
  PhaseSymmetry symmetry;
  LocalPhase local_phase;
  NetworkRunner runner;
  Tracer tracer;
};

Kernels::Kernels(int threads) : impl_(std::make_unique<Impl>(threads)) {}
Kernels::Kernels(Kernels&&) noexcept = default;
Kernels& Kernels::operator=(Kernels&&) noexcept = default;
Kernels::~Kernels() = default;

void Kernels::preprocess(In frame, Spacing spacing, Out out, const FeatureParameters& parameters) {
  Impl& self = *impl_;
  self.extractor.plan(parameters, spacing);
  self.deliver(self.extractor.preprocess(self.import("frame", frame), self.pool), out);
}

void Kernels::features(In frame, Spacing spacing, const FeatureViews<float>& out,
                       const FeatureParameters& parameters) {
  Impl& self = *impl_;
  self.extractor.plan(parameters, spacing);
  export_features(self.extractor.extract(self.import("frame", frame), self.pool), out, self.pool);
}

void Kernels::weighted_distance(In weight, ImageView<const std::uint8_t> seeds, Spacing spacing,
                                Out out) {
  Impl& self = *impl_;
  check_size("weight", weight.data, weight.rows, weight.columns);
  check_shape("seeds", seeds, weight.rows, weight.columns);
  check_step_lengths(spacing);
  self.weights.reshape(weight.rows, weight.columns);
  if (!self.import_within(weight, self.weights.upright, 0, kInfinite)) {
    fail("weight contains NaN or negative values");
  }
  self.pool.bands(weight.rows, 0, [&](Rows rows, float*) {
    USBONE_DISPATCH(DistanceKernels, turn)(self.weights.upright, self.weights.turned, rows);
  });

  self.solver.prepare(self.weights, 0, weight.columns, spacing);
  self.solver.clear();
  for (int y = 0; y < seeds.rows; ++y) {
    for (int left = 0; left < seeds.columns; left += 64) {
      const int right = std::min(left + 64, seeds.columns);
      std::uint8_t any = 0;  // Seeds are usually few, and this loop vectorises.
      for (int x = left; x < right; ++x) any |= seeds[y][x];
      for (int x = left; any != 0 && x < right; ++x) {
        if (seeds[y][x] != 0) self.solver.seed(y, x);
      }
    }
  }
  self.solver.solve();
  self.deliver(self.solver.distance(), out);
}

void Kernels::forest(const Model& model, const FeatureViews<const float>& features, Out out,
                     const std::vector<double>& scales) {
  Impl& self = *impl_;
  const auto& method = forest_of(model);
  const std::vector<double>& chosen = scales.empty() ? method.scales : scales;
  check_scales(chosen);
  Features imported;
  for (int i = 0; i < kFeatureCount; ++i) {
    imported.planes[i] = self.import("features", features[i], i);
    imported.scales[i] = 1;
    check_shape("features", features[i], features[0].rows, features[0].columns);
  }
  const Out shares = self.result.reshape(features[0].rows, features[0].columns);
  self.detector.detect(method.trees, chosen, imported, shares, self.pool);
  self.deliver(shares, out);
}

void Kernels::phase_symmetry(In frame, Out out, const SymmetryParameters& parameters) {
  Impl& self = *impl_;
  const In image = self.import("frame", frame);
  const Out symmetry = self.result.reshape(image.rows, image.columns);
  self.symmetry.compute(image, parameters, symmetry, self.pool);
  self.deliver(symmetry, out);
}

void Kernels::local_phase(In frame, Spacing spacing, Out out,
                          const LocalPhaseParameters& parameters) {
  Impl& self = *impl_;
  const auto phase =
      self.local_phase.compute(self.import("frame", frame), spacing, parameters, self.pool);
  self.deliver(phase.plane, out, phase.scale, 1);
}

void Kernels::network(const Model& model, In image, In phase, Out out) {
  Impl& self = *impl_;
  const Graph& graph = network_of(model).graph;
  image = self.import("image", image);
  if (graph.uses_phase) {
    check_shape("phase", phase, image.rows, image.columns);
    phase = self.import("phase", phase, 1);
  }
  const Out probability = self.result.reshape(image.rows, image.columns);
  self.runner.run(graph, {image, 1.0F / 255}, {phase, 1}, probability, self.pool);
  self.deliver(probability, out);
}

void Kernels::trace(In probability, std::int32_t* rows, const TraceParameters& parameters) {
  check_size("probability", probability.data, probability.rows, probability.columns);
  if (rows == nullptr) fail("rows is a null pointer");
  check(parameters);
  impl_->tracer.trace(probability, parameters, rows);
}

}  // namespace usbone
