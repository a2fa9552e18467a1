// The discs' planes are blended into a signed distance on a sparse grid (implicit moving least
// squares), whose zero level is meshed with one vertex in each cell that it crosses (surface nets).
#include "sweep/meshing.hpp"

#include <numbers>

#include "sweep/coordinates.hpp"
#include "sweep/voxels.hpp"

namespace usbone::detail {
namespace {

constexpr double kCellMm = 1.0;
constexpr double kBandMm = 2.0;  // The distance is kept this far to either side of a disc.
// A vertex this close to a disc's centre was seen: half a cell's diagonal. With less, the mesh ends
// short of the scan, since a face needs all its vertices.
constexpr double kTouchMm = 0.87;
constexpr double kBridge = 0.8;  // The share of its radius over which a disc may bridge a gap.
constexpr double kAlikeCosine = 0.5;
constexpr double kMinPieceMm2 = 25;
constexpr double kSureOdds = 9;
constexpr int kNone = VoxelMap::kNone;

class SignedDistance {
 public:
  struct Node {
    Voxel voxel;
    double weight = 0;
    double sum = 0;
    double confidence_sum = 0;
    Vector3 normal{};

    [[nodiscard]] double confidence() const { return confidence_sum / weight; }
    [[nodiscard]] double distance() const { return sum / weight; }
    [[nodiscard]] bool inside() const { return sum < 0; }
  };

  explicit SignedDistance(const std::vector<Disc>& discs) {
    for (const Disc& disc : discs) add(disc);
  }

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

  [[nodiscard]] const Node* at(const Voxel& voxel) const {
    const int index = index_.find(voxel);
    return index == kNone ? nullptr : &nodes_[index];
  }

 private:
  void add(const Disc& disc) {
    const double per_area = 1 / square(disc.radius_mm);
    for_voxels_near(disc.position, disc.radius_mm, kCellMm, [&](const Voxel& voxel) {
      const Vector3 offset = kCellMm * to_vector(voxel) - disc.position;
      const double closeness = 1 - squared_length(offset) * per_area;
      const double height = dot(offset, disc.normal);
      if (std::min(closeness, kBandMm - std::abs(height)) <= 0) return;
      const std::size_t index = index_.find_or_add(voxel);
      if (index == nodes_.size()) nodes_.push_back({voxel});
      const double weight = disc.weight * per_area * square(closeness);
      nodes_[index].weight += weight;
      nodes_[index].sum += weight * height;
      nodes_[index].confidence_sum += weight * disc.confidence;
      nodes_[index].normal += weight * disc.normal;
    });
  }

  VoxelMap index_;
  std::vector<Node> nodes_;
};

/// The zero level, as four cells around each grid edge that it crosses.
struct Net {
  struct Cell {
    Vector3 position{};
    Vector3 normal{};
    double confidence = 0;
    int crossings = 0;
  };
  std::vector<Cell> cells;
  std::vector<std::array<int, 4>> quads;  // Anticlockwise from outside.
};

Net net_of(const SignedDistance& field) {
  Net net;
  VoxelMap cells;
  for (const SignedDistance::Node& from : field.nodes()) {
    for (int axis = 0; axis < 3; ++axis) {
      const Matrix<3> unit_vectors = identity<3>();
      Voxel voxel = from.voxel;
      ++voxel[axis];
      const SignedDistance::Node* to = field.at(voxel);
      if (to == nullptr || to->inside() == from.inside()) continue;
      const Vector3 normal = unit(from.normal + to->normal);
      // Between two sheets the sign changes back, against their normals, where no surface is.
      if ((from.inside() ? normal[axis] : -normal[axis]) < -kAlikeCosine) continue;

      const double share = from.distance() / (from.distance() - to->distance());
      const Vector3 crossing = kCellMm * (to_vector(from.voxel) + share * unit_vectors[axis]);
      std::array<int, 4> quad{};
      for (int corner = 0; corner < 4; ++corner) {
        voxel = from.voxel;
        voxel[(axis + 1) % 3] -= static_cast<int>(corner == 0 || corner == 3);
        voxel[(axis + 2) % 3] -= static_cast<int>(corner < 2);
        quad[corner] = cells.find_or_add(voxel);
        net.cells.resize(cells.size());
        Net::Cell& cell = net.cells[quad[corner]];
        cell.position += (1.0 / ++cell.crossings) * (crossing - cell.position);
        cell.confidence += (from.confidence() - cell.confidence) / cell.crossings;
        cell.normal += normal;
      }
      if (!from.inside()) std::ranges::reverse(quad);
      net.quads.push_back(quad);
    }
  }
  return net;
}

/// Whether a vertex lies at a disc's centre, or has centres on every side of it.
bool was_seen(const Net::Cell& cell, const Buckets<Disc>& discs, double largest_radius_mm) {
  const Matrix<3> axes = axes_around(unit(cell.normal));
  bool touched = false;
  discs.for_each_near(cell.position, kTouchMm, [&](const Disc& disc, const Vector3&) {
    touched |= dot(disc.normal, axes[2]) > kAlikeCosine;
  });
  if (touched) return true;

  // Eight compass directions, each of which needs a centre within 67.5 degrees. Beyond a straight
  // edge, the one that points most nearly outwards finds none.
  constexpr double kCosine = 0.3827;
  constexpr double kDiagonal = std::numbers::sqrt2 / 2;
  unsigned sides = 0;
  const auto look = [&](const Disc& disc, const Vector3& offset) {
    if (squared_length(offset) > square(kBridge * disc.radius_mm)) return;
    if (dot(disc.normal, axes[2]) < kAlikeCosine) return;
    const auto [x, y, height] = axes * offset;
    const double least = kCosine * length(offset);
    const std::array along{x, y, kDiagonal * (x + y), kDiagonal * (x - y)};
    for (int i = 0; i < 4; ++i) {
      sides |= (unsigned{along[i] > least} | unsigned{along[i] < -least} << 4) << i;
    }
  };
  for (const double reach : {2 * kCellMm, kBridge * largest_radius_mm}) {  // Most need the first.
    discs.for_each_near(cell.position, reach, look);
    if (sides == 0xFF) return true;
  }
  return false;
}

/// How much a square millimetre counts: in full if it is sure, and otherwise by its odds.
double credit(double confidence) {
  return confidence / std::max(kSureOdds * (1 - confidence), confidence);
}

/// The connected pieces that count for kMinPieceMm2, with only the vertices that they use.
Mesh large_pieces(const std::vector<Vector3>& vertices, const std::vector<double>& credits,
                  const std::vector<Face>& faces) {
  std::vector<int> parent(vertices.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto piece_of = [&](int vertex) {
    while (parent[vertex] != vertex) vertex = parent[vertex] = parent[parent[vertex]];
    return vertex;
  };
  for (const Face& face : faces) {
    const int piece = piece_of(face[0]);
    for (const int vertex : face) parent[piece_of(vertex)] = piece;
  }
  std::vector<double> areas(vertices.size());
  for (const Face& face : faces) {
    areas[piece_of(face[0])] += credits[face[0]] * length(area_vector(corners(vertices, face)));
  }

  std::vector<Vector3> kept_vertices;
  std::vector<Face> kept_faces;
  std::vector<int> renumbered(vertices.size(), kNone);
  for (Face face : faces) {
    if (areas[piece_of(face[0])] < kMinPieceMm2) continue;
    for (std::int32_t& vertex : face) {
      if (renumbered[vertex] == kNone) {
        renumbered[vertex] = static_cast<int>(kept_vertices.size());
        kept_vertices.push_back(vertices[vertex]);
      }
      vertex = renumbered[vertex];
    }
    kept_faces.push_back(face);
  }
  return {std::move(kept_vertices), std::move(kept_faces)};
}

}  // namespace

Mesh mesh_of(const std::vector<Disc>& discs) {
  if (discs.empty()) return {};
  const Net net = net_of(SignedDistance(discs));
  const double largest_radius_mm = std::ranges::max(discs, {}, &Disc::radius_mm).radius_mm;
  const Buckets<Disc> buckets(discs, 4 * kCellMm);
  std::vector<Vector3> vertices;
  std::vector<double> credits;
  std::vector<bool> seen;
  for (const Net::Cell& cell : net.cells) {
    vertices.push_back(cell.position);
    credits.push_back(credit(cell.confidence));
    seen.push_back(was_seen(cell, buckets, largest_radius_mm));
  }

  std::vector<Face> faces;
  for (std::array<int, 4> quad : net.quads) {
    const auto diagonal = [&](int i) { return length(vertices[quad[i]] - vertices[quad[i + 2]]); };
    if (diagonal(0) > diagonal(1)) std::rotate(quad.begin(), quad.begin() + 1, quad.end());
    for (const Face face : {Face{quad[0], quad[1], quad[2]}, Face{quad[0], quad[2], quad[3]}}) {
      if (seen[face[0]] && seen[face[1]] && seen[face[2]]) faces.push_back(face);
    }
  }
  return large_pieces(vertices, credits, faces);
}

}  // namespace usbone::detail
