// What the native executor does on a machine with several cards.
#include <doctest/doctest.h>

#include <usbone/gpu_plan.hpp>

#include "../cpp/phantom.hpp"
#include "fake_runtime.hpp"

using namespace usbone;

namespace {

void segment_on(int device) {
  const Phantom phantom(60, 60);  // The twin's device memory is the host's.
  gpu::Segmenter segmenter(Model::bundled("foroughi"), device);
  segmenter.enqueue(phantom.view(), {0.1, 0.1});
  CHECK(segmenter.result().grid.width == 60);
}

}  // namespace

TEST_CASE("using another card makes no context on the first") {
  twin::has_context = {};
  twin::context = nullptr;
  segment_on(1);
  CHECK(twin::has_context == std::array{false, true, false});
  CHECK(twin::context == nullptr);
}

TEST_CASE("the caller's card stays current") {
  twin::context = twin::has_context.data();
  segment_on(1);
  CHECK(twin::context == twin::has_context.data());
}

TEST_CASE("a card that none of the code fits is refused before its first frame") {
  CHECK_THROWS_WITH(gpu::device_name(twin::kDeviceWithoutCode),
                    doctest::Contains("no code for it"));
}
