#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <usbone/kernels.hpp>
#include <usbone/runtime.hpp>
#include <usbone/surface.hpp>

// Translation between NumPy arrays and the library's views.
namespace usbone::python {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;
using Pair = std::array<double, 2>;

void bind_segmenter(py::module_& module);
void bind_kernels(py::module_& module);
void bind_crc(py::module_& module);
void bind_gpu(py::module_& module);
void bind_training(py::module_& module);

inline int side(const py::array& array, int axis) {
  return static_cast<int>(std::min<py::ssize_t>(array.shape(axis), INT_MAX));
}

template <class T>
ImageView<const T> view(const Array<T>& array) {
  if (array.ndim() != 2) throw py::value_error("expected a 2-D array");
  return {array.data(), side(array, 0), side(array, 1)};
}

template <class T>
ImageView<T> out_view(Array<T>& array) {
  return {array.mutable_data(), side(array, 0), side(array, 1)};
}

/// The planes of a (6, rows, columns) array.
template <class T>
FeatureViews<T> feature_views(T* data, int rows, int columns) {
  FeatureViews<T> views;
  for (ImageView<T>& plane : views) {
    plane = {data, rows, columns};
    data += static_cast<std::ptrdiff_t>(rows) * columns;
  }
  return views;
}

inline Array<float> copy(ImageView<const float> image) {
  Array<float> array({image.rows, image.columns});
  const ImageView<float> to = out_view(array);
  for (int y = 0; y < image.rows; ++y) std::copy_n(image[y], image.columns, to[y]);
  return array;
}

inline FrameView frame_view(const py::array& array) {
  if (array.ndim() != 2 && array.ndim() != 3) throw py::value_error("expected 2 or 3 dimensions");
  FrameView frame;
  switch (array.dtype().char_()) {
    case 'B': frame.type = PixelType::uint8; break;
    case 'H': frame.type = PixelType::uint16; break;
    case 'h': frame.type = PixelType::int16; break;
    case 'f': frame.type = PixelType::float32; break;
    case 'd': frame.type = PixelType::float64; break;
    default: throw py::type_error("unsupported pixel type");
  }
  frame.data = array.data();
  frame.rows = side(array, 0);
  frame.columns = side(array, 1);
  frame.row_stride = array.strides(0);
  frame.column_stride = array.strides(1);
  if (array.ndim() == 3) {
    frame.channels = side(array, 2);
    frame.channel_stride = array.strides(2);
  }
  return frame;
}

inline Spacing spacing(Pair pair) { return {pair[0], pair[1]}; }

inline std::optional<ValueRange> value_range(std::optional<Pair> pair) {
  if (!pair) return std::nullopt;
  return ValueRange{(*pair)[0], (*pair)[1]};
}

// The fields of each struct of parameters, in order.
using FeatureTuple = std::array<double, 8>;
using SymmetryTuple = std::tuple<int, int, double, double, double, double, int>;
using PhaseTuple = std::array<double, 3>;
using TraceTuple = std::tuple<double, double, double, int>;

template <class Struct, class Tuple>
Struct from_tuple(const Tuple& values) {
  return std::apply([](auto... fields) { return Struct{fields...}; }, values);
}

using FanTuple = std::array<float, 6>;
/// The fields of usbone_fast.geometry.Grid, which names them.
using GridTuple = std::tuple<int, int, int, int, int, int, FanTuple, Pair>;

inline GridTuple to_tuple(const Grid& grid) {
  const Fan& fan = grid.fan;
  return {
      grid.top,
      grid.left,
      grid.height,
      grid.width,
      grid.rows,
      grid.columns,
      {fan.apex_row, fan.apex_column, fan.inner_mm, fan.outer_mm, fan.first_angle, fan.last_angle},
      {grid.spacing.row_mm, grid.spacing.column_mm}};
}

inline Grid to_grid(const GridTuple& fields) {
  const auto& [top, left, height, width, rows, columns, fan, step] = fields;
  return {top, left, height, width, rows, columns, from_tuple<Fan>(fan), spacing(step)};
}

/// The arguments of usbone_fast.Surface, after the frame's shape.
inline py::tuple to_tuple(const Surface& surface) {
  const int count = static_cast<int>(surface.points.size());
  Array<float> points({count, 2});
  Array<float> confidence(count);
  float* position = points.mutable_data();
  float* sureness = confidence.mutable_data();
  for (const Point& point : surface.points) {
    *position++ = point.row;
    *position++ = point.column;
    *sureness++ = point.confidence;
  }
  return py::make_tuple(points, confidence, surface.segment_starts, to_tuple(surface.grid),
                        copy(surface.probability));
}

/// Calls `work` without the interpreter lock. A long call still lets signal handlers run, and
/// ends with what they raise.
template <class Work>
decltype(auto) unlocked(const Work& work) {
  try {
    const py::gil_scoped_release release;
    const InterruptScope scope([](void*) {
      const py::gil_scoped_acquire acquire;
      return PyErr_CheckSignals() != 0;
    });
    return work();
  } catch (const Interrupted&) {
    throw py::error_already_set();
  }
}

}  // namespace usbone::python
