#include <doctest/doctest.h>

#include <thread>
#include <usbone/segmenter.hpp>

#include "phantom.hpp"

using namespace usbone;

namespace {

constexpr Spacing kSpacing{0.1, 0.1};

}  // namespace

TEST_CASE("every bundled model finds the arch, the same on any threads and after any frame") {
  const Phantom phantom(400, 371);
  for (const std::string& name : Model::bundled_names()) {
    CAPTURE(name);
    const Model model = Model::bundled(name);
    const std::vector<Point> points = Segmenter(model, 1)(phantom.view(), kSpacing).points;
    const auto on_arch = std::ranges::count_if(points, [&](Point point) {
      return std::abs(point.row - phantom.bone_row(point.column)) < 10;
    });
    CHECK(on_arch > 50);
    CHECK(on_arch > 0.85 * static_cast<double>(points.size()));

    Segmenter segmenter(model, 3);
    for (const auto& [rows, columns] : {std::pair{1, 1}, {41, 333}, {450, 43}, {161, 160}}) {
      segmenter(Phantom(rows, columns).view(), kSpacing);
    }
    CHECK(same(segmenter(phantom.view(), kSpacing).points, points));
  }
}

TEST_CASE("segmenters on different threads share a model") {
  const Phantom phantom(450, 400);
  const Model model = Model::bundled();
  std::vector<Point> other;
  std::thread thread([&] { other = Segmenter(model, 2)(phantom.view(), kSpacing).points; });
  const std::vector<Point> own = Segmenter(model, 2)(phantom.view(), kSpacing).points;
  thread.join();
  CHECK(!own.empty());
  CHECK(same(own, other));
}

TEST_CASE("a float frame stored bottom up gives the same surface") {
  const Phantom phantom(450, 410);
  std::vector<float> flipped;
  for (int y = phantom.rows - 1; y >= 0; --y) {
    flipped.insert(flipped.end(), phantom.view()[y], phantom.view()[y] + phantom.columns);
  }
  const ImageView<const float> view{&flipped[flipped.size() - 410], 450, 410, -410};
  Segmenter segmenter(Model::bundled());
  const std::vector<Point> expected = segmenter(phantom.view(), kSpacing).points;
  const Surface& surface = segmenter(view, kSpacing);
  CHECK(same(surface.points, expected));

  probability_in_frame(surface.probability, surface.grid, {flipped.data(), 450, 410});
  CHECK(flipped[180 * 410 + 205] > 0.5F);
}

TEST_CASE("bad input throws") {
  const Phantom phantom(50, 50);
  Segmenter segmenter(Model::bundled());
  CHECK_THROWS_AS(segmenter(phantom.view(), Spacing{}), std::invalid_argument);
  CHECK_THROWS_AS(segmenter(ImageView<const float>{nullptr, 50, 50}, kSpacing),
                  std::invalid_argument);
  CHECK_THROWS_AS(Model::bundled("best"), ModelError);
  CHECK_THROWS_AS(Model::load("no such file"), ModelError);
  const Model model = Model::bundled("logistic");
  for (std::size_t size = 0; size < model.bytes().size(); size += 997) {
    CHECK_THROWS_AS(Model::from_bytes(model.bytes().substr(0, size)), ModelError);
  }
}
