#pragma once
#include <cstdint>
#include <vector>

#include "sweep/vectors.hpp"

namespace usbone::detail {

/// The coordinates of a cube in a grid. Each lies within a million of 0.
using Voxel = std::array<int, 3>;

inline int floor_to_int(double value) {
  const int truncated = static_cast<int>(value);
  return truncated - static_cast<int>(value < truncated);
}

inline Voxel voxel_at(const Vector3& position, double side_mm) {
  const Vector3 scaled = (1 / side_mm) * position;
  return {floor_to_int(scaled[0]), floor_to_int(scaled[1]), floor_to_int(scaled[2])};
}

inline Vector3 to_vector(const Voxel& v) { return {1.0 * v[0], 1.0 * v[1], 1.0 * v[2]}; }

/// Calls `visit` for each voxel from `first` to `last`, inclusive.
template <class Visit>
void for_voxels(const Voxel& first, const Voxel& last, const Visit& visit) {
  for (int z = first[2]; z <= last[2]; ++z) {
    for (int y = first[1]; y <= last[1]; ++y) {
      for (int x = first[0]; x <= last[0]; ++x) visit(Voxel{x, y, z});
    }
  }
}

/// Calls `visit` for each voxel that meets the cube of half-side `reach_mm` around `centre`.
template <class Visit>
void for_voxels_near(const Vector3& centre, double reach_mm, double side_mm, const Visit& visit) {
  const Vector3 reach{reach_mm, reach_mm, reach_mm};
  for_voxels(voxel_at(centre - reach, side_mm), voxel_at(centre + reach, side_mm), visit);
}

/// The place of a voxel on a space-filling curve (Morton's), which keeps neighbours together.
inline std::uint64_t curve_position(const Voxel& voxel) {
  std::uint64_t position = 0;
  for (int bit = 20; bit >= 0; --bit) {
    for (const int value : voxel) position = position << 1 | ((value + (1 << 20)) >> bit & 1);
  }
  return position;
}

/// An index for each of some voxels. It is one flat array, so that a copy is cheap.
class VoxelMap {
 public:
  static constexpr int kNone = -1;

  [[nodiscard]] int size() const { return size_; }

  /// The voxel's index, or kNone.
  [[nodiscard]] int find(const Voxel& voxel) const { return slots_[place_of(voxel)].index; }

  /// The voxel's index. A new voxel gets the number of those before it.
  int find_or_add(const Voxel& voxel) {
    if (const int index = find(voxel); index != kNone) return index;
    set(voxel, size_);
    return size_ - 1;
  }

  void set(const Voxel& voxel, int index) {
    if (find(voxel) == kNone) reserve(++size_);
    slots_[place_of(voxel)] = {voxel, index};
  }

  /// Removes a voxel that is present, and closes the gap that would hide those placed after it.
  void erase(const Voxel& voxel) {
    std::size_t gap = place_of(voxel);
    for (std::size_t at = wrap(gap + 1); slots_[at].index != kNone; at = wrap(at + 1)) {
      if (wrap(at - home_of(slots_[at].voxel)) < wrap(at - gap)) continue;
      slots_[gap] = slots_[at];
      gap = at;
    }
    slots_[gap] = {};
    --size_;
  }

  void reserve(std::size_t count) {
    std::size_t capacity = slots_.size();
    if (capacity >= 2 * count) return;
    while (capacity < 2 * count) capacity *= 2;
    std::vector<Slot> old(capacity);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.index != kNone) slots_[place_of(slot.voxel)] = slot;
    }
  }

  void clear() {
    std::ranges::fill(slots_, Slot{});
    size_ = 0;
  }

 private:
  struct Slot {
    Voxel voxel{};
    int index = kNone;
  };

  [[nodiscard]] std::size_t wrap(std::size_t at) const { return at & (slots_.size() - 1); }

  [[nodiscard]] std::size_t home_of(const Voxel& v) const {
    const std::uint64_t mixed = static_cast<std::uint64_t>(v[0]) * 0x9E3779B97F4A7C15 +
                                static_cast<std::uint64_t>(v[1]) * 0xC2B2AE3D27D4EB4F +
                                static_cast<std::uint64_t>(v[2]) * 0x165667B19E3779F9;
    return wrap((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 >> 32);
  }

  /// Where the voxel is, or the free slot where it would go.
  [[nodiscard]] std::size_t place_of(const Voxel& v) const {
    for (std::size_t at = home_of(v);; at = wrap(at + 1)) {
      const Slot& slot = slots_[at];
      const int differs = (slot.voxel[0] ^ v[0]) | (slot.voxel[1] ^ v[1]) | (slot.voxel[2] ^ v[2]);
      if (differs == 0 || slot.index == kNone) return at;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  int size_ = 0;
};

/// Items with a `position`, sorted into cubes so that those near a place are quickly found.
template <class Item>
class Buckets {
 public:
  Buckets(const std::vector<Item>& items, double side_mm) : side_mm_(side_mm), items_(items) {
    std::vector<int> homes;
    homes.reserve(items.size());
    for (const Item& item : items) {
      homes.push_back(buckets_.find_or_add(voxel_at(item.position, side_mm)));
    }
    starts_.resize(buckets_.size() + 1);
    for (const int home : homes) ++starts_[home];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t i = 0; i < items.size(); ++i) items_[--starts_[homes[i]]] = items[i];
  }

  /// Bucket by bucket.
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

  /// Calls `visit(item, offset)` for each item within `radius_mm`, with its offset from `centre`.
  template <class Visit>
  void for_each_near(const Vector3& centre, double radius_mm, const Visit& visit) const {
    for_voxels_near(centre, radius_mm, side_mm_, [&](const Voxel& voxel) {
      const int bucket = buckets_.find(voxel);
      if (bucket == VoxelMap::kNone) return;
      for (int i = starts_[bucket]; i < starts_[bucket + 1]; ++i) {
        const Vector3 offset = items_[i].position - centre;
        if (squared_length(offset) < square(radius_mm)) visit(items_[i], offset);
      }
    });
  }

 private:
  double side_mm_;
  std::vector<Item> items_;
  VoxelMap buckets_;
  std::vector<int> starts_;
};

}  // namespace usbone::detail
