// The default model over a long operation: its start, its memory, its repeatability and its tail.
//
//   soak FRAMES SIDE TURNS
//
// FRAMES holds square frames of bytes. Every other turn takes a whole frame at 0.1 mm; the
// rest take one of many crops, spacings and fields.
#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <usbone/segmenter.hpp>

#include "timing.hpp"

using namespace usbone;

namespace {

double resident_mb() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

std::size_t digest(const std::vector<Point>& points) {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(points.data()), points.size() * sizeof(Point)});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 1;
  const std::vector<char> bytes = contents(argv[1]);
  const int side = std::stoi(argv[2]);
  const int turns = std::stoi(argv[3]);
  const int count = static_cast<int>(bytes.size() / side / side);
  const auto frame = [&](int number) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    return ImageView<const std::uint8_t>{first + std::ptrdiff_t{number % count} * side * side, side,
                                         side};
  };
  const double start = milliseconds([&] { Segmenter(Model::bundled(), 1)(frame(0), {0.1, 0.1}); });

  Segmenter segmenter(Model::bundled(), 1);
  segmenter.prepare({side, side, side * 0.15, side * 0.15});
  constexpr int kKinds = 1994;
  std::vector<std::size_t> digests(kKinds);
  std::vector<double> times((turns + 1) / 2);
  double early_mb = 0;
  int different = 0;
  for (int turn = 0; turn < turns; ++turn) {
    const int kind = turn % kKinds;
    const bool whole = kind % 2 == 0;
    ImageView<const std::uint8_t> view = frame(kind / 2);
    Geometry geometry;
    if (!whole) view = view.crop(0, kind % 89, side - kind % 199, side - 89 - kind % 101);
    if (kind % 10 == 1)
      geometry = {Geometry::Kind::fan, 0, 0, 0, 0, {-200, 200, 20, 60, -0.4F, 0.4F}};
    const double step = whole ? 0.1 : 0.05 + 0.001 * (kind % 97);
    const Surface* surface = nullptr;
    const double took =
        milliseconds([&] { surface = &segmenter(view, {step, step}, std::nullopt, geometry); });
    if (whole) times[turn / 2] = took;
    if (turn < kKinds) digests[kind] = digest(surface->points);
    different += digests[kind] != digest(surface->points);
    if (turn == 100) early_mb = resident_mb();
  }
  const double late_mb = resident_mb();
  const double median = percentile(times, 50);
  std::printf("From loading the model to the first result: %.1f ms.\n", start);
  std::printf("%d frames: %d results differed on repeating.\n", turns, different);
  if (late_mb > 0) {
    std::printf("Resident: %.1f MB after 100 frames, %.1f MB at the end.\n", early_mb, late_mb);
  } else {
    std::printf("Resident memory is not measured on this system.\n");
  }
  std::printf("Whole frames: median %.3f ms, 99th percentile %.2f times that.\n", median,
              percentile(times, 99) / median);
}
