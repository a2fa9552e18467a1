// Prints the confident bone points of a tracked sweep in tracker space, and the latency. With a
// CT it then registers the sweep, and exits with 3 if the fit is not to be trusted.
//
//   navigation [--ct BONE.stl] SWEEP [LEAST_CONFIDENCE [MODEL_FILE]] > points.csv
#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <usbone/registration.hpp>
#include <usbone/segmenter.hpp>

#include "scanner.hpp"
#include "stl.hpp"

namespace {

int report_registration(usbone::Registrar& registrar, const usbone::Sweep& sweep) {
  const usbone::Registration fit = registrar(sweep);
  if (!fit.trusted()) {
    std::cerr << "not trusted: " << fit.reason << '\n';
    return 3;
  }
  std::cerr << "trusted to within " << fit.mean_error_mm << " mm; from the tracker to the CT:\n";
  std::cerr << std::setprecision(9);
  for (std::size_t i = 0; i < 16; ++i) std::cerr << fit.matrix[i] << (i % 4 == 3 ? '\n' : ' ');
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  std::optional<usbone::Registrar> registrar;
  if (argc > 2 && std::string(argv[1]) == "--ct") {
    registrar.emplace(read_stl(argv[2]), /*threads=*/1);
    argc -= 2;
    argv += 2;
  }
  if (argc < 2) {
    throw std::runtime_error(
        "usage: navigation [--ct BONE.stl] SWEEP [LEAST_CONFIDENCE [MODEL_FILE]]");
  }
  const double least_confidence = argc > 2 ? std::stod(argv[2]) : 0.9;

  // Before the operation: load the model, and allocate for the scanner's largest setting.
  const usbone::Model model = argc > 3 ? usbone::Model::load(argv[3]) : usbone::Model::bundled();
  usbone::Segmenter segmenter(model, /*threads=*/1);
  segmenter.prepare({/*rows=*/1080, /*columns=*/1920, /*depth_mm=*/150, /*width_mm=*/150});
  usbone::Sweep sweep;
  sweep.reserve(/*points=*/100'000);

  Scanner scanner(argv[1]);
  TrackedFrame frame;
  std::vector<double> latencies;
  std::cout << std::setprecision(9) << "frame,x,y,z,confidence\n";
  for (int number = 0; scanner.next(frame); ++number) {
    const auto start = std::chrono::steady_clock::now();
    const usbone::ImageView<const std::uint8_t> view{frame.pixels.data(), frame.rows,
                                                     frame.columns};
    const usbone::Surface& surface = segmenter(view, frame.spacing);
    sweep.add(surface, frame.image_to_tracker);
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    latencies.push_back(took.count());

    for (const usbone::Point& point : surface.points) {
      if (point.confidence < least_confidence) continue;
      const auto [x, y, z] = usbone::to_world(point, frame.image_to_tracker);
      std::cout << number << ',' << x << ',' << y << ',' << z << ',' << point.confidence << '\n';
    }
  }

  if (latencies.empty()) throw std::runtime_error("the sweep has no frames");
  std::sort(latencies.begin(), latencies.end());
  std::cerr << std::setprecision(3) << latencies.size() << " frames; latency in ms: median "
            << latencies[latencies.size() / 2] << ", 99th percentile "
            << latencies[latencies.size() * 99 / 100] << ", worst " << latencies.back() << '\n';
  return registrar ? report_registration(*registrar, sweep) : 0;
} catch (const std::exception& error) {
  std::cerr << "navigation: " << error.what() << '\n';
  return 1;
}
