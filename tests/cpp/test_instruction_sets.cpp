// A process has one instruction set, so the baseline's run leaves its results for the others.
// This is all that compares them on processors where the Python tests do not run.
#include <doctest/doctest.h>

#include <fstream>
#include <string>
#include <usbone/kernels.hpp>
#include <usbone/runtime.hpp>

#include "phantom.hpp"

using namespace usbone;

namespace {

std::vector<float> probabilities(const char* model) {
  const Phantom phantom(75, 131);
  const int rows = phantom.rows;
  const int columns = phantom.columns;
  const std::vector<float> image(phantom.pixels.begin(), phantom.pixels.end());
  std::vector<float> phase(image.size());
  std::vector<float> out(image.size());
  std::ranges::transform(image, phase.begin(), [](float level) { return level > 150 ? 1.F : 0.F; });
  Kernels(1).network(Model::bundled(model), {image.data(), rows, columns},
                     {phase.data(), rows, columns}, {out.data(), rows, columns});
  return out;
}

}  // namespace

TEST_CASE("the networks give what they give on the baseline") {
  for (const char* model : {"unet", "fusion"}) {
    const std::string path = std::string(model) + "-on-baseline.txt";
    CAPTURE(path);
    const std::vector<float> own = probabilities(model);
    if (std::string(instruction_set()) == "baseline") {
      std::ofstream file(path);
      for (const float value : own) file << value << '\n';
    }
    std::ifstream file(path);
    double total = 0;
    double error = 0;
    for (const float value : own) {
      double expected = 0;
      file >> expected;
      total += expected;
      error += std::abs(value - expected);
    }
    REQUIRE_MESSAGE(file.good(), "run the tests with USBONE_ISA=baseline first, as ctest does");
    CHECK(total > 10);
    // The sums are exact, but an activation may round the other way.
    CHECK(error < 0.002 * total);
  }
}
