#include <usbone/segmenter.hpp>

#include "core/pointwise.hpp"
#include "grid/scanlines.hpp"
#include "pipeline/model.hpp"
#include "trace/refine.hpp"
#include "trace/trace.hpp"

namespace usbone {

using namespace detail;

struct Segmenter::Impl {
  Impl(const Model& shared, int threads)
      : model(shared),
        pool(threads),
        scanlines(model.impl().grid_rule),
        classifier(model.impl().method->make_classifier()) {}

  void clear() {
    surface.points.clear();
    surface.segment_starts.clear();
    surface.grid = {};
    surface.probability = {};
  }

  Model model;
  Pool pool;
  Scanlines scanlines;
  std::unique_ptr<Classifier> classifier;
  Plane<> probability;
  Tracer tracer;
  Buffer<std::int32_t> path;
  Surface surface;
};

Segmenter::Segmenter(const Model& model, int threads)
    : impl_(std::make_unique<Impl>(model, threads)) {}
Segmenter::Segmenter(Segmenter&&) noexcept = default;
Segmenter& Segmenter::operator=(Segmenter&&) noexcept = default;
Segmenter::~Segmenter() = default;

// Every buffer only grows, so room for the largest grid is room for all.
void Segmenter::prepare(const Capacity& capacity) {
  Impl& self = *impl_;
  self.clear();
  const ResidentScope resident;
  const auto [rows, columns] = self.scanlines.reserve(capacity, self.pool);
  self.classifier->reserve(rows, columns, self.pool);
  self.probability.reshape(rows, columns);
  self.tracer.reserve(rows, columns, self.model.impl().tracing);
  self.path.reserve(columns);
  self.surface.points.reserve(columns);
  self.surface.segment_starts.reserve(columns);
}

const Surface& Segmenter::operator()(const FrameView& frame, Spacing spacing,
                                     std::optional<ValueRange> range, const Geometry& geometry) {
  Impl& self = *impl_;
  Surface& surface = self.surface;
  self.clear();

  const Grid& grid = self.scanlines.load(frame, spacing, range, geometry, self.pool);
  surface.grid = grid;
  surface.grid.rows = surface.grid.columns = 0;  // Until there is a probability on it.
  if (grid.rows == 0) return surface;
  const Out probability = self.probability.reshape(grid.rows, grid.columns);
  const float factor = self.classifier->classify(self.scanlines.image(), probability, self.pool);
  if (factor == 0) return surface;
  if (factor != 1) {
    self.pool.bands(grid.rows, 0, [&](Rows rows, float*) {
      USBONE_DISPATCH(PointwiseKernels, scale)(probability, probability, rows, factor, 1);
    });
  }

  const Field field = field_of(grid);
  if (field.is_fan()) clear_outside(field, probability);
  surface.grid = grid;
  surface.probability = probability;
  std::int32_t* path = self.path.reserve(grid.columns);
  const Model::Impl& model = self.model.impl();
  if (model.run_centres) {
    find_run_centres(probability, path);
  } else {
    self.tracer.trace(probability, model.tracing, path);
  }
  refine(field, path, model.tracing.max_step, model.refinement, surface);
  return surface;
}

}  // namespace usbone
