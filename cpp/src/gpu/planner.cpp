#include "gpu/planner.hpp"

#include "call.cuh"
#include "core/check.hpp"
#include "field/field.hpp"

namespace usbone {
namespace detail::device {

Planner::Planner(int rows, int columns) {
  check_size("frame", this, rows, columns);
  plan_.rows = rows;
  plan_.columns = columns;
  plan_.constants.resize(aligned(sizeof(Header)));
  plan_.frame_bytes = aligned(sizeof(State));
}

gpu::Plan Planner::finish() { return std::move(plan_); }

Image<> Planner::import(int input, int layers) {
  const Image<> to = image(layers);
  over(Import{.input = input, .to = to}, {}, layers);
  return to;
}

namespace {

Array array(const gpu::Input& input) {
  const FrameView& view = input.first;
  constexpr std::ptrdiff_t kSizes[] = {1, 2, 2, 4, 8};
  const auto type = static_cast<int>(view.type);
  // A misaligned read would spoil the whole CUDA context.
  if ((reinterpret_cast<std::intptr_t>(view.data) | input.frame_stride | view.row_stride |
       view.column_stride | view.channel_stride) %
          kSizes[type] !=
      0) {
    fail("an array on the GPU must be aligned for its type");
  }
  return {.data = static_cast<const char*>(view.data),
          .frame_stride = input.frame_stride,
          .row_stride = view.row_stride,
          .column_stride = view.column_stride,
          .channel_stride = view.channel_stride,
          .type = type,
          .channels = view.channels};
}

}  // namespace
}  // namespace detail::device

namespace gpu {

using namespace detail::device;

const std::vector<std::string>& kernel_names() {
#define USBONE_NAME(Name) std::string("usbone_") + #Name,
  static const std::vector<std::string> names{USBONE_FOR_EACH_KERNEL(USBONE_NAME)};
#undef USBONE_NAME
  return names;
}

std::string Plan::arena_argument(void* arena) const {
  const Arena argument{static_cast<char*>(arena), static_cast<Offset>(constants.size()),
                       static_cast<Offset>(frame_bytes)};
  return {reinterpret_cast<const char*>(&argument), sizeof argument};
}

void Plan::begin(const Input& first, const Input& second, int frames,
                 std::optional<ValueRange> range, const Geometry& geometry, void* result,
                 Launch& launch) const {
  const bool segments = pitch_mm > 0;
  if (segments) detail::check_channels(first.first.channels);
  if (range) detail::check_range(*range);
  const ValueRange levels = range.value_or(ValueRange{});
  const Call call{.inputs = {array(first), array(second)},
                  .result = static_cast<char*>(result),
                  .result_stride = static_cast<Offset>(result_bytes),
                  .frames = frames,
                  .has_range = range ? 1 : 0,
                  .black = static_cast<float>(levels.black),
                  .gain = static_cast<float>(255 / (levels.white - levels.black)),
                  .geometry = segments ? detail::within_frame(geometry, frame_rows, frame_columns)
                                       : Geometry{}};
  describe(Begin{.call = call, .rows = segments ? 0 : rows, .columns = segments ? 0 : columns}, 1,
           1, 0, launch);
}

}  // namespace gpu
}  // namespace usbone
