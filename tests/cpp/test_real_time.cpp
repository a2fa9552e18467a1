#include <doctest/doctest.h>

#include <fstream>
#include <usbone/kernels.hpp>
#include <usbone/runtime.hpp>
#include <usbone/segmenter.hpp>

#include "allocations.hpp"
#include "phantom.hpp"

using namespace usbone;

namespace {

/// Prepares a segmenter, and gives it frames of all kinds. Returns how often they allocated.
long allocations_after_preparing(const Model& model, int threads, double depth_mm,
                                 double width_mm) {
  const Phantom phantom(330, 320);
  const std::vector<float> floats(phantom.pixels.begin(), phantom.pixels.end());
  std::minstd_rand random(2);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  Segmenter segmenter(model, threads);
  segmenter.prepare({.rows = phantom.rows,
                     .columns = phantom.columns,
                     .depth_mm = depth_mm,
                     .width_mm = width_mm});
  const long before = allocations();
  std::size_t points = 0;
  for (int i = 0; i < 24; ++i) {
    const int rows = i % 4 == 0 ? phantom.rows : up_to(phantom.rows);
    const int columns = i % 4 == 0 ? phantom.columns : up_to(phantom.columns);
    // The largest field, or any smaller one.
    const auto step = [&](double mm, int pixels) {
      return std::clamp(mm / pixels * (i % 3 == 0 ? 1 : 0.01 * (40 + up_to(60))), 0.005, 2.0);
    };
    const Spacing spacing{step(depth_mm, rows), step(width_mm, columns)};
    Geometry geometry;
    if (i % 5 == 1) {
      geometry.kind = Geometry::Kind::fan;
      geometry.fan = {.apex_row = -50,
                      .apex_column = static_cast<float>(columns) / 2,
                      .inner_mm = 5,
                      .outer_mm = 5 + static_cast<float>(depth_mm),
                      .first_angle = -0.5F,
                      .last_angle = 0.5F};
    }
    const ImageView<const float> wide{floats.data(), rows, columns, phantom.columns};
    const FrameView frame = i % 2 == 0 ? FrameView(phantom.view().crop(0, 0, rows, columns)) : wide;
    points += segmenter(frame, spacing, std::nullopt, geometry).points.size();
  }
  const long made = allocations() - before;
  CHECK(points > 100);
  return made;
}

/// 0 where the system does not say.
long resident_pages() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident;
}

// Allocations are counted only with glibc, and without a sanitizer, which has memory of its own.
const bool kCannotCount = allocations() < 0;

}  // namespace

TEST_CASE("no frame within the prepared capacity allocates" * doctest::skip(kCannotCount)) {
  const long unprepared = allocations();
  for (const std::string& name : Model::bundled_names()) {
    CAPTURE(name);
    for (const int threads : {1, 3})
      CHECK(allocations_after_preparing(Model::bundled(name), threads, 40, 38.4) == 0);
  }
  CHECK(allocations_after_preparing(Model::bundled(), 1, 130, 110) == 0);  // Past any max_rows.
  CHECK(allocations() > unprepared);
}

TEST_CASE("a prepared segmenter takes frames of all kinds" * doctest::skip(!kCannotCount)) {
  for (const std::string& name : Model::bundled_names()) {
    CAPTURE(name);
    allocations_after_preparing(Model::bundled(name), 3, 40, 38.4);
  }
}

TEST_CASE("preparing makes the memory resident" *
          doctest::skip(kCannotCount || resident_pages() == 0)) {
  const Phantom phantom(450, 450);
  const Model model = Model::bundled("logistic");
  Segmenter other(model, 1);
  other(phantom.view(), {0.2, 0.2});  // Brings in the code.
  const long unprepared = resident_pages();
  Segmenter segmenter(model, 1);
  segmenter.prepare({.rows = 450, .columns = 450, .depth_mm = 90, .width_mm = 90});
  const long prepared = resident_pages();
  segmenter(phantom.view(), {0.2, 0.2});
  CHECK(20 * (resident_pages() - prepared) <= prepared - unprepared);
}

TEST_CASE("preparing changes no result, and a larger frame still works") {
  const Phantom phantom(400, 371);
  for (const std::string& name : Model::bundled_names()) {
    CAPTURE(name);
    const Model model = Model::bundled(name);
    const std::vector<Point> expected = Segmenter(model, 1)(phantom.view(), {0.1, 0.1}).points;
    for (const Capacity capacity : {Capacity{1, 1, 0.1, 0.1}, Capacity{450, 450, 50, 50}}) {
      Segmenter segmenter(model, 2);
      segmenter.prepare(capacity);
      CHECK(same(segmenter(phantom.view(), {0.1, 0.1}).points, expected));
    }
  }
  Segmenter segmenter(Model::bundled());
  CHECK_THROWS_WITH(segmenter.prepare({9000, 10, 10, 10}), doctest::Contains("8192"));
  CHECK_THROWS_WITH(segmenter.prepare({10, 10, 10, 501}), doctest::Contains("width_mm"));
}

TEST_CASE("an interrupted call throws, and the next is whole") {
  const Phantom phantom(200, 200);
  const std::vector<float> frame(phantom.pixels.begin(), phantom.pixels.end());
  for (const int threads : {1, 2}) {
    Kernels kernels(threads);
    const auto symmetry = [&] {
      std::vector<float> out(frame.size());
      kernels.phase_symmetry({frame.data(), 200, 200}, {out.data(), 200, 200}, {.scales = 2});
      return out;
    };
    const std::vector<float> expected = symmetry();
    {
      const InterruptScope scope([](void*) { return true; });
      const auto for_ever = [&] {
        while (true) symmetry();
      };
      CHECK_THROWS_AS(for_ever(), Interrupted);
    }
    CHECK(symmetry() == expected);
  }
}
