#include "registration/bone.hpp"

#include "sweep/coordinates.hpp"

namespace usbone::detail {
namespace {

// A bone larger than these allow gets wider surfels and cells, which bounds time and memory.
constexpr double kSurfelMm = 1.0;
constexpr double kMaxSurfels = 400'000;
constexpr double kCoarseCellMm = 2.5;
constexpr double kCoarseCells = 250'000;
constexpr double kCoarseMarginMm = 16;
constexpr double kFineCellMm = 1.25;
constexpr double kFineCells = 2'500'000;
constexpr double kFineMarginMm = 6;

constexpr double kExactWithinCells = 4;  // Farther out, a nearly nearest surfel serves as well.
constexpr int kNone = VoxelMap::kNone;

std::array<float, 3> narrowed(const Vector3& v) {
  return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
}

float squared_distance(const std::array<float, 3>& a, const std::array<float, 3>& b) {
  const std::array offset{a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2];
}

std::int32_t pack(const Match& match) {
  std::uint32_t bits = 0;
  const auto append = [&](double value, int width) {
    const double most = (1 << (width - 1)) - 1;
    const int rounded = floor_to_int(std::clamp(value, -most, most) + 0.5);
    bits = bits << width | (static_cast<std::uint32_t>(rounded) & ((1U << width) - 1));
  };
  append(match.distance_mm * PlaneGrid::kStepsPerMm, PlaneGrid::kDistanceBits);
  for (const double n : match.normal) append(n * PlaneGrid::kNormalSteps, PlaneGrid::kNormalBits);
  return static_cast<std::int32_t>(bits << 1 | static_cast<std::uint32_t>(!match.two_sided));
}

}  // namespace

Bone::Bone(const Mesh& mesh)
    : area_mm2_(mesh.area_mm2()),
      spacing_mm_(std::max(kSurfelMm, std::sqrt(area_mm2_ / kMaxSurfels))) {
  const Box box = bounds(mesh);
  const Vector3 middle = 0.5 * (box.low + box.high);
  surfels_ = sample_surface(mesh, middle, spacing_mm_);
  orient_outwards(surfels_, spacing_mm_);
  link_neighbours();

  Moments moments;
  for (const Surfel& surfel : surfels_) moments.add(surfel.position);
  centre_ = middle + moments.mean();
  covariance_ = moments.covariance();
  for (Surfel& surfel : surfels_) {
    surfel.position = surfel.position - moments.mean();
    places_.push_back(narrowed(surfel.position));
  }

  coarse_ = grid_around(kCoarseCellMm, kCoarseMarginMm, kCoarseCells);
  fine_ = grid_around(kFineCellMm, kFineMarginMm, kFineCells);
}

void Bone::link_neighbours() {
  struct Place {
    Vector3 position;
    int surfel;
  };
  std::vector<Place> places;
  places.reserve(surfels_.size());
  for (const Surfel& s : surfels_) places.push_back({s.position, static_cast<int>(places.size())});
  const double reach_mm = 1.6 * spacing_mm_;  // Takes in the diagonal neighbours.
  const Buckets<Place> buckets(places, 2 * reach_mm);
  neighbour_starts_.push_back(0);
  for (const Place& place : places) {
    buckets.for_each_near(place.position, reach_mm, [&](const Place& other, const Vector3&) {
      if (other.surfel != place.surfel) neighbours_.push_back(other.surfel);
    });
    neighbour_starts_.push_back(static_cast<int>(neighbours_.size()));
  }
}

PlaneGrid Bone::Grid::planes() const {
  const auto [x, y, z] = narrowed(origin);
  return {.cells = packed.data(),
          .size = {size[0], size[1], size[2]},
          .origin = {x, y, z},
          .cell_mm = static_cast<float>(cell_mm)};
}

Bone::Grid Bone::grid_around(double least_cell_mm, double margin_mm, double cells) const {
  Box box;
  for (const Surfel& surfel : surfels_) box.add(surfel.position);
  const Vector3 margin{margin_mm, margin_mm, margin_mm};
  const Vector3 extent = box.size() + 2 * margin;
  Grid grid;
  grid.origin = box.low - margin;
  grid.cell_mm = std::max(least_cell_mm, std::cbrt(extent[0] * extent[1] * extent[2] / cells));
  for (int i = 0; i < 3; ++i) grid.size[i] = static_cast<int>(extent[i] / grid.cell_mm) + 2;
  spread_nearest(grid);

  grid.packed.reserve(grid.nearest.size());
  for_voxels({}, {grid.size[0] - 1, grid.size[1] - 1, grid.size[2] - 1}, [&](const Voxel& voxel) {
    const Vector3 centre = grid.centre_of(voxel);
    int& surfel = grid.nearest[grid.packed.size()];
    const double squared = squared_distance(places_[surfel], narrowed(centre));
    if (squared < square(kExactWithinCells * grid.cell_mm)) surfel = walk(surfel, centre);
    grid.packed.push_back(pack(match(surfel, centre)));
  });
  return grid;
}

/// Each cell offers its surfel to the next one, up and down each axis in turn.
void Bone::spread_nearest(Grid& grid) const {
  const auto [nx, ny, nz] = grid.size;
  grid.nearest.assign(static_cast<std::size_t>(nx) * ny * nz, kNone);
  std::vector<float> distances(grid.nearest.size(), HUGE_VALF);
  const auto offer = [&](int surfel, std::size_t cell, const Voxel& voxel) {
    if (surfel == kNone || surfel == grid.nearest[cell]) return;
    const Vector3 centre = grid.centre_of(voxel);
    const float distance = squared_distance(places_[surfel], narrowed(centre));
    grid.nearest[cell] = distance < distances[cell] ? surfel : grid.nearest[cell];
    distances[cell] = std::min(distance, distances[cell]);
  };
  for (int surfel = 0; surfel < static_cast<int>(surfels_.size()); ++surfel) {
    const Voxel voxel = grid.voxel_at(surfels_[surfel].position);
    offer(surfel, grid.index_of(voxel), voxel);
  }
  const std::array strides{1, nx, nx * ny};
  for (int axis = 0; axis < 3; ++axis) {
    Voxel last{nx - 1, ny - 1, nz - 1};
    --last[axis];
    for (const bool upwards : {true, false}) {
      for_voxels({}, last, [&](Voxel to) {
        to[axis] = upwards ? to[axis] + 1 : last[axis] - to[axis];
        const int cell = grid.index_of(to);
        offer(grid.nearest[upwards ? cell - strides[axis] : cell + strides[axis]], cell, to);
      });
    }
  }
}

int Bone::walk(int surfel, const Vector3& point) const {
  const std::array<float, 3> goal = narrowed(point);
  float least = squared_distance(places_[surfel], goal);
  for (int from = kNone; from != surfel;) {
    from = surfel;
    for (int i = neighbour_starts_[from]; i < neighbour_starts_[from + 1]; ++i) {
      const float distance = squared_distance(places_[neighbours_[i]], goal);
      surfel = distance < least ? neighbours_[i] : surfel;
      least = std::min(distance, least);
    }
  }
  return surfel;
}

Match Bone::match(int surfel, const Vector3& point) const {
  const auto& [position, normal, two_sided] = surfels_[surfel];
  const double height = dot(point - position, normal);
  const Vector3 across = point - position - height * normal;
  if (squared_length(across) <= square(spacing_mm_)) return {height, normal, two_sided};
  // Past an edge, the distance is to the disc's rim.
  const Vector3 away = height * normal + (1 - spacing_mm_ / length(across)) * across;
  const double distance = std::copysign(length(away) + 1e-12, height);
  return {distance, (1 / distance) * away, two_sided};
}

std::vector<Match> Bone::exact_matches(const std::vector<Vector3>& points) const {
  // Each pass fetches what the next one reads, so that the cache misses overlap.
  std::vector<int> starts;
  starts.reserve(points.size());
  for (const Vector3& point : points)
    starts.push_back(fine_.nearest[fine_.index_of(fine_.voxel_at(point))]);
  for (const int start : starts) {
    __builtin_prefetch(&places_[start]);
    __builtin_prefetch(&surfels_[start]);
    __builtin_prefetch(neighbours_.data() + neighbour_starts_[start]);
  }
  std::vector<Match> matches;
  matches.reserve(points.size());
  for (std::size_t i = 0; i < points.size(); ++i)
    matches.push_back(match(walk(starts[i], points[i]), points[i]));
  return matches;
}

}  // namespace usbone::detail
