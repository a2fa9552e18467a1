#pragma once
// From a fan's two sides to its apex, its top and its radii.
#include "portable/slants.hpp"

namespace usbone::detail {

struct FanNotes {
  static constexpr int kRays = 32;
  Position directions[kRays];
  int stations[3][kRays];  ///< Where a ray's echoes start, its speckle ends and its echoes end.
  float radii[2][kRays];   ///< Of its first and last echo, or -1.
  int agreeing[2 * kRays];
};

/// Sets a field's apex and angles. Returns whether they make a fan.
USBONE_SHARED bool set_angles(const Slants& sides, Field& field) {
  constexpr float kNarrowest = 0.24F;  // 14 degrees.
  if (sides.kind != Slants::kDiverging) return false;
  Fan& fan = field.fan;
  fan.first_angle = atanf(sides.left.slope * field.column_mm / field.row_mm);
  fan.last_angle = atanf(sides.right.slope * field.column_mm / field.row_mm);
  if (!(fan.first_angle < 0 && fan.last_angle > max(0.0F, fan.first_angle + kNarrowest)))
    return false;
  fan.apex_row = (sides.left.offset - sides.right.offset) / (sides.right.slope - sides.left.slope);
  fan.apex_column = sides.left.column(fan.apex_row);
  return true;
}

/// The first row above `top` that is filled from side to side and no further; or `top`. A thin
/// near field, over gel or water, shows there though it has too little speckle for the map.
template <class Image, class Scanner>
USBONE_SHARED int first_filled_row(Backdrop<Image> picture, const Slants& sides, int top,
                                   const Scanner& scan, FanNotes& notes) {
  constexpr int kProbes = 12;
  constexpr int kClear = 8;  // Of ringing, in grey levels.
  const auto filled = [&](int /*group*/, int y) {
    const int left = static_cast<int>(sides.left.column(static_cast<float>(y)));
    const int right = static_cast<int>(sides.right.column(static_cast<float>(y)));
    if (right - left < 3 * kProbes) return false;
    for (int k = 0; k < kProbes; ++k) {
      if (picture.contrast(y, left + middle_of_part(k, kProbes, right - left)) <= kClear)
        return false;
    }
    return max(picture.contrast(y, left - kRinging), picture.contrast(y, right + kRinging)) <=
           kClear;
  };
  scan.firsts(1, top, filled, notes.agreeing);
  return notes.agreeing[0];
}

/// Looks along a fan's rays, within its area, for where their echoes start and end.
template <class Image, class Scanner>
class RadiusFinder {
 public:
  USBONE_SHARED RadiusFinder(Backdrop<Image> picture, const Field& field, const Scanner& scan,
                             FanNotes& notes)
      : picture_(picture), field_(field), scan_(scan), notes_(notes) {
    const Area area = field.area;
    const float beside = max(field.fan.apex_column - static_cast<float>(area.left),
                             static_cast<float>(area.right()) - field.fan.apex_column) *
                         field.column_mm;
    bottom_mm_ = (static_cast<float>(area.bottom()) - field.fan.apex_row) * field.row_mm;
    nearest_mm_ = max((static_cast<float>(area.top) - field.fan.apex_row) * field.row_mm, 0.0F);
    stride_mm_ = (sqrtf(bottom_mm_ * bottom_mm_ + beside * beside) - nearest_mm_) / kStations;
  }

  /// The fan with its radii, or none.
  USBONE_SHARED Fan find(const SpeckleMap& map, const Body& body) {
    scan_.each(kRays, [&](int ray) {
      notes_.directions[ray] = field_.direction(field_.angle(ray, kRays));
    });
    find_stations(map, body);
    scan_.each(2, kRays,
               [&](int end, int ray) { notes_.radii[end][ray] = end_of_echoes(end, ray); });

    // The probe's face, and the end of the field, are where an eighth of the rays agree.
    const float near = 2.5F * max(field_.row_mm, field_.column_mm);
    const auto agrees = [&](int i, int ray) {
      const float* radii = notes_.radii[i / kRays];
      return radii[ray] >= 0 && fabsf(radii[ray] - radii[i % kRays]) <= near ? 1 : 0;
    };
    scan_.totals(2 * kRays, kRays, agrees, notes_.agreeing);
    const int* agreeing_at_end = notes_.agreeing + kRays;
    const int best = best_of(kRays, scan_, [&](int ray) { return agreeing_at_end[ray]; });
    const float outer = notes_.radii[1][best];
    float inner = 1e9F;
    float deepest = 0;
    int deeper = 0;
    for (int ray = 0; ray < kRays; ++ray) {
      if (notes_.agreeing[ray] >= kRays / 8) inner = min(inner, notes_.radii[0][ray]);
      deepest = max(deepest, notes_.radii[1][ray]);
      deeper += notes_.radii[1][ray] > outer + 2 * near ? 1 : 0;
    }
    // Echoes that fade out, or end far above the bottom, leave a shadow or water to be searched.
    const bool cut = agreeing_at_end[best] >= max(kRays / 8, 4 * deeper + 1) &&
                     5 * (outer - inner) > 2 * (bottom_mm_ - inner);
    Fan fan = field_.fan;
    fan.inner_mm = inner;
    fan.outer_mm = cut ? outer : max(bottom_mm_, deepest);
    return fan.outer_mm > inner ? fan : Fan{};
  }

 private:
  static constexpr int kRays = FanNotes::kRays;
  static constexpr int kStations = 128;

  [[nodiscard]] USBONE_SHARED float radius(int station) const {
    return nearest_mm_ + stride_mm_ * static_cast<float>(station);
  }
  [[nodiscard]] USBONE_SHARED int echo(int ray, float radius_mm) const {
    const Position at = field_.along(notes_.directions[ray], radius_mm);
    if (radius_mm < 0 || !field_.contains(at)) return 0;
    return picture_.contrast(min(nearest(at.row + 1) - 1, picture_.image.rows - 1),
                             nearest(at.column + 1) - 1);
  }
  [[nodiscard]] USBONE_SHARED bool live(int ray, float radius_mm) const {
    return echo(ray, radius_mm) > kBorderTolerance;
  }
  [[nodiscard]] USBONE_SHARED int last_speckle(int ray) const {
    return kStations - 1 - notes_.stations[1][ray];
  }

  /// Echoes start where they are more solid than text. They end at the first gap below the last
  /// speckle, so that a panel further down does not count.
  USBONE_SHARED void find_stations(const SpeckleMap& map, const Body& body) {
    const auto solid = [&](int ray, int station) {
      for (int k = 0; k < 5; ++k) {
        if (!live(ray, radius(station) + 0.3F * stride_mm_ * static_cast<float>(k))) return false;
      }
      return true;
    };
    const auto speckled = [&](int ray, int from_end) {
      const float radius_mm = radius(kStations - 1 - from_end);
      const Position at = field_.along(notes_.directions[ray], radius_mm);
      if (!field_.contains(at)) return false;
      const int y = static_cast<int>(at.row) * kCells / picture_.image.rows;
      const int x = static_cast<int>(at.column) * kCells / picture_.image.columns;
      return map.speckled[y][x] != 0 && body.columns.holds(x) && live(ray, radius_mm);
    };
    const auto gap_follows = [&](int ray, int further) {
      const float next = radius(last_speckle(ray) + further + 1);
      return !live(ray, next) && !live(ray, next + stride_mm_ / 2);
    };
    scan_.firsts(kRays, kStations, solid, notes_.stations[0]);
    scan_.firsts(kRays, kStations, speckled, notes_.stations[1]);
    scan_.firsts(kRays, kStations, gap_follows, notes_.stations[2]);
  }

  /// From a ray's first (0) or last (1) station with echoes, walks outward a pixel at a time.
  [[nodiscard]] USBONE_SHARED float end_of_echoes(int end, int ray) const {
    constexpr int kRun = 3;    // So many pixels in a row are an echo,
    constexpr int kGap = 5;    // and so many without one end the walk.
    constexpr int kFaint = 8;  // A pixel with 1 / kFaint of the strongest echo is ringing.
    constexpr int kBack = kRinging + 4;
    constexpr float kLongest = 128;
    if (notes_.stations[end][ray] == kStations) return -1;
    const float pixel_mm = min(field_.row_mm, field_.column_mm);
    const float outward = end == 0 ? -pixel_mm : pixel_mm;
    float at =
        radius(end == 0 ? notes_.stations[0][ray] : last_speckle(ray) + notes_.stations[2][ray]);
    int strongest = 0;
    for (int k = 0; k < kBack; ++k)
      strongest = max(strongest, echo(ray, at - static_cast<float>(k) * outward));
    const int faint = max(kBorderTolerance, strongest / kFaint);
    for (int k = 0; k < kBack && echo(ray, at) <= faint; ++k) at -= outward;
    float last = at;
    const int reach = static_cast<int>(min(3 * stride_mm_ / pixel_mm, kLongest));
    for (int k = 0, run = kRun, gap = 0; k < reach && gap < kGap; ++k) {
      at += outward;
      run = echo(ray, at) > faint ? run + 1 : 0;
      gap = run >= kRun ? 0 : gap + 1;
      last = run >= kRun ? at : last;
    }
    return max(last, 0.0F);
  }

  Backdrop<Image> picture_;
  Field field_;
  const Scanner& scan_;
  FanNotes& notes_;
  float nearest_mm_;
  float bottom_mm_;
  float stride_mm_;
};

}  // namespace usbone::detail
