// Prints the bone points of an 8-bit binary PGM image, and how long finding them takes.
//
//   segment_pgm IMAGE SPACING_MM [MODEL [THREADS]]
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <usbone/segmenter.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: IMAGE SPACING_MM [MODEL [THREADS]]");
  std::ifstream file(argv[1], std::ios::binary);
  std::string magic;
  int rows = 0;
  int columns = 0;
  int white = 0;
  (file >> magic >> columns >> rows >> white).ignore();
  if (magic != "P5" || white != 255 || std::min(rows, columns) < 1 ||
      std::max(rows, columns) > usbone::kMaxSide) {
    throw std::invalid_argument("expected an 8-bit binary PGM image without comments");
  }
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(rows) * columns);
  if (!file.read(reinterpret_cast<char*>(pixels.data()), std::ssize(pixels))) {
    throw std::invalid_argument("the image is truncated");
  }

  const usbone::ImageView<const std::uint8_t> frame{pixels.data(), rows, columns};
  const usbone::Spacing spacing{std::stod(argv[2]), std::stod(argv[2])};
  usbone::Segmenter segmenter{usbone::Model::bundled(argc > 3 ? argv[3] : "default"),
                              argc > 4 ? std::stoi(argv[4]) : 0};
  for (const usbone::Point& point : segmenter(frame, spacing).points) {
    std::cout << point.row << ',' << point.column << ',' << point.confidence << '\n';
  }

  std::vector<std::chrono::duration<double, std::milli>> times(200);
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    segmenter(frame, spacing);
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  std::cerr << "median " << times[times.size() / 2].count() << " ms\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
