#include "c_api.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <usbone/runtime.hpp>
#include <usbone/segmenter.hpp>

using namespace usbone::detail;

struct usbone_model {
  usbone::Model model;
};

namespace {

static_assert(sizeof(usbone_point) == sizeof(usbone::Point) &&
              offsetof(usbone_point, confidence) == offsetof(usbone::Point, confidence));

usbone::FrameView view_of(const usbone_frame& frame) {
  constexpr std::array<std::ptrdiff_t, 5> kBytes{1, 2, 2, 4, 8};
  check_between("the frame's type", frame.type, USBONE_UINT8, USBONE_FLOAT64);
  check_between("the frame's channels", frame.channels, 0, 4);
  usbone::detail::check_size("frame", frame.data, frame.rows, frame.columns);
  const auto unless_zero = [](std::ptrdiff_t stride, std::ptrdiff_t step, int count) {
    std::ptrdiff_t packed = 0;
    if (stride == 0 && __builtin_mul_overflow(step, count, &packed)) fail("a stride is too large");
    return stride + packed;
  };
  usbone::FrameView view;
  view.data = frame.data;
  view.type = static_cast<usbone::PixelType>(frame.type);
  view.rows = frame.rows;
  view.columns = frame.columns;
  view.channels = std::max(frame.channels, 1);
  view.channel_stride = unless_zero(frame.channel_stride, kBytes[frame.type], 1);
  view.column_stride = unless_zero(frame.column_stride, kBytes[frame.type], view.channels);
  view.row_stride = unless_zero(frame.row_stride, view.column_stride, view.columns);
  return view;
}

usbone::Geometry geometry_of(const usbone_geometry& g) {
  check_between("the geometry's kind", g.kind, USBONE_FIELD_SEARCH, USBONE_FIELD_FAN);
  const usbone::Fan fan{g.apex_row, g.apex_column, g.inner_mm,
                        g.outer_mm, g.first_angle, g.last_angle};
  return {static_cast<usbone::Geometry::Kind>(g.kind), g.top, g.left, g.height, g.width, fan};
}

}  // namespace

const char* usbone_version() { return usbone::version(); }

int usbone_enable_amx() {
  bool enabled = false;
  guarded([&] { enabled = usbone::enable_amx(); });
  return enabled ? 1 : 0;
}

const char* usbone_last_error() { return last_error.data(); }

usbone_status usbone_model_bundled(const char* name, usbone_model** model) {
  return create(model, [&] { return usbone::Model::bundled(name != nullptr ? name : "default"); });
}

usbone_status usbone_model_load(const char* utf8_path, usbone_model** model) {
  return create(model, [&] {
    const std::string_view path = required("path", utf8_path);
    return usbone::Model::load(std::u8string(path.begin(), path.end()));
  });
}

usbone_status usbone_model_from_bytes(const void* bytes, size_t size, usbone_model** model) {
  return create(model, [&] {
    return usbone::Model::from_bytes({static_cast<const char*>(required("bytes", bytes)), size});
  });
}

usbone_status usbone_segmenter_create(const usbone_model* model, int threads,
                                      usbone_segmenter** segmenter) {
  return create(segmenter,
                [&] { return usbone::Segmenter(required("model", model)->model, threads); });
}

void usbone_model_free(usbone_model* model) { delete model; }
void usbone_segmenter_free(usbone_segmenter* segmenter) { delete segmenter; }

usbone_status usbone_segmenter_prepare(usbone_segmenter* segmenter, int rows, int columns,
                                       double depth_mm, double width_mm) {
  return guarded([&] {
    required("segmenter", segmenter)->last = nullptr;
    segmenter->segmenter.prepare({rows, columns, depth_mm, width_mm});
  });
}

usbone_status usbone_segment(usbone_segmenter* segmenter, const usbone_frame* frame,
                             usbone_surface* surface) {
  return guarded([&] {
    *required("surface", surface) = {};
    required("segmenter", segmenter)->last = nullptr;
    const usbone::FrameView view = view_of(*required("frame", frame));
    std::optional<usbone::ValueRange> range;
    if (frame->black != 0 || frame->white != 0) range = {frame->black, frame->white};
    const usbone::Surface& found = segmenter->segmenter(view, {frame->row_mm, frame->column_mm},
                                                        range, geometry_of(frame->geometry));
    segmenter->last = &found;
    *surface = {reinterpret_cast<const usbone_point*>(found.points.data()), found.points.size(),
                found.segment_starts.data(), found.segment_starts.size()};
  });
}
