#pragma once
// The coarse map on which finder.hpp looks for the field, and its connected regions.
#include "portable/field.hpp"

namespace usbone::detail {

inline constexpr int kCells = 64;  ///< Along each side of the coarse map.
using CellRow = unsigned long long;
inline constexpr float kNoEdge = -1e9F;

struct FinderNotes {
  static constexpr int kProbes = 256;
  static constexpr int kRays = 32;
  int samples[kProbes];
  int counts[kProbes];
  CellRow filled[kCells];
  CellRow body[kCells];
  CellRow region[kCells];
  Area cells;  ///< The body's bounds on the map.
  int body_cells;
  int toolbar;             ///< The map's row at which one starts, or kCells.
  float edges[2][kCells];  ///< For each side and sampled row: where a sharp edge is, or kNoEdge.
  float radii[2][kRays];
};

USBONE_SHARED int count_cells(CellRow cells) {
  cells -= cells >> 1 & 0x5555555555555555;
  cells = (cells & 0x3333333333333333) + (cells >> 2 & 0x3333333333333333);
  return static_cast<int>(((cells + (cells >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}
USBONE_SHARED int first_cell(CellRow cells) { return count_cells((cells & (0 - cells)) - 1); }
USBONE_SHARED int last_cell(CellRow cells) {
  for (int shift = 1; shift < kCells; shift *= 2) cells |= cells >> shift;
  return count_cells(cells) - 1;
}

/// Moves the connected region of the first filled cell of row `top` out of `filled` into
/// `region`. Returns its size, and sets `columns` to those that it covers.
USBONE_SHARED int take_region(FinderNotes& notes, int top, CellRow& columns) {
  CellRow* region = notes.region;
  CellRow* filled = notes.filled;
  for (int y = 0; y < kCells; ++y) region[y] = 0;
  region[top] = filled[top] & (0 - filled[top]);
  int bottom = top;
  for (bool grew = true; grew;) {
    grew = false;
    for (int y = top; y <= min(bottom + 1, kCells - 1); ++y) {
      CellRow cells =
          (region[y] | region[max(y - 1, 0)] | region[min(y + 1, kCells - 1)]) & filled[y];
      for (CellRow last = 0; cells != last; cells = (cells | cells << 1 | cells >> 1) & filled[y])
        last = cells;
      grew |= cells != region[y];
      region[y] = cells;
      if (cells != 0) bottom = max(bottom, y);
    }
  }
  int size = 0;
  columns = 0;
  for (int y = top; y <= bottom; ++y) {
    filled[y] &= ~region[y];
    size += count_cells(region[y]);
    columns |= region[y];
  }
  return size;
}

/// Whether `notes.region`, which starts at row `top` and is `width` cells wide, is a wide, low
/// block with a level top, by itself on the bottom. That would pass for bone.
USBONE_SHARED bool looks_like_toolbar(const FinderNotes& notes, int top, int width) {
  constexpr int kHighestTop = kCells * 7 / 8;
  constexpr int kLeastWidth = kCells * 3 / 8;
  if (top < kHighestTop || width < kLeastWidth) return false;
  const int top_width = count_cells(notes.region[top] | notes.region[min(top + 1, kCells - 1)]);
  const bool level_top = 4 * top_width >= 3 * width;
  const bool on_bottom = notes.region[kCells - 1] != 0;
  const bool gap_above = (notes.body[top - 1] | notes.body[top - 2]) == 0;
  return level_top && on_bottom && gap_above;
}

/// The body is the largest region, with those of a quarter its size, and with any of four cells
/// or more that lie above or below these. Regions come from the top down, so this takes two
/// passes.
USBONE_SHARED void find_body(FinderNotes& notes) {
  int largest = 0;
  CellRow span = 0;
  notes.toolbar = kCells;
  for (int y = 0; y < kCells; ++y) notes.body[y] = notes.filled[y];
  for (int pass = 0; pass < 2; ++pass) {
    for (int y = 0; pass == 1 && y < kCells; ++y) {
      notes.filled[y] = notes.body[y];
      notes.body[y] = 0;
    }
    for (int top = 0; top < kCells; ++top) {
      while (notes.filled[top] != 0) {
        CellRow columns = 0;
        const int size = take_region(notes, top, columns);
        if (pass == 0 && size > largest) {
          largest = size;
          span = columns;
        }
        const int width = count_cells(columns);
        if (pass == 1 && size < largest && looks_like_toolbar(notes, top, width)) {
          notes.toolbar = min(notes.toolbar, top);
          continue;
        }
        const bool in_line =
            size >= max(4, largest / 64) && 2 * count_cells(columns & span) > width;
        for (int y = top; pass == 1 && (4 * size >= largest || in_line) && y < kCells; ++y) {
          notes.body[y] |= notes.region[y];
        }
      }
    }
  }
  CellRow rows = 0;
  CellRow columns = 0;
  notes.body_cells = 0;
  for (int y = 0; y < kCells; ++y) {
    rows |= static_cast<CellRow>(notes.body[y] != 0 ? 1 : 0) << y;
    columns |= notes.body[y];
    notes.body_cells += count_cells(notes.body[y]);
  }
  notes.cells = rows == 0 ? Area{}
                          : Area{first_cell(rows), first_cell(columns),
                                 last_cell(rows) - first_cell(rows) + 1,
                                 last_cell(columns) - first_cell(columns) + 1};
}

}  // namespace usbone::detail
