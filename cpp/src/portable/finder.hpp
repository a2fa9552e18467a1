#pragma once
// Finding the field in a picture, past padding, panels, text, rulers and toolbars.
//
// Speckle shows roughly where the field is (speckle.hpp). From there, a walk outward finds the box
// in which it lies (sides.hpp). If its sides slant apart (slants.hpp), it is a fan
// (fan_finder.hpp). Whatever is dark may be a shadow or water, and is kept in case of doubt.
#include "portable/fan_finder.hpp"

namespace usbone::detail {

struct FinderNotes {
  SpeckleMap map;
  SideNotes sides;
  SlantNotes slants;
  FanNotes fan;
};

/// The four edges of the echoes, and the row above which they or their shadows lie.
struct Outline {
  Edge above{};
  Edge below{};
  Edge left{};
  Edge right{};
  int floor = 0;

  [[nodiscard]] USBONE_SHARED Area box() const {
    return {above.at, left.at, below.at - above.at, right.at - left.at};
  }
};

template <class Image, class Scanner>
class FieldFinder {
 public:
  /// `trimmed` is the frame within its blank borders.
  USBONE_SHARED FieldFinder(Image frame, const Field& trimmed, const Scanner& scan,
                            FinderNotes& notes)
      : frame_columns_(frame.columns),
        image_(frame.crop(trimmed.area.top, trimmed.area.left, trimmed.area.height,
                          trimmed.area.width)),
        trimmed_(trimmed),
        scan_(scan),
        notes_(notes) {}

  /// In the frame's pixels.
  USBONE_SHARED Field find() {
    if (min(image_.rows, image_.columns) < kCells) return trimmed_;
    if (speckle_all_round(image_, scan_, notes_.map)) return trimmed_;
    sample_cells(image_, scan_, notes_.map);
    body_ = find_body(SpeckleVote{}, scan_, notes_.map);
    const bool is_pattern = body_.size < kSmallestBody;
    if (is_pattern) body_ = find_body(PatternVote{}, scan_, notes_.map);
    if (body_.size < kSmallestBody) return trimmed_;

    Outline outline;
    outline.below.at = outline.floor = image_.rows;
    outline.right.at = image_.columns;
    if (!is_pattern && !find_outline(outline)) return trimmed_;

    const Area box = outline.box();
    const Backdrop<Image> picture{image_, corner_level(image_, box, scan_, notes_.slants)};
    Slants slants;
    if (picture.level >= 0) {
      // Above a soft edge there may be water, and then the near field.
      const int top = outline.above.sharp ? box.top : max(0, box.top - box.height / 8);
      slants =
          SlantFinder<Image, Scanner>(picture, scan_, notes_.slants)
              .find(notes_.map, body_, {top, box.bottom()}, trimmed_.column_mm / trimmed_.row_mm);
    }
    const Field fan = fan_field(picture, outline, slants);
    return fan.is_fan() ? fan : linear_field(outline, is_pattern ? Slants{} : slants);
  }

 private:
  static constexpr int kSmallestBody = 24;  // In cells.
  static constexpr int kSmallestSide = 8;   // In pixels.

  /// Returns whether the edges enclose anything.
  USBONE_SHARED bool find_outline(Outline& outline) const {
    const Area body = area_of(body_.rows, body_.columns, image_);
    const Area core = area_of({body_.core_rows.first, body_.rows.end}, body_.core_columns, image_);
    Area box = body;
    const auto edge = [&](Side side) {
      return find_edge(Lines(image_, side, box), body, core, scan_, notes_.sides);
    };
    outline.above = edge(kAbove);
    outline.below = edge(kBelow);
    box.top = outline.above.at;
    box.height = outline.below.at - box.top;
    if (box.height < kSmallestSide) return false;
    outline.left = edge(kLeft);
    outline.right = edge(kRight);
    if (outline.box().width < kSmallestSide) return false;
    if (box.bottom() == image_.rows) return true;
    outline.floor = find_floor(Lines(image_, kBelow, box), outline.below, scan_, notes_.sides);
    if (is_cut_off(outline)) outline.floor = box.bottom();
    return true;
  }

  /// Whether the field ends with its echoes, so that neither shadow nor water lies below them.
  [[nodiscard]] USBONE_SHARED bool is_cut_off(const Outline& outline) const {
    const Area box = outline.box();
    if (5 * box.height <= 2 * (outline.floor - box.top)) return false;
    if (!outline.below.sharp) return false;
    // Speckle further down may be a thumbnail, or more of the field. Only a wide cut leaves it out.
    const Span rest{box.bottom() * kCells / image_.rows + SpeckleMap::kReach,
                    outline.floor * kCells / image_.rows};
    const int speckled = scan_.total(max(rest.size(), 0) * kCells, [&](int i) {
      return notes_.map.speckled[rest.first + i / kCells][i % kCells];
    });
    return ends_abruptly(image_.crop(box.top, box.left, box.height - 2, box.width),
                         outline.below.level, box.width / (speckled > 0 ? 2 : 8), trimmed_.row_mm,
                         scan_);
  }

  [[nodiscard]] USBONE_SHARED Field linear_field(const Outline& outline,
                                                 const Slants& slants) const {
    Area box = outline.box();
    if (slants.kind == Slants::kParallel) {
      // The tips of a parallelogram are too thin to make an edge.
      const auto top = static_cast<float>(box.top);
      const auto bottom = static_cast<float>(box.bottom());
      const float left = min(slants.left.column(top), slants.left.column(bottom));
      const float right = max(slants.right.column(top), slants.right.column(bottom));
      const int end = clamp(static_cast<int>(right + 1), box.left + 1, box.right());
      box.left = clamp(static_cast<int>(left + 1), box.left, end - 1);
      box.width = end - box.left;
    }
    // A small body may be only one of several echoes in water.
    const bool walled =
        outline.left.sharp && outline.right.sharp && 4 * box.width >= image_.columns;
    if (body_.size < kCells * kCells / 16 && !walled) box = {0, 0, 0, image_.columns};
    const bool on_panel = outline.below.level > kBrightestShadow;
    Field field = trimmed_;
    field.area = {trimmed_.area.top + box.top, trimmed_.area.left + box.left,
                  (on_panel ? outline.below.at : outline.floor) - box.top, box.width};
    return field;
  }

  /// A field that is no fan, if the `slants` make none.
  [[nodiscard]] USBONE_SHARED Field fan_field(Backdrop<Image> picture, const Outline& outline,
                                              const Slants& slants) const {
    Field field = trimmed_;
    if (!set_angles(slants, field)) return trimmed_;
    int top = first_filled_row(picture, slants, outline.above.at, scan_, notes_.fan);
    field.area = {top, 0, outline.floor - top, image_.columns};
    field.fan =
        RadiusFinder<Image, Scanner>(picture, field, scan_, notes_.fan).find(notes_.map, body_);
    if (!field.is_fan()) return trimmed_;

    // Only a sharp edge cuts a fan off. Its tips are too thin to make one, and its dark parts may
    // have been trimmed as borders.
    const Area trimmed = trimmed_.area;
    top = trimmed.top + (outline.above.sharp ? top : max(0, top - kRinging / 2));
    const int left = outline.left.sharp ? trimmed.left + outline.left.at : 0;
    const int right = outline.right.sharp ? trimmed.left + outline.right.at : frame_columns_;
    const int bottom = trimmed.top + outline.floor;
    field.area = {top, left, bottom - top, right - left};
    field.fan.apex_row += static_cast<float>(trimmed.top);
    field.fan.apex_column += static_cast<float>(trimmed.left);
    return fitted(field);
  }

  int frame_columns_;
  Image image_;
  Field trimmed_;
  const Scanner& scan_;
  FinderNotes& notes_;
  Body body_{};
};

/// The field of a frame, in its pixels; with an empty area if the frame is blank.
/// The rectangle of `geometry` must lie within the frame.
template <class Image, class Scanner>
USBONE_SHARED Field find_field(Image frame, const Geometry& geometry, double row_mm,
                               double column_mm, const Scanner& scan, FinderNotes& notes) {
  const Area all{geometry.top, geometry.left, geometry.height, geometry.width};
  Field field{all, geometry.kind == Geometry::Kind::fan ? geometry.fan : Fan{},
              static_cast<float>(row_mm), static_cast<float>(column_mm)};
  if (geometry.kind != Geometry::Kind::search) return field.is_fan() ? fitted(field) : field;
  const Image region = frame.crop(all.top, all.left, all.height, all.width);
  field.area = find_area(region, row_mm, scan);
  field = FieldFinder<Image, Scanner>(region, field, scan, notes).find();
  field.area.top += all.top;
  field.area.left += all.left;
  if (field.is_fan()) {
    field.fan.apex_row += static_cast<float>(all.top);
    field.fan.apex_column += static_cast<float>(all.left);
  }
  return field;
}

}  // namespace usbone::detail
