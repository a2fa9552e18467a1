#include "core/simd.hpp"
#include "registration/descent.hpp"

namespace usbone::detail {
namespace {

struct Triple {
  Floats at[3];
};

struct Poses {
  Triple rotation[3];
  Triple shift;
};

struct Contact {
  Triple arm;  // From the scan's centre, in the bone's axes.
  Triple normal;
  Floats distance;
  Floats closeness;  // 1 on the bone, and 0 far from it or on a face that the beam cannot see.
};

USBONE_INLINE Triple rotated(const Poses& poses, const float* vector) {
  Triple result;
  USBONE_UNROLL
  for (int i = 0; i < 3; ++i) {
    const Floats* row = poses.rotation[i].at;
    result.at[i] = row[0] * vector[0] + row[1] * vector[1] + row[2] * vector[2];
  }
  return result;
}

USBONE_INLINE Floats dot(const Triple& a, const Triple& b) {
  return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

USBONE_INLINE Triple cross(const Triple& a, const Triple& b) {
  return {{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
           a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

/// The signed field of `bits` bits that starts `skip` bits from the top.
USBONE_INLINE Floats field(Ints cell, int skip, int bits) {
  using Bits = std::uint32_t __attribute__((vector_size(kVectorBytes)));
  return to_floats(Ints(Bits(cell) << skip) >> (32 - bits));
}

// Samples are taken a run at a time: all of a run's cells are fetched before any is needed, so
// that the cache misses overlap.
constexpr int kRun = 16;

struct Lookup {
  Triple arm;
  Triple offset;  // From the cell's centre, in cells.
  Ints cell;
};

USBONE_INLINE Lookup look_up(const PlaneGrid& grid, const Poses& poses, const Sample& sample) {
  Lookup lookup;
  lookup.arm = rotated(poses, sample.position);
  Floats index{};  // Exact, since a grid has fewer than 2^24 cells.
  USBONE_UNROLL
  for (int i = 2; i >= 0; --i) {
    const Floats at =
        (lookup.arm.at[i] + (poses.shift.at[i] - grid.origin[i])) * (1 / grid.cell_mm);
    // Beyond the grid, the plane of its outermost cell goes on.
    const auto size = static_cast<float>(grid.size[i]);
    const Floats cell = to_floats(truncate(clamp(at + 0.5F, Floats{}, splat(size - 1))));
    lookup.offset.at[i] = at - cell;
    index = index * size + cell;
  }
  lookup.cell = Ints(gather(reinterpret_cast<const float*>(grid.cells), truncate(index)));
  return lookup;
}

template <bool kBeams>
USBONE_INLINE Contact contact_of(const Lookup& lookup, const Poses& poses, const Sample& sample,
                                 float cell_mm, float scale_mm) {
  using Grid = PlaneGrid;
  Contact contact;
  contact.arm = lookup.arm;
  USBONE_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int skip = Grid::kDistanceBits + i * Grid::kNormalBits;
    contact.normal.at[i] = field(lookup.cell, skip, Grid::kNormalBits) * (1 / Grid::kNormalSteps);
  }
  contact.distance = field(lookup.cell, 0, Grid::kDistanceBits) * (1 / Grid::kStepsPerMm) +
                     dot(contact.normal, lookup.offset) * cell_mm;
  const float squared_scale = scale_mm * scale_mm;
  contact.closeness = squared_scale / (squared_scale + contact.distance * contact.distance);
  if constexpr (kBeams) {
    const Floats away = dot(contact.normal, rotated(poses, sample.beam));
    contact.closeness =
        away * to_floats(lookup.cell & 1) > kFacingAwayCosine ? Floats{} : contact.closeness;
  }
  return contact;
}

template <bool kBeams, class Visit>
USBONE_INLINE void for_contacts(const Descent& descent, const Poses& poses, float scale_mm,
                                const Visit& visit) {
  const PlaneGrid grid = descent.grid;
  for (int first = 0; first < descent.sample_count; first += kRun) {
    const Sample* samples = descent.samples + first;
    const int count = min(kRun, descent.sample_count - first);
    Lookup lookups[kRun];
    for (int i = 0; i < count; ++i) lookups[i] = look_up(grid, poses, samples[i]);
    for (int i = 0; i < count; ++i) {
      visit(contact_of<kBeams>(lookups[i], poses, samples[i], grid.cell_mm, scale_mm),
            samples[i].weight);
    }
  }
}

/// Solves the positive definite system whose upper triangle, and right side, are `rows`.
USBONE_INLINE void solve(Floats (&rows)[6][7], Floats (&solution)[6]) {
  Floats reciprocal[6];
  USBONE_UNROLL
  for (int i = 0; i < 6; ++i) {
    reciprocal[i] = 1 / rows[i][i];
    USBONE_UNROLL
    for (int j = i + 1; j < 6; ++j) {
      const Floats factor = rows[i][j] * reciprocal[i];
      USBONE_UNROLL
      for (int k = j; k < 7; ++k) rows[j][k] -= factor * rows[i][k];
    }
  }
  USBONE_UNROLL
  for (int i = 5; i >= 0; --i) {
    Floats rest = rows[i][6];
    USBONE_UNROLL
    for (int k = i + 1; k < 6; ++k) rest -= rows[i][k] * solution[k];
    solution[i] = rest * reciprocal[i];
  }
}

/// Turns by Cayley's rotation, which needs no trigonometry, and then shifts.
USBONE_INLINE void move(Poses& poses, const Floats (&motion)[6]) {
  const Triple half{{0.5F * motion[0], 0.5F * motion[1], 0.5F * motion[2]}};
  const Floats factor = 2 / (1 + dot(half, half));
  USBONE_UNROLL
  for (int column = 0; column < 3; ++column) {
    Triple* rows = poses.rotation;
    const Triple once = cross(half, {{rows[0].at[column], rows[1].at[column], rows[2].at[column]}});
    const Triple twice = cross(half, once);
    USBONE_UNROLL
    for (int i = 0; i < 3; ++i) rows[i].at[column] += factor * (once.at[i] + twice.at[i]);
    poses.shift.at[column] += motion[3 + column];
  }
}

template <bool kBeams>
USBONE_INLINE void step(const Descent& descent, Poses& poses, float scale_mm) {
  Floats rows[6][7] = {};
  for_contacts<kBeams>(descent, poses, scale_mm, [&](const Contact& contact, float weight) {
    const Triple torque = cross(contact.arm, contact.normal);
    const Floats* normal = contact.normal.at;
    const Floats terms[7] = {torque.at[0], torque.at[1], torque.at[2],     normal[0],
                             normal[1],    normal[2],    -contact.distance};
    const Floats pull = weight * contact.closeness * contact.closeness;
    USBONE_UNROLL
    for (int i = 0; i < 6; ++i) {
      const Floats weighted = pull * terms[i];
      USBONE_UNROLL
      for (int k = i; k < 7; ++k) rows[i][k] += weighted * terms[k];
    }
  });
  constexpr float kLeastStiffness = 1e-6F;  // Keeps a pose that touches nothing where it is.
  const Floats damping = descent.damping * (rows[3][3] + rows[4][4] + rows[5][5] + kLeastStiffness);
  USBONE_UNROLL
  for (int i = 0; i < 3; ++i) {
    rows[i][i] += damping * (descent.radius_mm * descent.radius_mm);
    rows[i + 3][i + 3] += damping;
  }
  Floats motion[6];
  solve(rows, motion);
  move(poses, motion);
}

template <bool kBeams>
void descend_lanes(const Descent& descent, PoseBatch& batch, int lane) {
  Poses poses;
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 3; ++k) poses.rotation[i].at[k] = load(batch.rows[i][k] + lane);
    poses.shift.at[i] = load(batch.rows[i][3] + lane);
  }
  float scale_mm = descent.scale_mm;
  for (int i = 0; i < descent.steps; ++i, scale_mm *= descent.shrink) {
    step<kBeams>(descent, poses, scale_mm);
  }
  Floats cost = splat(1);
  for_contacts<kBeams>(descent, poses, scale_mm, [&](const Contact& contact, float weight) {
    cost -= weight * contact.closeness;
  });
  store(batch.cost + lane, min(cost, splat(1)));  // NaN becomes 1.
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 3; ++k) store(batch.rows[i][k] + lane, poses.rotation[i].at[k]);
    store(batch.rows[i][3] + lane, poses.shift.at[i]);
  }
}

}  // namespace

template <Isa I>
void DescentKernels<I>::descend(const Descent& descent, PoseBatch& batch) {
  const float* beam = descent.samples[0].beam;
  const bool beams = beam[0] != 0 || beam[1] != 0 || beam[2] != 0;
  for (int lane = 0; lane < PoseBatch::kSize; lane += kLanes) {
    (beams ? descend_lanes<true> : descend_lanes<false>)(descent, batch, lane);
  }
}

template struct DescentKernels<kIsa>;

}  // namespace usbone::detail
