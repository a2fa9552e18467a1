// Drawn bone in frames of 21 to 30 mm.
#include <doctest/doctest.h>

#include <usbone/segmenter.hpp>

#include "phantom.hpp"

using namespace usbone;

namespace {

/// Whether the default model marks most of the arch's 20 mm, and little else.
bool finds_arch(int rows, int columns) {
  const Phantom phantom(rows, columns);
  const Model model = Model::bundled();
  const std::vector<Point> points = Segmenter(model, 1)(phantom.view(), {0.1, 0.1}).points;
  const auto on_arch = static_cast<double>(std::ranges::count_if(points, [&](Point point) {
    return std::abs(point.row - phantom.bone_row(point.column)) < 10;
  }));
  return on_arch * model.pitch_mm() > 12 && on_arch > 0.85 * static_cast<double>(points.size());
}

}  // namespace

TEST_CASE("a small frame of 30 x 30 mm") { CHECK(finds_arch(300, 300)); }
TEST_CASE("a small frame of 30 x 29 mm") { CHECK(finds_arch(300, 290)); }
TEST_CASE("a small frame of 22 x 23 mm") { CHECK(finds_arch(220, 230)); }
TEST_CASE("a small frame of 21 x 23 mm") { CHECK(finds_arch(211, 230)); }
