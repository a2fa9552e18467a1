#pragma once
// Stands in for a scanner and a tracker. Each line of a sweep file is one frame:
//
//   IMAGE ROW_MM COLUMN_MM M00 M01 ... M33
//
// IMAGE is an 8-bit binary PGM file, relative to the sweep file, in quotes if it has spaces. The
// row-major matrix takes (column, row, 0, 1) to the tracker's millimetres.
#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>
#include <usbone/view.hpp>
#include <vector>

struct TrackedFrame {
  std::vector<std::uint8_t> pixels;
  int rows = 0;
  int columns = 0;
  usbone::Spacing spacing;
  std::array<double, 16> image_to_tracker{};
};

class Scanner {
 public:
  explicit Scanner(const std::filesystem::path& path) : folder_(path.parent_path()), lines_(path) {
    if (!lines_) throw std::runtime_error("cannot read " + path.string());
  }

  /// Refills `frame`, as a frame grabber would. Returns false after the last one.
  bool next(TrackedFrame& frame) {
    std::string line;
    if (!std::getline(lines_ >> std::ws, line)) return false;
    std::istringstream fields(line);
    std::string image;
    fields >> std::quoted(image, '"', '\0') >> frame.spacing.row_mm >> frame.spacing.column_mm;
    for (double& entry : frame.image_to_tracker) fields >> entry;
    if (!fields) throw std::runtime_error("expected an image and 18 numbers, got: " + line);
    read_pgm(folder_ / image, frame);
    return true;
  }

 private:
  static void read_pgm(const std::filesystem::path& path, TrackedFrame& frame) {
    std::ifstream file(path, std::ios::binary);
    std::string magic;
    int white = 0;
    (file >> magic >> frame.columns >> frame.rows >> white).ignore();
    if (magic != "P5" || white != 255 || std::min(frame.rows, frame.columns) < 1 ||
        std::max(frame.rows, frame.columns) > usbone::kMaxSide) {
      throw std::runtime_error(path.string() + " is not an 8-bit binary PGM without comments");
    }
    const std::streamsize size = std::streamsize{frame.rows} * frame.columns;
    frame.pixels.resize(size);
    if (!file.read(reinterpret_cast<char*>(frame.pixels.data()), size)) {
      throw std::runtime_error(path.string() + " is truncated");
    }
  }

  std::filesystem::path folder_;
  std::ifstream lines_;
};
