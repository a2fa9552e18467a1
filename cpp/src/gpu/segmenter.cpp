#include <algorithm>
#include <list>
#include <usbone/gpu_plan.hpp>

#include "call.cuh"
#include "core/check.hpp"
#include "gpu/planner.hpp"

namespace usbone::gpu {
namespace {

constexpr std::size_t kMaxSettings = 16;

/// What frames of one size and spacing need.
struct Setting {
  Setting(Plan planned, int device)
      : plan(std::move(planned)),
        on_device(allocate(plan.result_bytes, false, device)),
        on_host(allocate(plan.result_bytes, true, device)),
        executor(plan, 1, device) {}

  Plan plan;
  std::shared_ptr<void> on_device;
  std::shared_ptr<void> on_host;
  Executor executor;
};

}  // namespace

struct Segmenter::Impl {
  Impl(const Model& shared, int index) : model(shared), device(index) { device_name(device); }

  Model model;
  int device;
  std::list<Setting> settings;  // The last used first.
  Launch begin;
  std::optional<Stream> stream;  // Of the last frame.
  Surface surface;
};

Segmenter::Segmenter(const Model& model, int device)
    : impl_(std::make_unique<Impl>(model, device)) {}
Segmenter::Segmenter(Segmenter&&) noexcept = default;
Segmenter& Segmenter::operator=(Segmenter&&) noexcept = default;
Segmenter::~Segmenter() = default;

void Segmenter::prepare(int rows, int columns, Spacing spacing) {
  Impl& self = *impl_;
  self.stream.reset();
  const auto known = std::ranges::find_if(self.settings, [&](const Setting& setting) {
    const Plan& plan = setting.plan;
    return plan.frame_rows == rows && plan.frame_columns == columns &&
           plan.spacing.row_mm == spacing.row_mm && plan.spacing.column_mm == spacing.column_mm;
  });
  if (known != self.settings.end()) {
    self.settings.splice(self.settings.begin(), self.settings, known);
    return;
  }
  Plan plan = Plan::segment(self.model, rows, columns, spacing);
  self.surface.points.reserve(plan.columns);
  self.surface.segment_starts.reserve(plan.columns);
  self.begin.arguments.reserve(sizeof(detail::device::Begin));
  if (self.settings.size() == kMaxSettings) self.settings.pop_back();
  self.settings.emplace_front(std::move(plan), self.device);
}

void Segmenter::enqueue(const FrameView& frame, Spacing spacing, Stream stream,
                        std::optional<ValueRange> range, const Geometry& geometry) {
  Impl& self = *impl_;
  self.stream.reset();
  detail::check_size("frame", frame.data, frame.rows, frame.columns);
  prepare(frame.rows, frame.columns, spacing);
  Setting& setting = self.settings.front();
  setting.plan.begin({frame}, {}, 1, range, geometry, setting.on_device.get(), self.begin);
  setting.executor.run(self.begin, stream);
  self.stream = stream;
}

const Surface& Segmenter::result() {
  Impl& self = *impl_;
  if (!self.stream) throw std::logic_error("no frame was enqueued");
  const Setting& setting = self.settings.front();
  const Plan& plan = setting.plan;
  copy(setting.on_host.get(), setting.on_device.get(), plan.result_bytes, *self.stream,
       self.device);
  synchronise(*self.stream, self.device);

  const Counts counts = plan.counts(setting.on_host.get());
  const auto* words = static_cast<const float*>(setting.on_host.get());
  const auto* starts = static_cast<const int*>(setting.on_host.get()) + plan.layout.segment_starts;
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
