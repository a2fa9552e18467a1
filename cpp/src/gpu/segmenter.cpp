#include <usbone/gpu_plan.hpp>

#include "core/check.hpp"

namespace usbone::gpu {

struct Segmenter::Impl {
  Impl(const Model& shared, int index) : model(shared), device(index) { device_name(device); }

  void prepare(const FrameView& frame, Spacing spacing) {
    if (executor && frame.rows == rows && frame.columns == columns &&
        spacing.row_mm == plan.spacing.row_mm && spacing.column_mm == plan.spacing.column_mm) {
      return;
    }
    executor.reset();
    plan = Plan::segment(model, frame.rows, frame.columns, spacing);
    on_device = allocate(plan.result_bytes, false, device);
    on_host = allocate(plan.result_bytes, true, device);
    surface.points.reserve(plan.columns);
    surface.segment_starts.reserve(plan.columns);
    rows = frame.rows;
    columns = frame.columns;
    executor = std::make_unique<Executor>(plan, 1, device);
  }

  Model model;
  int device;
  int rows = 0;
  int columns = 0;
  Plan plan;
  Launch begin;
  std::shared_ptr<void> on_device;
  std::shared_ptr<void> on_host;
  std::unique_ptr<Executor> executor;
  std::optional<Stream> stream;  // Of the last frame.
  Surface surface;
};

Segmenter::Segmenter(const Model& model, int device)
    : impl_(std::make_unique<Impl>(model, device)) {}
Segmenter::Segmenter(Segmenter&&) noexcept = default;
Segmenter& Segmenter::operator=(Segmenter&&) noexcept = default;
Segmenter::~Segmenter() = default;

void Segmenter::enqueue(const FrameView& frame, Spacing spacing, Stream stream,
                        std::optional<ValueRange> range, const Geometry& geometry) {
  Impl& self = *impl_;
  self.stream.reset();
  detail::check_size("frame", frame.data, frame.rows, frame.columns);
  self.prepare(frame, spacing);
  self.plan.begin({frame}, {}, 1, range, geometry, self.on_device.get(), self.begin);
  self.executor->run(self.begin, stream);
  self.stream = stream;
}

const Surface& Segmenter::result() {
  Impl& self = *impl_;
  if (!self.stream) throw std::logic_error("no frame was enqueued");
  const Plan& plan = self.plan;
  copy(self.on_host.get(), self.on_device.get(), plan.result_bytes, *self.stream, self.device);
  synchronise(*self.stream, self.device);

  const Counts counts = plan.counts(self.on_host.get());
  const auto* words = static_cast<const float*>(self.on_host.get());
  const auto* starts = static_cast<const int*>(self.on_host.get()) + plan.layout.segment_starts;
  Surface& surface = self.surface;
  surface.points.clear();
  for (int i = 0; i < counts.points; ++i) {
    const float* point = words + plan.layout.points + 2 * i;
    surface.points.push_back({point[0], point[1], words[plan.layout.confidence + i]});
  }
  surface.segment_starts.assign(starts, starts + counts.segments);
  surface.grid = counts.grid;
  surface.probability = {words + plan.layout.probability, counts.grid.rows, counts.grid.columns,
                         plan.columns};
  return surface;
}

}  // namespace usbone::gpu
