#pragma once
// Finding the field in a picture, past padding, text, rulers and grey bars.
//
// A coarse map shows where the picture is filled, and its large regions are the body. Straight,
// sharp edges that diverge downward make it a fan; otherwise blank lines around it bound a linear
// field. A shadow is neither sharp nor wholly blank, so it moves no edge.
//
// The Scanner of area.hpp also has `each(count, body)`, which calls `body(i)` for every i, perhaps
// on many threads. Only such calls write the Notes; all else is worked out by every thread alike.
#include "portable/regions.hpp"

namespace usbone::detail {

template <class Image, class Scanner>
class FieldFinder {
 public:
  /// `image` has had its blank borders cut off.
  USBONE_SHARED FieldFinder(Image image, float row_mm, float column_mm, const Scanner& scan,
                            FinderNotes& notes)
      : image_(image), row_mm_(row_mm), column_mm_(column_mm), scan_(scan), notes_(notes) {}

  /// In the image's pixels. A fan's area is only good for its top.
  USBONE_SHARED Field find() {
    Field field{{0, 0, image_.rows, image_.columns}, {}, row_mm_, column_mm_};
    if (min(image_.rows, image_.columns) < kCells || !find_background()) return field;
    for (int allow_flat = 0; allow_flat < 2; ++allow_flat) {  // A drawn test pattern is all flat.
      scan_.each(kCells, [&](int y) { notes_.filled[y] = filled_cells(y, allow_flat != 0); });
      scan_.each(1, [&](int) { find_body(notes_); });
      if (notes_.body_cells >= kCells) break;
    }
    const Area cells = notes_.cells;
    if (notes_.toolbar < kCells) floor_ = (notes_.toolbar - 2) * image_.rows / kCells;
    if (cells.height == 0) return field;
    body_.top = cells.top * image_.rows / kCells;
    body_.left = cells.left * image_.columns / kCells;
    body_.height = (cells.top + cells.height) * image_.rows / kCells - body_.top;
    body_.width = (cells.left + cells.width) * image_.columns / kCells - body_.left;

    if (find_fan(field)) return field;
    // A small body may be only the near field, above water in which bone lies.
    if (notes_.body_cells < kCells * kCells / 8 || cells.height < kCells / 4) return field;
    Area& area = field.area;
    area.top = gutter(kAbove) + 1;
    area.left = gutter(kLeft) + 1;
    area.width = gutter(kRight) - area.left;
    const int bottom = gutter(kBelow);  // Its last two rows may be only the ringing of compression.
    const bool cut =
        bottom < image_.rows && 5 * (bottom - area.top) > 2 * (image_.rows - area.top) &&
        ends_abruptly(image_.crop(area.top, area.left, bottom - area.top - 2, area.width), level_,
                      row_mm_, scan_);
    area.height = (cut ? bottom : image_.rows) - area.top;
    return field;
  }

  /// After `find`: how many rows lie above a toolbar at the bottom, if there is one.
  [[nodiscard]] USBONE_SHARED int rows_above_toolbar() const { return floor_; }

 private:
  enum Side { kLeft, kRight, kAbove, kBelow };

  /// An edge: column = `offset + slope * row`.
  struct Line {
    float offset = 0;
    float slope = 0;
    int inliers = 0;
    int score = 0;
  };

  [[nodiscard]] USBONE_SHARED int contrast(int y, int x) const {
    return max(image_[y][x] - level_, level_ - image_[y][x]);
  }
  [[nodiscard]] USBONE_SHARED bool live(int y, int x) const {
    return contrast(y, x) > kBorderTolerance;
  }

  /// The background is the commonest level on the rim. A field that fills the picture has none.
  USBONE_SHARED bool find_background() {
    constexpr int kProbes = FinderNotes::kProbes;
    scan_.each(kProbes, [&](int i) {
      const int y = i / 4 * (image_.rows - 1) / (kProbes / 4 - 1);
      const int x = i / 4 * (image_.columns - 1) / (kProbes / 4 - 1);
      notes_.samples[i] = i % 2 == 0 ? image_[i % 4 == 0 ? 0 : image_.rows - 1][x]
                                     : image_[y][i % 4 == 1 ? 0 : image_.columns - 1];
    });
    scan_.each(kProbes, [&](int i) {
      int count = 0;
      for (const int sample : notes_.samples) count += sample == notes_.samples[i] ? 1 : 0;
      notes_.counts[i] = count;
    });
    const int best = best_probe();
    level_ = notes_.samples[best];
    return notes_.counts[best] >= kProbes / 8;
  }

  [[nodiscard]] USBONE_SHARED int best_probe() const {
    int best = 0;
    for (int i = 1; i < FinderNotes::kProbes; ++i)
      best = notes_.counts[i] > notes_.counts[best] ? i : best;
    return best;
  }

  /// A cell is filled if five points in it all differ from the background, which strokes of text
  /// seldom manage, and are not one flat grey, as a title bar's are.
  [[nodiscard]] USBONE_SHARED CellRow filled_cells(int row, bool allow_flat) const {
    const int dy = max(1, 3 * image_.rows / (8 * kCells));
    const int dx = max(1, 3 * image_.columns / (8 * kCells));
    const int y = clamp((2 * row + 1) * image_.rows / (2 * kCells), dy, image_.rows - 1 - dy);
    CellRow cells = 0;
    for (int cell = 0; cell < kCells; ++cell) {
      const int x =
          clamp((2 * cell + 1) * image_.columns / (2 * kCells), dx, image_.columns - 1 - dx);
      const int values[5] = {image_[y][x], image_[y - dy][x - dx], image_[y - dy][x + dx],
                             image_[y + dy][x - dx], image_[y + dy][x + dx]};
      int least = 255;
      int same = 0;  // Pairs of one mid grey.
      USBONE_UNROLL
      for (int i = 0; i < 5; ++i) {
        least = min(least, max(values[i] - level_, level_ - values[i]));
        const int grey = values[i] > 32 && values[i] < 224 ? values[i] : -1;
        USBONE_UNROLL
        for (int j = i + 1; j < 5; ++j) same += values[j] == grey ? 1 : 0;
      }
      const bool bar = !allow_flat && same >= 3;
      cells |= static_cast<CellRow>(least > kBorderTolerance && !bar ? 1 : 0) << cell;
    }
    return cells;
  }

  /// The first blank line that runs beside the body, within three cells of it; or the one past the
  /// image's edge.
  USBONE_SHARED int gutter(Side side) {
    const bool is_row = side >= kAbove;
    const int step = side == kLeft || side == kAbove ? -1 : 1;
    const int size = is_row ? image_.rows : image_.columns;
    const int reach = min(FinderNotes::kProbes, 4 * size / kCells + 4);
    const int inner = (is_row ? body_.top : body_.left) +
                      (step > 0 ? (is_row ? body_.height : body_.width) - 1 : 0);
    const int start = inner - step * min(size / kCells / 2, reach / 4);
    scan_.each(FinderNotes::kProbes, [&](int i) {
      const int line = start + step * i;
      bool blank = i < reach && line >= 0 && line < size;
      for (int k = 0; blank && k < (is_row ? body_.width : body_.height); ++k) {
        blank = is_row ? !live(line, body_.left + k) : !live(body_.top + k, line);
      }
      notes_.counts[i] = blank ? 1 : 0;
    });
    const int best = best_probe();
    return notes_.counts[best] > 0 ? start + step * best : step > 0 ? size : -1;
  }

  /// Rows lie closest near the probe, where a dim fan has its only sharp edges.
  [[nodiscard]] USBONE_SHARED int sampled_row(int i) const {
    return body_.top + (2 * i + 1) * (3 * i + kCells) * body_.height / (8 * kCells * kCells);
  }

  /// Where a row of the body meets the background in a step; none if it fades or leaves the image.
  [[nodiscard]] USBONE_SHARED float find_edge(Side side, int y) const {
    const CellRow cells = notes_.body[y * kCells / image_.rows];
    const int out = side == kLeft ? -1 : 1;
    const auto inside = [&](int x) { return x >= 0 && x < image_.columns; };
    const auto at = [&](int x) { return inside(x) ? contrast(y, x) : 0; };
    if (cells == 0) return kNoEdge;
    int x = (2 * (side == kLeft ? first_cell(cells) : last_cell(cells)) + 1) * image_.columns /
            (2 * kCells);
    for (int k = 0; k < 2 * image_.columns / kCells && at(x) <= kBorderTolerance; ++k) x -= out;
    while (max(at(x + out), max(at(x + 2 * out), at(x + 3 * out))) > kBorderTolerance) x += out;
    if (!inside(x + 2 * out)) return kNoEdge;
    // Compression rings for a few pixels outside a bright edge.
    int strongest = 0;
    for (int k = 0; k < 10; ++k) strongest = max(strongest, at(x - k * out));
    for (int k = 0; k < 8 && 8 * at(x) < strongest; ++k) x -= out;
    const int step = max(at(x), at(x - out)) - max(at(x + 2 * out), at(x + 3 * out));
    if (step < 5 || 4 * step < strongest) return kNoEdge;
    return static_cast<float>(x) + 0.5F * static_cast<float>(out);
  }

  [[nodiscard]] USBONE_SHARED float residual(Side side, const Line& line, int i) const {
    const float gap =
        notes_.edges[side][i] - (line.offset + line.slope * static_cast<float>(sampled_row(i)));
    return side == kLeft ? -gap : gap;
  }
  static USBONE_SHARED float tolerance(const Line& line) {
    return 1.5F * sqrtf(1 + line.slope * line.slope);
  }

  /// Edges on the line count for it, the upper ones most, and edges outside it against. Near
  /// the probe no shadow hides a fan's edge, so a line must start there.
  [[nodiscard]] USBONE_SHARED Line scored(Side side, Line line) const {
    const float near = tolerance(line);
    int score = 0;
    int inliers = 0;
    int upper = 0;
    for (int i = 0; i < kCells; ++i) {
      const float outside = residual(side, line, i);
      const int on = outside <= near && outside >= -near ? 1 : 0;
      inliers += on;
      upper += i < kCells / 2 ? on : 0;
      score += on * (i < kCells / 2 ? 3 : 1) -
               (outside > 3 * near && notes_.edges[side][i] >= 0 ? 2 : 0);
    }
    return {line.offset, line.slope, inliers, upper >= 2 ? score : 0};
  }

  /// The best line through two edges of a side or, given a `slope`, through one; then fitted to
  /// the edges that lie on it.
  USBONE_SHARED Line best_line(Side side, float slope) {
    const auto candidate = [&](int index) {
      const int i = index % kCells;
      const int j = i + (3 << index / kCells);
      const float* edges = notes_.edges[side];
      if (slope == 0 ? j >= kCells || sampled_row(j) == sampled_row(i) : index >= kCells)
        return Line{};
      const float rise =
          slope != 0 ? slope
                     : (edges[j] - edges[i]) / static_cast<float>(sampled_row(j) - sampled_row(i));
      const float outward = (side == kLeft ? -rise : rise) * column_mm_ / row_mm_;
      if (!(outward > 0.07F && outward < 12 && edges[i] >= 0))
        return Line{};  // From 4 to 85 degrees.
      return scored(side, {edges[i] - rise * static_cast<float>(sampled_row(i)), rise});
    };
    scan_.each(FinderNotes::kProbes,
               [&](int index) { notes_.counts[index] = candidate(index).score; });
    Line line = candidate(best_probe());
    for (int round = 0; round < 2 && line.inliers >= 3; ++round) {
      float sums[4] =
          {};  // Of the row from the body's top, the column, the row squared, and their product.
      for (int i = 0; i < kCells; ++i) {
        if (!(fabsf(residual(side, line, i)) <= tolerance(line))) continue;
        const auto y = static_cast<float>(sampled_row(i) - body_.top);
        sums[0] += y;
        sums[1] += notes_.edges[side][i];
        sums[2] += y * y;
        sums[3] += y * notes_.edges[side][i];
      }
      const auto count = static_cast<float>(line.inliers);
      const float spread = count * sums[2] - sums[0] * sums[0];
      const float rise =
          slope != 0 || spread <= 0 ? line.slope : (count * sums[3] - sums[0] * sums[1]) / spread;
      line = scored(
          side, {(sums[1] - rise * sums[0]) / count - rise * static_cast<float>(body_.top), rise});
    }
    return line;
  }

  USBONE_SHARED bool find_fan(Field& field) {
    scan_.each(2 * kCells, [&](int i) {
      notes_.edges[i / kCells][i % kCells] =
          find_edge(static_cast<Side>(i / kCells), sampled_row(i % kCells));
    });
    int edges[2] = {};
    for (int i = 0; i < 2 * kCells; ++i)
      edges[i / kCells] += notes_.edges[i / kCells][i % kCells] >= 0 ? 1 : 0;
    if (max(edges[0], edges[1]) < 8 || min(edges[0], edges[1]) < 3) return false;
    Line lines[2] = {best_line(kLeft, 0), best_line(kRight, 0)};
    const Side strong = lines[kLeft].score >= lines[kRight].score ? kLeft : kRight;
    const Side weak = strong == kLeft ? kRight : kLeft;
    if (lines[strong].inliers < max(8, edges[strong] / 5) || lines[strong].score < 16) return false;
    // Most fans are symmetric, so one edge that a shadow hides takes its slope from the other.
    const Line mirrored = best_line(weak, -lines[strong].slope);
    if (lines[weak].inliers < 12 || lines[weak].score < 16 ||
        3 * mirrored.score >= 2 * lines[weak].score)
      lines[weak] = mirrored;
    if (lines[weak].inliers < 3 || lines[weak].score < 6) return false;

    Field found = field;
    Fan& fan = found.fan;
    fan.apex_row =
        (lines[kLeft].offset - lines[kRight].offset) / (lines[kRight].slope - lines[kLeft].slope);
    fan.apex_column = lines[kLeft].offset + lines[kLeft].slope * fan.apex_row;
    fan.first_angle = atanf(lines[kLeft].slope * column_mm_ / row_mm_);
    fan.last_angle = atanf(lines[kRight].slope * column_mm_ / row_mm_);
    constexpr float kNarrowest = 0.24F;  // 14 degrees.
    if (!(fan.first_angle < 0 && fan.last_angle > max(0.0F, fan.first_angle + kNarrowest)))
      return false;
    found.area.top = gutter(kAbove) + 1;
    found.area.height -= found.area.top;
    if (!find_radii(found)) return false;
    field = found;
    return true;
  }

  /// The first and last echoes along a ray, or -1. Echoes beyond the body do not count as last.
  USBONE_SHARED void scan_ray(const Field& field, int ray) {
    const Position direction = field.direction(field.angle(ray, FinderNotes::kRays));
    const float step = min(row_mm_, column_mm_);
    const auto probe = [&](float radius, bool in_body) {
      const Position at = field.along(direction, radius);
      if (!field.contains(at)) return false;
      const int y = nearest(max(at.row, 0.0F));
      const int x = nearest(max(at.column, 0.0F));
      if (y >= image_.rows || x >= image_.columns) return false;
      return in_body
                 ? (notes_.body[y * kCells / image_.rows] >> x * kCells / image_.columns & 1) != 0
                 : live(y, x);
    };
    const float entry =
        max(0.0F, (static_cast<float>(field.area.top) - 0.5F - field.fan.apex_row) / direction.row);
    const float span =
        min((static_cast<float>(image_.rows) - field.fan.apex_row) / direction.row - entry,
            static_cast<float>(image_.rows) * row_mm_ +
                static_cast<float>(image_.columns) * column_mm_);
    const int steps = static_cast<int>(max(span, 0.0F) / step);
    const int stride = max(1, min(image_.rows, image_.columns) / kCells);
    const auto radius = [&](int i) { return entry + static_cast<float>(i) * step; };
    const auto run = [&](int i) {
      return probe(radius(i), false) && probe(radius(i + 1), false) && probe(radius(i + 2), false);
    };

    int first = 0;
    while (first < steps && !probe(radius(first), true)) first += stride;
    int last = steps;
    while (last > first && !probe(radius(last), true)) last -= stride;
    const bool hit = first < steps;
    if (hit) {
      for (int k = 0; k < 2 * stride && !run(first); ++k) ++first;
      while (first > 0 && (probe(radius(first - 1), false) || run(first - 5))) --first;
      for (int k = 0; k < 2 * stride && !probe(radius(last), false); ++k) --last;
      while (last < steps && run(last - 1)) ++last;
    }
    notes_.radii[0][ray] = hit ? radius(first) : -1;
    notes_.radii[1][ray] = hit ? radius(last) : -1;
  }

  USBONE_SHARED bool find_radii(Field& field) {
    constexpr int kRays = FinderNotes::kRays;
    scan_.each(kRays, [&](int ray) { scan_ray(field, ray); });
    // The probe's face, and the end of the field, are where an eighth of the rays agree.
    const float near = 2.5F * max(row_mm_, column_mm_);
    const auto agreed = [&](int end, float radius) {
      int count = 0;
      for (const float other : notes_.radii[end])
        count += other >= 0 && fabsf(other - radius) <= near ? 1 : 0;
      return radius >= 0 && count >= kRays / 8;
    };
    float inner = 1e9F;
    float outer = 0;
    float deepest = 0;
    for (int ray = 0; ray < kRays; ++ray) {
      if (agreed(0, notes_.radii[0][ray])) inner = min(inner, notes_.radii[0][ray]);
      if (agreed(1, notes_.radii[1][ray])) outer = max(outer, notes_.radii[1][ray]);
      deepest = max(deepest, notes_.radii[1][ray]);
    }
    const float bottom = (static_cast<float>(image_.rows) - field.fan.apex_row) * row_mm_;
    // Echoes that fade out, or end far above the bottom, leave a shadow or water to be searched.
    const bool cut = outer > deepest - 2 * near && 5 * (outer - inner) > 2 * (bottom - inner);
    field.fan.inner_mm = inner;
    field.fan.outer_mm = cut ? outer : max(bottom, deepest);
    return field.fan.outer_mm > inner;
  }

  Image image_;
  float row_mm_;
  float column_mm_;
  const Scanner& scan_;
  FinderNotes& notes_;
  int level_ = 0;
  int floor_ = 1 << 30;
  Area body_;
};

/// The field of a frame, in its pixels; with an empty area if the frame is blank.
/// The rectangle of `geometry` must lie within the frame.
template <class Image, class Scanner>
USBONE_SHARED Field find_field(Image frame, const Geometry& geometry, double row_mm,
                               double column_mm, const Scanner& scan, FinderNotes& notes) {
  const Area all{geometry.top, geometry.left, geometry.height, geometry.width};
  const Field given{all, geometry.kind == Geometry::Kind::fan ? geometry.fan : Fan{},
                    static_cast<float>(row_mm), static_cast<float>(column_mm)};
  if (geometry.kind != Geometry::Kind::search) return given.is_fan() ? fitted(given) : given;
  Area area = find_area(frame.crop(all.top, all.left, all.height, all.width), row_mm, scan);
  area.top += all.top;
  area.left += all.left;
  FieldFinder<Image, Scanner> finder(frame.crop(area.top, area.left, area.height, area.width),
                                     given.row_mm, given.column_mm, scan, notes);
  Field field = finder.find();
  const int bottom = min(area.top + finder.rows_above_toolbar(), all.top + all.height);
  field.area.top += area.top;
  field.area.left += area.left;
  field.area.height = min(field.area.height, bottom - field.area.top);
  if (!field.is_fan()) return field;
  field.fan.apex_row += static_cast<float>(area.top);
  field.fan.apex_column += static_cast<float>(area.left);
  // Dark parts of a fan may have been cut off as borders.
  field.area = {field.area.top, all.left, bottom - field.area.top, all.width};
  return fitted(field);
}

}  // namespace usbone::detail
