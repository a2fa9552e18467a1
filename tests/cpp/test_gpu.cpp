// Linked once with the CUDA runtime, for a real GPU, and once with the CPU twin of it.
#include <doctest/doctest.h>

#include <usbone/gpu.hpp>
#include <usbone/gpu_plan.hpp>
#include <usbone/segmenter.hpp>

#include "phantom.hpp"

using namespace usbone;

TEST_CASE("every model gives the CPU's points, also after the frame's size changes") {
  for (const std::string& name : Model::bundled_names()) {
    CAPTURE(name);
    const Model model = Model::bundled(name);
    gpu::Segmenter segmenter(model);
    segmenter.prepare(271, 230, {0.1, 0.1});
    for (const Phantom& phantom : {Phantom(300, 251), Phantom(271, 230), Phantom(300, 251)}) {
      const auto pixels = gpu::allocate(phantom.pixels.size(), false, 0);
      gpu::copy(pixels.get(), phantom.pixels.data(), phantom.pixels.size(), nullptr, 0);
      const auto* on_device = static_cast<const std::uint8_t*>(pixels.get());
      segmenter.enqueue(ImageView<const std::uint8_t>{on_device, phantom.rows, phantom.columns},
                        {0.1, 0.1});
      const Surface& found = segmenter.result();

      Segmenter cpu(model);
      const Surface& expected = cpu(phantom.view(), {0.1, 0.1});
      const auto matched = std::ranges::count_if(found.points, [&](Point point) {
        return std::ranges::any_of(expected.points, [&](Point other) {
          return std::hypot(point.row - other.row, point.column - other.column) < 1;
        });
      });
      const auto sureness = [](const Surface& surface) {
        double sum = 0;
        for (const Point& point : surface.points) sum += point.confidence;
        return sum / static_cast<double>(surface.points.size());
      };
      CHECK(std::abs(sureness(found) - sureness(expected)) < 0.01);
      CHECK(matched > 40);
      CHECK(matched >=
            0.97 * static_cast<double>(std::max(found.points.size(), expected.points.size())));
      CHECK(found.segment_starts.size() == expected.segment_starts.size());
      CHECK(found.probability.rows == expected.probability.rows);
    }
  }
}

TEST_CASE("the manual's example finds bone") {
  const int rows = 280;
  const int columns = 230;
  const Phantom phantom(rows, columns);
  const auto memory = gpu::allocate(phantom.pixels.size(), false, 0);
  const gpu::Stream stream = nullptr;
  gpu::copy(memory.get(), phantom.pixels.data(), phantom.pixels.size(), stream, 0);
  const auto* pixels = static_cast<const std::uint8_t*>(memory.get());

  usbone::gpu::Segmenter segmenter{usbone::Model::bundled()};
  segmenter.prepare(rows, columns, {0.1, 0.1});
  segmenter.enqueue(usbone::ImageView<const std::uint8_t>{pixels, rows, columns}, {0.1, 0.1},
                    stream);
  const usbone::Surface& surface = segmenter.result();
  CHECK(surface.points.size() > 40);
}

TEST_CASE("failures are named and leave the GPU usable") {
  CHECK_THROWS_WITH(gpu::allocate(std::size_t{1} << 42, false, 0),
                    doctest::Contains("no memory left"));
  CHECK_THROWS_WITH(gpu::Segmenter(Model::bundled(), 99),
                    doctest::Contains("no GPU with that number"));
  gpu::Segmenter segmenter(Model::bundled());
  CHECK_THROWS_AS(segmenter.result(), std::logic_error);
  const auto memory = gpu::allocate(4096, false, 0);
  FrameView frame = ImageView<const float>{static_cast<const float*>(memory.get()), 16, 16};
  frame.row_stride += 1;
  CHECK_THROWS_WITH(segmenter.enqueue(frame, {0.1, 0.1}), doctest::Contains("aligned"));
}
