#include <tuple>
#include <usbone/gpu_cache.hpp>
#include <usbone/gpu_plan.hpp>

#include "call.cuh"
#include "core/check.hpp"
#include "gpu/planner.hpp"

namespace usbone::gpu {
namespace {

/// A frame's rows and columns, and their spacing.
using Setting = std::tuple<int, int, double, double>;

/// What frames of one setting need.
struct Job {
  Job(Plan planned, int device)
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
  PlanCache<Setting, std::unique_ptr<Job>> jobs;
  std::unique_ptr<Job>* job = nullptr;  // The one that was prepared last.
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
  const Setting setting{rows, columns, spacing.row_mm, spacing.column_mm};
  self.job = self.jobs.find(setting);
  if (self.job != nullptr) return;
  Plan plan = Plan::segment(self.model, rows, columns, spacing);
  self.surface.points.reserve(plan.columns);
  self.surface.segment_starts.reserve(plan.columns);
  self.begin.arguments.reserve(sizeof(detail::device::Begin));
  const std::size_t bytes = plan.arena_bytes(1);
  const auto make = [&] { return std::make_unique<Job>(std::move(plan), self.device); };
  self.job = &self.jobs.add(setting, bytes, make);
}

void Segmenter::enqueue(const FrameView& frame, Spacing spacing, Stream stream,
                        std::optional<ValueRange> range, const Geometry& geometry) {
  Impl& self = *impl_;
  self.stream.reset();
  detail::check_size("frame", frame.data, frame.rows, frame.columns);
  prepare(frame.rows, frame.columns, spacing);
  Job& job = **self.job;
  job.plan.begin({frame}, {}, 1, range, geometry, job.on_device.get(), self.begin);
  job.executor.run(self.begin, stream);
  self.stream = stream;
}

const Surface& Segmenter::result() {
  Impl& self = *impl_;
  if (!self.stream) throw std::logic_error("no frame was enqueued");
  const Job& job = **self.job;
  copy(job.on_host.get(), job.on_device.get(), job.plan.result_bytes, *self.stream, self.device);
  synchronise(*self.stream, self.device);
  job.plan.decode(job.on_host.get(), self.surface);
  return self.surface;
}

}  // namespace usbone::gpu
