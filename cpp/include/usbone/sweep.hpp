#pragma once
#include <memory>
#include <usbone/mesh.hpp>
#include <usbone/surface.hpp>
#include <vector>

namespace usbone {

/// A point of bone in one frame, in the tracker's millimetres.
struct Echo {
  Vector3 position;
  Vector3 direction;  ///< Along the beam, away from the probe. Its length does not matter.
  double confidence;  ///< In [0, 1].
};

/// About a square millimetre of bone: the mean of every frame's echoes from it.
struct SweepPoint {
  Vector3 position;
  Vector3 direction;  ///< A unit vector along the beam.
  /// The mean of the directions in which the probe was moving, along which a tracker's lag
  /// displaces the point. It is about 1 long after one pass, and 0 after a pass each way.
  Vector3 travel;
  double confidence;
  std::int64_t views;  ///< How many times it was seen.
  std::int64_t frame;  ///< The first frame that saw it, counting every call of `add` from 0.
};

/// A frame's point in the tracker's space. In a fan, its beam comes from the apex.
USBONE_API Echo to_echo(const Point& point, const Fan& fan, const Matrix4& image_to_world);

/// The bone that a tracked probe has seen so far.
///
/// Echoes from one place are merged, and a stray is dropped once many frames have shown bone
/// elsewhere on its beam, so memory follows the area scanned and not the time. A sweep serves one
/// thread at a time. A copy is cheap, and is the way to hand it to another.
class Sweep {
 public:
  USBONE_API Sweep();
  USBONE_API Sweep(const Sweep&);
  USBONE_API Sweep& operator=(const Sweep&);
  USBONE_API Sweep(Sweep&&) noexcept;
  USBONE_API Sweep& operator=(Sweep&&) noexcept;
  USBONE_API ~Sweep();

  /// Restores a sweep from what `points`, `frames` and `skipped` gave.
  /// @throws std::invalid_argument for values that no sweep holds.
  USBONE_API Sweep(const std::vector<SweepPoint>& points, std::int64_t frames,
                   std::int64_t skipped);

  /// Afterwards `add` allocates nothing until the sweep holds this many points.
  USBONE_API void reserve(std::size_t points);

  /// Adds a frame, whose pose takes (column, row, 0, 1) to millimetres. A pose with NaN in it, as
  /// when the tracker loses sight of the probe, is counted and skipped.
  /// @throws std::invalid_argument, and adds nothing, if the pose is not affine, is singular, or
  ///         puts a point past the limit.
  USBONE_API void add(const Surface& surface, const Matrix4& image_to_world);

  /// Adds a frame whose points are already in the tracker's space.
  /// @throws std::invalid_argument, and adds nothing, for a value out of range.
  USBONE_API void add(const Echo* echoes, std::size_t count);

  /// Forgets everything, and keeps the memory.
  USBONE_API void clear();

  /// Valid until the sweep is next changed.
  [[nodiscard]] USBONE_API const std::vector<SweepPoint>& points() const;
  [[nodiscard]] USBONE_API std::int64_t frames() const;   ///< Added, with or without bone.
  [[nodiscard]] USBONE_API std::int64_t skipped() const;  ///< For want of a pose.

  /// The open surface that was seen, wound to face the probe. It bridges up to about 5 mm between
  /// frames, leaves out strays and ends where the scan ends. It is empty until frames span an area.
  [[nodiscard]] USBONE_API Mesh mesh() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace usbone
